"""What agent CLIs log about a session, read into one shape."""
