# yaml-language-server: $schema=../schemas/experiment.json
# Needs a model that calls tools: ANTHROPIC_API_KEY, or another with model=NAME.
description: With the same docs to search, is one turn of tool calls as good as twelve?
suite: {kind: questions, path: onetbb/questions.json}
model: haiku
arms:
  one_turn: {kind: harness, harness: {kind: agent, max_turns: 1}}
every_arm: ["agent:onetbb/docs"]
judge: checks
