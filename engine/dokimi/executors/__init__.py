"""Executors: where cells run. Each public module is one kind."""
