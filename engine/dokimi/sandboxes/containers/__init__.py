"""The parts of the `docker` sandbox. They import the Docker SDK, so they are loaded on first use."""
