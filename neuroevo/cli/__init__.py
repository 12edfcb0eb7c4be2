"""The commands. No other package knows Hydra."""
