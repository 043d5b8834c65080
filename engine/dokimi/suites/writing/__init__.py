"""How a model writes a question set from documentation."""
