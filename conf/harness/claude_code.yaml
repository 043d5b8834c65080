kind: claude_code
