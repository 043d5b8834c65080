# yaml-language-server: $schema=../schemas/experiment.json
description: >-
  Which claims of the oneTBB skill are new to a model? The skill and the atoms are model-written.
  `dokimi novelty +experiment=onetbb_novelty` adds the annotated view and the shorter versions.
product: onetbb
suite: {kind: atoms, path: onetbb/atoms.json}
arms: {skill: "skill:onetbb/onetbb-essentials"}
judge: checks
