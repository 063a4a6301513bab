"""Strangers' uploads: who may send one, and how it is read and scored."""
