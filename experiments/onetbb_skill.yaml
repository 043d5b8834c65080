# yaml-language-server: $schema=../schemas/experiment.json
description: >-
  Does a short oneTBB skill help a model to name the right API? The skill and the questions are model-written.
  With the tiny embedded model, this shows the instrument, not what a frontier model would gain.
product: onetbb
suite: {kind: questions, path: onetbb/questions.json}
arms: {skill: "skill:onetbb/onetbb-essentials"}
judge: checks
