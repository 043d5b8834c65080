"""Statistics, as pure functions over arrays. Nothing here is random, so equal scores give equal results."""
