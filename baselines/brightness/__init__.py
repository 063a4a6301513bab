"""Models of brightness perception."""
