"""Cells on other machines, over any transport that carries bytes in order."""
