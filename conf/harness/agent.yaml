kind: agent
