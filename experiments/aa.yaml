# yaml-language-server: $schema=../schemas/experiment.json
# For your own noise floor: dokimi +experiment=aa suite.path=questions.json model=haiku
description: >-
  An A/A test. Both arms are the baseline, sampled apart, so any difference is noise from the model and the judge.
  The interval shows how large an effect must be to stand out here.
suite: {kind: questions, path: onetbb/questions.json}
arms: {again: baseline}
