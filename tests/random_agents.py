"""Worlds and networks that are strung together at random from the catalogue of operations."""

import math
import re

import numpy as np
import torch
from floats import LARGEST, SMALLEST
from operations import CASES, SINGLES, VARIABLES, evaluate, scale_of
from torch import nn

from neuroevo import Continuous, Discrete, World

STATEMENTS = 10
CARRIED = {name: variable for name, variable in VARIABLES.items() if name != "L"}
USABLE = [case for case in CASES if set(case.variables) <= set(CARRIED) and not re.search("expand|aten", case.source)]
UNARY = [case for case in USABLE if case.variables == ["x"]]


class Rounding:
    """Stands for an engine that rounds otherwise: once `seed` is set, it moves each result within its tolerance."""

    seed = None

    def __call__(self, result, place, ulps, scale=0.0):
        if self.seed is None or not result.is_floating_point():
            return result
        generator = np.random.default_rng([self.seed, place])
        shares = generator.choice([-1.0, 1.0], result.shape)
        error = ulps * torch.as_tensor(shares) * (2.0**-23 * (result.double().abs() + scale) + SMALLEST)
        moved = torch.where(result.isfinite(), (result + error).float(), result)
        # If the terms' sizes add up to more than float32 holds, it is their order that decides what overflows.
        overflowed = float(generator.choice([math.nan, math.inf, -math.inf, 0]))
        return torch.where(torch.as_tensor(scale, dtype=torch.float64) > LARGEST, overflowed, moved)

    def of_case(self, case, values, place):
        """The expression's first result."""
        result = evaluate(case.source, values)[0]
        if self.seed is None or not (case.ulps or case.free_sign):
            return result
        return self(result, place, max(1, case.ulps), scale_of(case, values).max() if case.scale else 0.0)


def tame(x, limit):
    return x.nan_to_num(0.5).clamp(-limit, limit)


def fitted(values, name, shape):
    """`values` as that variable. Whole numbers are kept from overflowing, and from being a bad index or divisor."""
    _, dtype, span = VARIABLES[name]
    size = math.prod(shape)
    values = values.flatten().repeat(-(-size // values.numel()))[:size].reshape(shape)
    if dtype == torch.float32:
        return values.float()
    if dtype == torch.bool:
        return values > 0
    whole = (tame(values, 9) if values.is_floating_point() else values.long().clamp(-9, 9)).to(dtype)
    return whole.abs() % (2 if name == "k" else 9) if span else whole | 1


def result_form(case):
    samples = {name: torch.ones(VARIABLES[name].shape, dtype=VARIABLES[name].dtype) for name in case.variables}
    return evaluate(case.source, samples)[0]


class RandomWorld(World):
    """Each statement of a step assigns an expression to a variable, and a later one is likely to read it."""

    observation_size, step_limit, step_noise = 3, 3, 2

    def __init__(self, generator, rounding):
        self.rounding, self.actions = (
            rounding,
            (Continuous(2), Continuous(3, -2.0, 5.0), Discrete(3))[generator.integers(3)],
        )
        chosen = [USABLE[index] for index in generator.integers(len(USABLE), size=STATEMENTS)]
        followers = [*chosen[1:], chosen[0]]
        self.statements = [(str(generator.choice(b.variables)), a) for a, b in zip(chosen, followers, strict=True)]
        self.gives_integers = [result_form(case).dtype in (torch.int32, torch.int64) for case in chosen]
        width = int(generator.choice([1, 3, 14]))  # the last is too wide to unroll
        names = sorted({"u", *(name for case in chosen for name in case.variables)})
        self.shapes = {name: (width,) if name in SINGLES else VARIABLES[name].shape for name in names}
        self.steered = str(generator.choice(names))
        self.reset_noise = sum(map(math.prod, self.shapes.values()))

    def __repr__(self):
        return f"{self.steered} = action; " + "; ".join(f"{name} = {case.source}" for name, case in self.statements)

    def reset(self, noise):
        """The test puts any float32 in `noise`."""
        parts = noise.split([math.prod(shape) for shape in self.shapes.values()])
        return {name: fitted(part, name, shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=True)}

    def observe(self, state):
        return tame(state["u"][:3], 4)

    def step(self, state, action, noise):
        state, reward = dict(state), 0.0
        steering = torch.cat([self.rounding(action, STATEMENTS, 8, 5.0).flatten(), noise])
        state[self.steered] = fitted(steering, self.steered, self.shapes[self.steered])
        for place, (name, case) in enumerate(self.statements):
            values = {each: state[each] for each in case.variables}
            if self.gives_integers[place]:
                values = {each: tame(x, 1e6) if x.is_floating_point() else x for each, x in values.items()}
            result = self.rounding.of_case(case, values, place)
            state[name] = fitted(result, name, self.shapes[name])
            reward = reward + self.checksum(result.float())
        return state, reward, noise[0] < 0.2

    @staticmethod
    def checksum(x):
        """Above zero, and different for any x, be it tiny, huge or NaN."""
        return (x.sign() * (x.abs().log() + 110).clamp(0, 250) + 300).nan_to_num(600).mean()

    def fitness(self, outcome):
        return outcome.state[self.statements[-1][0]].flatten()[-1]


class RandomNetwork(nn.Module):
    """Layers with any function of one number between them, and then a recurrent cell."""

    def __init__(self, generator, rounding, inputs, outputs):
        super().__init__()
        sizes = [inputs, *generator.choice([2, 5, 16], 3).tolist()]
        self.rounding, self.activations = rounding, [UNARY[index] for index in generator.integers(len(UNARY), size=2)]
        self.layers = nn.ModuleList(nn.Linear(*sizes[first : first + 2]) for first in range(2))
        self.cell = (nn.RNNCell, nn.GRUCell, nn.LSTMCell)[generator.integers(3)](*sizes[2:])
        self.head = nn.Linear(sizes[-1], outputs)

    def extra_repr(self):
        return "; ".join(case.source for case in self.activations)

    def initial_memory(self):
        return torch.zeros(2, self.cell.hidden_size)

    def forward(self, x, memory):
        for place, (layer, case) in enumerate(zip(self.layers, self.activations, strict=True), STATEMENTS + 1):
            x = tame(self.rounding.of_case(case, {"x": layer(x)}, place).float(), 4)
        if isinstance(self.cell, nn.LSTMCell):
            memory = torch.stack(self.cell(x, tuple(memory)))
        else:
            memory = torch.stack([self.cell(x, memory[0]), memory[0]])
        return self.head(self.rounding(memory[0], STATEMENTS + 3, 8)), memory
