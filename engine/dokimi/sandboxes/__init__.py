"""Sandboxes: where commands run. Each public module is one kind."""
