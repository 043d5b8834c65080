kind: repo_tasks
sandbox:
  kind: docker
