# yaml-language-server: $schema=../schemas/experiment.json
description: >-
  Do retrieved docs help, and do they add anything to the skill? The four arms give the interaction too.
  The docs, the skill and the questions are model-written.
suite: {kind: questions, path: onetbb/questions.json}
arms:
  docs: {kind: docs, path: onetbb/docs, top_k: 2}
  skill: skill:onetbb/onetbb-essentials
  both:
    kind: combined
    arms: [{kind: docs, path: onetbb/docs, top_k: 2}, "skill:onetbb/onetbb-essentials"]
judge: checks
