kind: rubric
model: codex
