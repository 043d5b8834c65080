kind: guidance
