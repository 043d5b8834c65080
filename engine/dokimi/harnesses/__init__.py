"""Harnesses: how an item is attempted. Each public module is one kind."""
