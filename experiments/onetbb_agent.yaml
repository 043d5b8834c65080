# yaml-language-server: $schema=../schemas/experiment.json
# Needs a model that calls tools: ANTHROPIC_API_KEY, or another with model=NAME.
description: Left to itself, does the model load the skill or search the docs, and does that help?
product: onetbb
suite: {kind: questions, path: onetbb/questions.json}
arms:
  skill: skill-agent:onetbb/onetbb-essentials
  docs: agent:onetbb/docs
model: haiku
judge: checks
