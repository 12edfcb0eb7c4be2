"""Plays episodes for a population of networks."""
