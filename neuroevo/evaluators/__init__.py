"""Evaluators know how genomes become scores on a task, and nothing of selection."""
