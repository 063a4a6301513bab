"""Explore and Try it: from the fields of an address to what the tab shows."""
