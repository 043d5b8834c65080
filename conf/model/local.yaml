kind: local
