# yaml-language-server: $schema=../schemas/experiment.json
# Needs ANTHROPIC_API_KEY.
description: What does a larger model gain, what does the skill gain, and does the larger model still need the skill?
suite: {kind: questions, path: onetbb/questions.json}
model: haiku
arms:
  opus: model:opus
  skill: skill:onetbb/onetbb-essentials
  opus_with_skill: model:opus+skill:onetbb/onetbb-essentials
judge: checks
