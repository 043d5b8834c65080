baseline:
  kind: baseline
