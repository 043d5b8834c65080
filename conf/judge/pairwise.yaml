kind: pairwise
