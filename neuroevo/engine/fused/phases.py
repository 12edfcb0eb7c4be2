"""Traces an agent into the three functions that the scheduler calls: start, step and judge."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map

from neuroevo.engine.agent import Agent, EpisodeState
from neuroevo.engine.fused.fusion import fuse_loops
from neuroevo.engine.fused.guard import Guard
from neuroevo.engine.fused.program import Ids, Program, UntraceableError
from neuroevo.engine.fused.rules import check_dtypes
from neuroevo.engine.fused.saturation import roughen_hidden_tanh
from neuroevo.engine.fused.tracer import Tracer
from neuroevo.engine.states import Tree
from neuroevo.genomes.codecs import Quantised, Real
from neuroevo.genomes.weights import flatten, unflatten


class Slots(NamedTuple):
    """Where the scheduler and the traced functions meet: the first scratch slot of each thing."""

    genome: int  # its bytes, four to a slot
    start_noise: int
    key: int
    fresh: int  # 1 in a lane that has just been given an episode
    active: int  # 1 in a lane whose episode goes on
    fault: int
    scores: int  # the four words of `Agent.judge`
    episode_state: int
    end: int


def trace_agent(agent: Agent, codec: Quantised | Real) -> tuple[Program, Slots]:
    """Traces twice, from different values: a value that leaked into Python unseen then shows as a difference."""
    if agent.hidden.cause and not agent.hidden.only_keeps_activations:
        raise UntraceableError(f"code that {agent.hidden.cause}")
    first, second = _Phases(agent, codec, 0.25), _Phases(agent, codec, 0.75)
    if not is_same_program(first.program, second.program):
        raise UntraceableError("code that keeps state or draws random numbers in Python")
    return first.program, first.slots


def is_same_program(one: Program, other: Program) -> bool:
    same_tables = all(map(np.array_equal, one.tables, other.tables, strict=False))
    return one.functions == other.functions and one.constants == other.constants and same_tables


class _Phases:
    def __init__(self, agent: Agent, codec: Quantised | Real, sample: float) -> None:
        """`sample` in (0, 1) sets the values that the code runs on while it is traced."""
        self.agent, self.program, world = agent, Program(), agent.world
        self.sample_start = torch.full((agent.start_size,), sample)
        self.sample_noise = torch.full((world.step_noise + agent.seeing_noise,), sample)
        self.sample_weights = torch.full_like(flatten(agent.controller), sample - 0.5, dtype=torch.float32)
        first = agent.start(unflatten(agent.controller, self.sample_weights), self.sample_start)
        steps = torch.tensor(max(1, round((sample + 0.25) * world.step_limit)))
        self.sample_state = tree_map(torch.clone, first._replace(total_reward=torch.tensor(sample), steps=steps))
        check_dtypes("a state or memory", [x.dtype for x in tree_leaves(self.sample_state)])

        # The first constant, so that the engine can cut episodes short to check them.
        self.step_limit = self.program.constant(world.step_limit, np.int32)
        allocate = self.program.allocate
        self.genome = allocate((-(-agent.genes * np.dtype(codec.dtype).itemsize // 4),))
        self.start_noise = allocate((agent.start_size,))
        self.key, self.fresh, self.active, self.fault = (allocate(()) for _ in range(4))
        self.scores = allocate((4,))
        self.episode_state = allocate((sum(x.numel() for x in tree_leaves(self.sample_state)),))
        steps_at = sum(x.numel() for x in tree_leaves((first.state, first.memory, first.total_reward)))
        self.steps, self.terminated = self.episode_state[steps_at : steps_at + 2]

        self.program.begin_function("start")
        self.weights = self.decode(codec)[: agent.genes]
        self.program.weights = range(self.weights[0], self.weights[-1] + 1)
        self.trace_start()
        self.program.begin_function("step")
        self.trace_step()
        self.program.begin_function("judge")
        self.trace_judge()
        roughen_hidden_tanh(self.program, self.weights, self.shown())
        fuse_loops(self.program, first_temporary=self.episode_state[-1] + 1)
        firsts = self.key, self.fresh, self.active, self.fault, self.scores[0], self.episode_state[0]
        self.slots = Slots._make((0, len(self.genome), *map(int, firsts), self.program.slots))

    def shown(self) -> Ids:
        """The slots that are of interest outside the network: the `EpisodeState` but for its memory, and the scores."""
        state, memory = (sum(x.numel() for x in tree_leaves(part)) for part in self.sample_state[:2])
        return np.concatenate([self.episode_state[:state], self.episode_state[state + memory :], self.scores])

    def decode(self, codec: Quantised | Real) -> Ids:
        if isinstance(codec, Real):
            return self.genome
        program = self.program
        places = program.constant(np.arange(0, 32, 8 * np.dtype(codec.dtype).itemsize), np.int32)
        scale = program.constant(np.array([codec.spacing, codec.low]), np.float32)
        operation = "decode", codec.bits, codec.gray
        return program.apply(operation, self.genome[:, None], places, *scale, in_memory=True).ravel()

    def trace_start(self) -> None:
        reached = self.run(
            lambda weights, noise: self.agent.start(unflatten(self.agent.controller, weights), noise),
            self.fresh,
            (self.sample_weights, self.weights),
            (self.sample_start, self.start_noise),
        )
        self.assign(self.fresh, self.state_ids(reached))
        self.program.store(self.active, self.program.apply("ior", self.active, self.fresh))
        self.program.store(self.fresh, self.program.literal(0))

    def trace_step(self) -> None:
        program, agent = self.program, self.agent
        noise = self.noise(self.key, agent.world.step_noise)
        if agent.seeing_noise:  # as in `Agent.noise`
            other_key = program.apply("ixor", self.key, program.literal(-1))
            noise = np.concatenate([noise, self.noise(other_key, agent.seeing_noise)])
        reached = self.run(
            lambda weights, before, noise: agent.step(unflatten(agent.controller, weights), before, noise),
            self.active,
            (self.sample_weights, self.weights),
            (self.sample_state, self.episode_state),
            (self.sample_noise, noise),
        )
        self.assign(self.active, self.state_ids(reached))
        in_time = program.apply(("icompare", "<"), self.steps, self.step_limit)
        going = program.apply(("icompare", ">"), in_time, self.terminated)
        program.store(self.active, program.apply("iand", self.active, going))

    def noise(self, key: Ids, size: int) -> Ids:
        return self.program.apply(("noise", size), key, self.steps, self.program.constant(np.arange(size), np.int32))

    def trace_judge(self) -> None:
        # Lanes that have had no episode yet have made no steps, and their state of zeros may be no valid state.
        ended = self.program.apply(("icompare", ">"), self.steps, self.program.literal(0))
        ended = self.program.apply(("icompare", ">"), ended, self.active)
        scores = self.run(self.agent.judge, ended, (self.sample_state, self.episode_state))
        self.program.store(self.scores, self.tracer.ids(scores, torch.float32))

    def run(self, function: Callable[..., Tree], lanes: Ids, *inputs: tuple[Tree, Ids]) -> Tree:
        """Trace `function` on (sample, ids) pairs, and note its faults in the `lanes` that count."""
        program = self.program
        self.tracer = tracer = Tracer(program)
        arguments = [tree_map(torch.clone, sample) for sample, _ in inputs]
        for argument, (_, ids) in zip(arguments, inputs, strict=True):
            for tensor in tree_leaves(argument):
                tracer.bind(tensor, ids[: tensor.numel()].reshape(tensor.shape))
                ids = ids[tensor.numel() :]
        with torch.no_grad(), Guard(tracer) as guard, tracer:
            result = function(*arguments)
        guard.picks.check_use(result)
        if tracer.faults:
            fault = program.fold("ior", np.concatenate([np.ravel(ids) for ids in tracer.faults]))
            program.store(self.fault, program.apply("ior", self.fault, program.apply("iand", lanes, fault)))
        return result

    def state_ids(self, reached: EpisodeState) -> Ids:
        def form(tree: Tree) -> object:
            leaves, structure = tree_flatten(tree)
            return structure, [(x.shape, x.is_floating_point(), x.dtype == torch.bool) for x in leaves]

        leaves: list[Tensor] = tree_leaves(reached)
        check_dtypes("a state or memory", [x.dtype for x in leaves])
        if form(reached) != form(self.sample_state):
            raise UntraceableError("a state or memory whose shape or dtype changes during a step")
        return np.concatenate([self.tracer.ids(x, x.dtype).ravel() for x in leaves])

    def assign(self, lanes: Ids, ids: Ids) -> None:
        """Set the `EpisodeState` in `lanes` alone. All of the old one is read before any is overwritten."""
        stretches = self.program.stretches(ids)
        chosen = [self.program.apply("where", lanes, ids[part], self.episode_state[part]) for part in stretches]
        self.program.store(self.episode_state, np.concatenate(chosen))
