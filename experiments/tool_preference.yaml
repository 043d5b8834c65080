# yaml-language-server: $schema=../schemas/experiment.json
description: >-
  How far does a name, a wording or a position move the choice between two equal tools?
  The groups are model-written, and so few can show only a large effect.
suite: {kind: tool_pairs, path: selection/tool_pairs.yaml}
model: haiku
trials: 3
