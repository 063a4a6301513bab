"""The search track: move the eyes to a target."""
