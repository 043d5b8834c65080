kind: triggers
