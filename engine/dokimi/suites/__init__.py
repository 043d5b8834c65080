"""Suites: where items come from. Each public module is one kind."""
