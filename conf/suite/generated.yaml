kind: generated
