kind: tasks
