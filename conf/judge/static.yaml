kind: static
