"""Planners and tabular learners."""
