"""Judges: how an attempt is graded. Each public module is one kind."""
