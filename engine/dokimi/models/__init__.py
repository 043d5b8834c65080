"""Models: how a request reaches a provider. Each public module is one kind."""
