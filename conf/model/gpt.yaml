# Needs OPENAI_API_KEY.
kind: litellm
name: openai/gpt-6.2-sol
max_tokens: 16384
