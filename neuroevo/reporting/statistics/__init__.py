"""Intervals, verdicts and rankings, as numbers."""
