"""The datasets builders, their downloads and their export."""
