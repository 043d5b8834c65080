# yaml-language-server: $schema=../schemas/experiment.json
# With a model that calls tools, add an explorer: +arms.agent=harness:agent model=haiku
description: >-
  Where does a keyword search lie between citing nothing and the references themselves?
  The tree and the tasks are model-written.
suite: {kind: explore, path: explore/tasks, repo_root: explore/tree, sandbox: local}
harness: nop
arms:
  keywords: {kind: harness, harness: {kind: command, command: "python3 explore/keywords.py {query}"}}
  oracle: harness:oracle
