kind: rubric
model: gemini
