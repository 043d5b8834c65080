"""What the suites that take a repository as their subject are made of."""
