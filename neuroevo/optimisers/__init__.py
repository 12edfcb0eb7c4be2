"""Optimisers know genomes and their scores, and nothing of worlds, networks or tasks."""
