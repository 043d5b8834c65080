kind: verifier
