"""Charts, pictures of solutions, and replays."""
