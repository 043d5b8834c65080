"""The nouns and plugin contracts that every other package shares."""
