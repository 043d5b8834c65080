kind: rubric
model: sonnet
