"""Showing results, for any track: tables, report cards and comparisons."""
