# yaml-language-server: $schema=../schemas/experiment.json
description: >-
  Does a short oneTBB skill help an agent to port and repair code? The four tasks are model-written, and their
  verifiers read the source instead of compiling it. They show the instrument, and are too few for a verdict.
product: onetbb
suite: {kind: tasks, path: onetbb/tasks}
arms: {skill: "skill:onetbb/onetbb-essentials"}
