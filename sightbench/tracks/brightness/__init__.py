"""The brightness track: which of two equal patches looks brighter?"""
