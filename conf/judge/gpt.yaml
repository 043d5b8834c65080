kind: rubric
model: gpt
