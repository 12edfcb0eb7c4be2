"""What all methods that evolve a network's weights share: scoring them with an engine."""

from dataclasses import dataclass

import numpy as np

from neuroevo.controllers.actions import output_size
from neuroevo.core.settings import suited, whole
from neuroevo.core.streams import Purpose, subkeys
from neuroevo.core.world import World
from neuroevo.engine.agent import Agent
from neuroevo.engine.base import Engine, Scores
from neuroevo.engine.noise import draw_episodes
from neuroevo.methods.base import FRESH_EPISODES, Assessment, Block, State, Task
from neuroevo.methods.population import PopulationMethod


def agent_of(task: Task) -> Agent:
    assert task.agent is not None
    return task.agent


def engine_of(task: Task) -> Engine:
    assert task.engine is not None
    return task.engine


@dataclass(frozen=True, kw_only=True)
class NetworkMethod(PopulationMethod):
    trials: int = suited(1, whole(1, 1_000_000))  # episodes that score a genome; the world has the real default

    evolves_networks = True

    def shape(self, world: World) -> str:
        return f"{world.observation_size} observations and {output_size(world.actions)} network outputs"

    def weight_count(self, task: Task) -> int:
        return agent_of(task).genes

    def solution_bytes(self, task: Task) -> int:
        return 4 * self.weight_count(task)

    def noisy(self, task: Task) -> bool:
        return task.world.is_noisy_over(self.trials) or agent_of(task).hidden.is_random

    def threaded(self, task: Task) -> bool:
        return engine_of(task).threaded

    def evaluate(self, block: Block, genomes: np.ndarray, generation: int) -> Scores:
        draws = draw_episodes(block.keys, generation, Purpose.EPISODES, self.trials, block.task.world.reset_noise)
        return engine_of(block.task).play(genomes, draws)

    def examine(
        self, block: Block, runs: np.ndarray, genomes: np.ndarray, fitness: np.ndarray, generation: int
    ) -> None:
        task = block.task
        for index, (exam, engine) in enumerate(task.exams):
            sitting = np.flatnonzero(~np.isnan(fitness))
            keys = subkeys(block.keys[runs[sitting]], index)
            draws = draw_episodes(keys, generation, Purpose.EXAM, exam.episodes, exam.world.reset_noise)
            if exam.starts is not None:
                draws.starts[...] = exam.starts
            block.curves["checks"][runs[sitting], generation] += exam.episodes
            grades = engine.play(genomes[sitting, None], draws).fitness[:, 0]
            # A champion that only scraped through can then give way to a sounder one, though both won with full marks.
            if exam.world is task.world and exam.starts is None and task.fitness == task.world.fitness:
                fitness[sitting] = grades
            fitness[sitting[~(grades >= np.float32(exam.pass_mark))]] = np.nan

    def best(self, task: Task, state: State) -> np.ndarray:
        return task.codec.decode(state["champion"])

    def assess(self, task: Task, solutions: np.ndarray, keys: np.ndarray) -> Assessment:
        world = task.world
        varies = world.is_noisy_over(world.default_trials) or agent_of(task).hidden.may_vary
        episodes = FRESH_EPISODES if varies else world.default_trials
        draws = draw_episodes(keys, 0, Purpose.ASSESSMENT, episodes, world.reset_noise)
        scores = engine_of(task).play(task.codec.encode(solutions)[:, None], draws)
        return Assessment(scores.fitness[:, 0], scores.total_reward[:, 0], scores.steps[:, 0], episodes * len(keys))
