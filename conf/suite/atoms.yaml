kind: atoms
