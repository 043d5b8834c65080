kind: repo_tasks
