# Needs a logged-in Codex, and no key.
kind: codex
name: gpt-6.2-sol
