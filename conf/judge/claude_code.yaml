kind: rubric
model: claude_code
