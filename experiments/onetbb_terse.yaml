# yaml-language-server: $schema=../schemas/experiment.json
description: Does the skill still help when every answer is terse, and is cut after 200 characters?
suite: {kind: questions, path: onetbb/questions.json}
arms: {skill: "skill:onetbb/onetbb-essentials"}
every_arm: [caveman, "truncate:200"]
judge: checks
