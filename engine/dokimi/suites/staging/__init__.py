"""How a task is staged, verified, checked and summed up."""
