kind: rubric
model: ollama
