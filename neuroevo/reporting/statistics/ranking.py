"""What `rank_by` may name. Checking a setting against it imports nothing heavy."""

RANKINGS = {
    "area": "area under the learning curve",
    "transfer": "gain in area over scratch",
    "final": "score at the end of the curve",
    "best": "score of the runs' solutions",
    "solved": "area under the share of runs that are optimal, or have solved the task",
}
"""Higher is better in each."""
