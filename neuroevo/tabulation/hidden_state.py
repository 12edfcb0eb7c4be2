"""A world that keeps state in Python, draws its own random numbers or reads the clock is more than its table."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map

from neuroevo.core.errors import SettingError
from neuroevo.core.world import Outcome, World
from neuroevo.engine.agent import AUDITED_STEPS, Fitness, checked_step, first_state, one_number
from neuroevo.engine.hidden.audit import audit, keeps
from neuroevo.engine.hidden.generators import seeded
from neuroevo.engine.hidden.reach import Reach
from neuroevo.engine.hidden.recording import may_record
from neuroevo.engine.hidden.snapshot import Snapshot, generators_in
from neuroevo.engine.states import Tree
from neuroevo.tabulation.noise_cells import NotTabularError


def explored_purely[Found](world: World, explore: Callable[[], Found]) -> Found:
    """What `explore` finds, a tree of arrays, if it follows from the arguments of `reset` and `step` alone."""
    reach = Reach({"world": world}, {"reset", "step"})
    if not reach.code:
        return explore()
    hidden = audit(reach, lambda: _episode(world))
    if hidden.matters:
        raise NotTabularError(f"its code {hidden.matters}")
    with seeded(hidden.generators, 0):
        before = Snapshot(reach)
        found, after = explore(), Snapshot(reach)
        if draw := after.draw_since(before):
            raise NotTabularError(f"its code draws random numbers at {draw}")
        if kept := after.changes_since(before, that_are_read=True):
            # Only a cache outlasts `reset`, is full after one exploration, and changes nothing that is found.
            first_state(world)
            is_cache = not Snapshot(reach).changes_since(after, that_are_read=True)
            is_cache = is_cache and all(map(np.array_equal, tree_leaves(found), tree_leaves(explore()), strict=False))
            if not is_cache or Snapshot(reach).changes_since(after, that_are_read=True):
                raise NotTabularError(f"its code {keeps(reach, kept[0])}")
    return found


def check_verdicts(world: World, fitness: Fitness | None) -> None:
    """Tabular methods judge many outcomes at once, and take each score for exact."""
    reach = Reach({"world": world, "fitness": fitness}, {"solved"} if fitness else {"solved", "fitness"})
    if not reach.code:
        return
    with seeded(generators_in(reach), 0):
        outcomes = _outcomes_to_try(world, real=may_record(fitness or world.fitness, world.solved))

    def scores() -> Iterator[Tree]:
        for outcome in tree_map(torch.clone, outcomes):
            solved = world.solved(tree_map(torch.clone, outcome))
            yield one_number((fitness or world.fitness)(outcome), "the fitness"), torch.as_tensor(solved or False)

    if matters := audit(reach, scores).matters:
        raise SettingError(
            f"this method needs a fitness that follows from the outcome alone, but your code {matters}; "
            "take random numbers from the `noise` of step(), and keep what changes in the state"
        )


def _outcomes_to_try(world: World, *, real: bool) -> list[Outcome]:
    if not real:
        one = torch.tensor(1.0)
        return [Outcome(one, one.long(), torch.tensor(ended), first_state(world)) for ended in (False, True)]
    _, *steps = _episode(world, world.step_limit)
    total_reward = torch.tensor(sum(float(reward) for _, reward, _ in steps))
    state, _, terminated = steps[-1]
    return [Outcome(total_reward, torch.tensor(len(steps)), terminated.bool().reshape(()), state)]


def _episode(world: World, most_steps: int = AUDITED_STEPS) -> Iterator[Tree]:
    state, generator = first_state(world), np.random.default_rng(0)
    yield state
    for _ in range(min(most_steps, world.step_limit)):
        action = torch.tensor(generator.integers(world.actions.count))  # type: ignore[union-attr]
        noise = torch.from_numpy(generator.uniform(0.01, 0.99, world.step_noise)).float()
        result = checked_step(world, tree_map(torch.clone, state), action, noise)
        state, _, terminated = result = tree_map(torch.as_tensor, result)
        yield result
        if terminated:
            return
