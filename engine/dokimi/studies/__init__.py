"""What runs several experiments and reads their results."""
