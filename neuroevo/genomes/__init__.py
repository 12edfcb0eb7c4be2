"""Module <-> flat weights <-> genes."""
