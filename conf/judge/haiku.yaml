kind: rubric
model: haiku
