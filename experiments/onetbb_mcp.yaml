# yaml-language-server: $schema=../schemas/experiment.json
description: Does a small MCP server that searches the docs help? The docs and the questions are model-written.
suite: {kind: questions, path: onetbb/questions.json}
arms:
  server: mcp:cmd=python3 onetbb/server.py
judge: checks
