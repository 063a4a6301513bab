"""Brightness stimuli, with what people see in them."""
