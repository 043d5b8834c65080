# Needs a logged-in Claude Code, and no key.
kind: claude_code
name: claude-sonnet-5-5
