"""Turns a finite world that is written as `step` into a table."""
