# Needs ANTHROPIC_API_KEY.
kind: litellm
name: anthropic/claude-sonnet-5-5
max_tokens: 16384
