"""Arms: the one thing that differs. Each public module is one kind."""
