"""From manifests and overrides to a typed experiment."""
