kind: rubric
model: opus
