# yaml-language-server: $schema=../schemas/experiment.json
# Needs the internet. Context7 gets each question, and CONTEXT7_API_KEY if it is set.
description: Does Context7 help, through its API and through its MCP server? The id is the product's.
product: onetbb
suite: {kind: questions, path: onetbb/questions.json}
arms:
  api: docs:context7
  mcp: mcp:http=https://mcp.context7.com/mcp
judge: checks
