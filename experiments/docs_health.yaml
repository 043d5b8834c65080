# yaml-language-server: $schema=../schemas/experiment.json
description: How healthy are Dokimi's own docs? No model is called.
suite: {kind: docs, path: ../docs}
