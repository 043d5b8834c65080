kind: checks
