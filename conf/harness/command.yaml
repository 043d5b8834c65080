kind: command
