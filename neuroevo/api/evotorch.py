"""For users of EvoTorch: our tasks as its `Problem`, and our GA as its `SearchAlgorithm`."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from neuroevo.api.search import Search
from neuroevo.core import threads as thread_pool
from neuroevo.core.errors import NeuroevoError, SettingError
from neuroevo.core.precision import float32_by_default
from neuroevo.core.settings import whole
from neuroevo.core.streams import Purpose, run_keys
from neuroevo.engine.agent import Fitness
from neuroevo.engine.base import Engine
from neuroevo.engine.choice import make_engine
from neuroevo.experiments.choices import CaseChoice, Named, NetChoice, WorldChoice
from neuroevo.experiments.export import controller_with
from neuroevo.experiments.job import Job
from neuroevo.optimisers.evotorch import quiet_evotorch as evotorch
from neuroevo.optimisers.evotorch.searching import nan_last, usual_step_size
from neuroevo.optimisers.interface import ALL_NAN, Space


def as_problem(
    *,
    world: WorldChoice = "corridor",
    net: NetChoice = None,
    case: CaseChoice = None,
    task: int = -1,
    fitness: Fitness | None = None,
    trials: int | None = None,
    seed: int = 0,
    engine: str = "auto",
    device: str = "cpu",
    threads: int | None = None,
) -> TaskProblem:
    """One task of the case, by its index, as a problem over the network's weights.

    `trials` is the episodes that score a solution. The other settings are those of `neuroevo.evolve`.
    """
    method = {"name": "ga", "trials": trials}
    machine: dict[str, Any] = {"engine": engine, "device": device, "threads": threads}
    job = Job(
        world=world, net=net, case=case, fitness=fitness, method=method, genome="real", seed=seed, runs=1, **machine
    )
    job.check_machine()
    return TaskProblem(job, whole(-len(job.worlds), len(job.worlds) - 1)("task", task) % len(job.worlds))


class TaskProblem(evotorch.Problem):
    """All solutions of a batch play the same episodes, and each batch plays new ones. NaN scores minus infinity."""

    def __init__(self, job: Job, task: int) -> None:
        self._job, self._agent, self._changes = job, job.agent(task), job.changes.words(task, 1)
        self._engine: Engine | None = None
        self._keys, self._batches = run_keys(job.seed, 1, task), 0
        bounds: Any = job.codec.low, job.codec.high
        if job.first_weights is not None:
            step = usual_step_size(Space(job.codec, self._agent.genes, job.first_weights))
            bounds = job.first_weights - step, job.first_weights + step
        super().__init__("max", solution_length=self._agent.genes, initial_bounds=bounds, seed=job.seed)

    def _fill(self, values: Tensor) -> None:
        """Searchers take their centre or first population from here, so a module's own weights come first."""
        super()._fill(values)
        if self._job.first_weights is not None:
            values[:1] = torch.from_numpy(self._job.first_weights)

    @property
    def _nonserialized_attribs(self) -> list[str]:
        return ["_engine"]  # it holds addresses in this process, so a copy makes its own

    @float32_by_default()
    def _evaluate_batch(self, batch: Any) -> None:
        job: Any = self._job
        self._engine = self._engine or make_engine(self._agent, job.codec, job.engine, job.device)
        trials = job.method.evaluator.trials
        draws = self._agent.draws(self._keys, self._batches, Purpose.EPISODES, trials, self._changes)
        self._batches += 1
        with thread_pool.allowing(job.threads):
            scores = self._engine.play(batch.access_values().numpy()[None], draws)
        if np.isnan(scores.fitness).all():
            raise NeuroevoError(ALL_NAN)
        batch.set_evals(torch.from_numpy(nan_last(scores.fitness[0])))

    def controller(self, solution: Any) -> nn.Module:
        """The network with the weights of a `Solution`, or of a vector such as a searcher's "center"."""
        weights = solution if isinstance(solution, Tensor) else solution.values
        return controller_with(self._job, np.array(weights.tolist(), np.float32))


class GA(evotorch.SearchAlgorithm, evotorch.SinglePopulationAlgorithmMixin):
    """Our GA on any numeric problem with one objective, and `bounds` or `initial_bounds`.

    `operators` are the settings of `method=ga`. The genome's range is stretched over the bounds of each variable.
    """

    def __init__(self, problem: Any, *, seed: int = 0, genome: Named = "real", **operators: Any) -> None:
        if problem.is_multi_objective:
            raise SettingError(f"the GA takes one objective, but the problem has {len(problem.senses)}")
        self._low, self._high = _bounds(problem)
        self._search = Search(problem.solution_length, seed=seed, genome=genome, **operators)
        evotorch.SearchAlgorithm.__init__(self, problem)
        self.population = evotorch.SolutionBatch(problem, len(self._search.ask()), empty=True)
        evotorch.SinglePopulationAlgorithmMixin.__init__(self)

    def _step(self) -> None:
        self.population.set_values(self._values(self._search.ask()))
        self.problem.evaluate(self.population)
        sign, evals = 1 if self.problem.objective_sense == "max" else -1, self.population.access_evals(0)
        self._search.tell(sign * evals)
        evals[evals.isnan()] = -sign * math.inf  # or EvoTorch would report a NaN as "pop_best"

    def _values(self, weights: Tensor) -> Tensor:
        problem, codec = self.problem, self._search.codec
        shares = (weights.double() - codec.low) / (codec.high - codec.low)
        values = torch.lerp(self._low, self._high, shares)
        if not problem.dtype.is_floating_point:
            values = (values + shares).floor()  # each whole number gets an equal share
        if problem.lower_bounds is not None or not problem.dtype.is_floating_point:
            values = values.clamp(self._low, self._high)
        return values.to(problem.device, problem.dtype)


def _bounds(problem: Any) -> tuple[Tensor, Tensor]:
    """As float64. The initial bounds serve only if the problem has no others."""
    low, high = problem.lower_bounds, problem.upper_bounds
    if low is None:
        low, high = problem.initial_lower_bounds, problem.initial_upper_bounds
    if low is None or not (low.isfinite().all() and high.isfinite().all()):
        raise SettingError("the GA needs a range for each variable; give the problem finite bounds or initial_bounds")
    return low.cpu().double(), high.cpu().double()
