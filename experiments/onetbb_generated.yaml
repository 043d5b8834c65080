# yaml-language-server: $schema=../schemas/experiment.json
# Needs ANTHROPIC_API_KEY. The first run saves its questions under ./questions/, and later runs read them.
description: >-
  Does the skill help with questions that were written from the docs, by a model that never saw the skill?
  The docs and the skill are model-written, and so few passages can show only a large effect.
product: onetbb
suite: {kind: generated, docs: onetbb/docs, model: sonnet, count: 12, at_least: 8}
arms: {skill: "skill:onetbb/onetbb-essentials"}
model: haiku
judge: sonnet
