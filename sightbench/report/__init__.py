"""Showing results, for any track: tables, figures, report cards, comparisons and exhibits."""
