# The built-in model is refused as a judge. Name a larger one with judge.model.path=FILE.gguf.
kind: rubric
model: local
