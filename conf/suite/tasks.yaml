kind: tasks
sandbox:
  kind: docker
