"""What each part of an artifact adds to one model, and a shorter version that is tested against it."""
