kind: selection
