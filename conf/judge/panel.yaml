kind: panel
