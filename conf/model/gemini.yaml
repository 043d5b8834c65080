# Needs GEMINI_API_KEY.
kind: litellm
name: gemini/gemini-3.8-flash
max_tokens: 16384
