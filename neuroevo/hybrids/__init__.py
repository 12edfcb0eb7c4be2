"""Methods that combine Q-learning with evolution."""
