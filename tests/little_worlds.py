"""Worlds whose right answers can be seen at a glance."""

import torch
from torch import nn

import neuroevo


class Line(neuroevo.World):
    """Steer a point to a target. `penalty` is the fitness of an episode that leaves -2 to 2."""

    observation_size = 1
    actions = neuroevo.Continuous(1, low=-0.1, high=0.1)
    step_limit = 30
    reset_noise = 1

    def __init__(self, target=0.5, penalty=-100.0):
        self.target, self.penalty = target, penalty

    def reset(self, noise):
        return 2 * noise - 1

    def step(self, state, action, noise):
        state = state + action
        distance = (state[0] - self.target).abs()
        return state, -distance, (distance < 0.01) | (state[0].abs() > 2)

    def fitness(self, outcome):
        return torch.where(outcome.state[0].abs() > 2, self.penalty, outcome.total_reward)


class Lock(neuroevo.World):
    """One guess at six numbers. Unless it is `shaped`, the reward gives no hint, and chance never finds them."""

    observation_size = 1
    actions = neuroevo.Continuous(6, low=-1, high=1)
    step_limit = 1
    CODE = torch.tensor([0.5, -0.5, 0.3, -0.3, 0.7, 0.0])

    def __init__(self, shaped=True, floor=0.0):
        self.shaped, self.floor = shaped, floor

    def reset(self, noise):
        return torch.ones(1)

    def step(self, state, action, noise):
        distance = (action - self.CODE).norm()
        return state, self.floor + (-distance if self.shaped else (distance < 0.2).float()), torch.tensor(True)


class Bandit(neuroevo.World):
    """One step, in which the `paying` action earns the `prize`."""

    observation_size = 1
    actions = neuroevo.Discrete(3)
    step_limit = 1

    def __init__(self, paying=0, prize=100.0):
        self.paying, self.prize = paying, prize

    def reset(self, noise):
        return torch.zeros(1, dtype=torch.int64)

    def observe(self, state):
        return torch.ones(1)

    def step(self, state, action, noise):
        return state, self.prize * (action == self.paying), torch.tensor(True)


def linear(inputs, outputs):
    return nn.Linear(inputs, outputs)


def two_layers(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 4), nn.Tanh(), nn.Linear(4, outputs))


class Slope(neuroevo.World):
    observation_size, actions, step_limit, reset_noise = 1, neuroevo.Continuous(1), 5, 1

    def reset(self, noise):
        return noise

    def step(self, state, action, noise):
        return state + action, -state.abs().sum(), False
