"""Scores of visual search, and the geometry of scanpaths that they rest on."""
