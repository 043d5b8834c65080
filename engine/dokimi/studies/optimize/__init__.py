"""Improving a skill against a frozen evaluation that the optimiser cannot see."""
