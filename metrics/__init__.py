"""Scores as array functions, and the evaluate modules that wrap them."""
