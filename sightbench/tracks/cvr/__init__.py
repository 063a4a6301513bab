"""The reasoning track: pick the odd one of four panels."""
