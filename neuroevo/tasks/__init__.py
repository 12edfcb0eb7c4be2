"""A task that is ready to be played, what is recorded on it, and how solutions to it are assessed."""
