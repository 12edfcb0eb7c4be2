"""Genetic operators and the methods that search with a population."""
