"""Views of a result. They read results only."""
