kind: reach
