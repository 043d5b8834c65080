kind: codex
