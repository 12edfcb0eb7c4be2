"""Evolutionary Q-learning (Beigi et al., section 4)."""
