"""The built-in networks, and how a network's outputs become actions."""
