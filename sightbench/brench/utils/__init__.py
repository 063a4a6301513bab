"""The place of the adapters, as in BRENCH."""
