"""The parts of the `harbor` harness."""
