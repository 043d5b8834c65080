# yaml-language-server: $schema=../schemas/experiment.json
description: >-
  Does the right one of three database skills load, and does none load at a near miss?
  The skills and the queries are model-written.
suite: {kind: triggers, path: selection/triggers.json}
arms: {catalog: "skill-catalog:selection/skills"}
model: haiku
trials: 3
