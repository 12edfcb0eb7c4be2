"""Gymnasium's classic control tasks, written in torch. CartPole is beside this package."""
