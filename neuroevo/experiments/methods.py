"""From what the user gave as `method` to a loop with its parts, and back to the plain data that names it."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from neuroevo.core import presets
from neuroevo.core.errors import IdleSettingError, SettingError
from neuroevo.core.settings import assembled, one_of, settings_of
from neuroevo.core.signatures import signature
from neuroevo.core.world import World
from neuroevo.experiments import catalog, specs
from neuroevo.experiments.building import Spec
from neuroevo.experiments.evolution import EVALUATORS, Evolution
from neuroevo.genomes.codecs import Genome
from neuroevo.learning.loop import Learning
from neuroevo.learning.planners import Planning
from neuroevo.optimisers.interface import BatchedOptimiser
from neuroevo.optimisers.own import Optimiser, RunByRun
from neuroevo.tasks.task import Method

GENERAL_DEFAULTS = {"runs": 30, "generations": 100, "episodes": 500, "plans": 1, "net": "mlp"}


class Choice(NamedTuple):
    name: str
    algorithm: Any  # a dataclass of settings, as ours are; or the user's `Optimiser`, or what makes one
    evaluator: str | None  # of an optimiser
    given: dict[str, Any]  # the settings that the user chose
    preferred: presets.Preset = {}  # values that beat those of the world and of the method

    @staticmethod
    def of(method: object) -> Choice:
        """From a built-in name, a class, an instance, or a mapping with one of those as its `name` or `_target_`."""
        given: dict[str, Any] = dict(method) if isinstance(method, Mapping) else {"name": method}
        if "_target_" not in given:
            chosen = given.pop("name", None)
            given = (catalog.spec("method", chosen) if isinstance(chosen, str) else {"_target_": chosen}) | given
        algorithm = specs.locate("method", given.pop("_target_"))
        if not callable(algorithm) and not isinstance(algorithm, Optimiser):
            raise SettingError(f"method must be a built-in name or a neuroevo.Optimiser; got {algorithm!r}")
        name = getattr(algorithm, "__name__", None) or type(getattr(algorithm, "func", algorithm)).__name__
        if specs.is_ours(algorithm) and not _is_own(algorithm):
            name = catalog.standard_name("method", given.pop("name", None) or catalog.name_of("method", algorithm))
        if not _is_own(algorithm) and not hasattr(algorithm, "ask"):
            return Choice(name, algorithm, None, given)
        evaluator = one_of(*EVALUATORS)("method.evaluator", given.pop("evaluator", None) or "episodes")
        return Choice(name, algorithm, evaluator, given)

    def as_variant(self, name: str) -> Choice:
        """Another built-in method, with the user's settings."""
        return Choice.of({"name": name} | {key: value for key, value in self.given.items() if value is not None})

    @property
    def evolves_networks(self) -> bool:
        return self.evaluator == "episodes"

    def defaults(self, world: World) -> dict[str, Any]:
        """For the settings that the user leaves out, of this method and of the rest of its job."""
        names = {self.name, self.evaluator or self.name}
        found = {**GENERAL_DEFAULTS, "trials": world.default_trials, **presets.values_for(names, world.defaults)}
        found |= presets.for_all(self.preferred) | presets.scoped(self.preferred, names)
        if self._values.get("stop_when_solved", found.get("stop_when_solved")):  # at a genome, and not at the centre
            found["solution"] = "best"
        if self.given.get("discount") not in (None, 1):  # which a planner would otherwise have no use for
            found["objective"] = "discounted"
        return found

    def method(self, world: World) -> tuple[Method, Spec]:
        """It, and what to store beside the `settings_of` it."""
        values, kind = self.defaults(world) | self._values, self.algorithm
        if self.evaluator:
            evaluator = assembled(EVALUATORS[self.evaluator], "method", values)
            shared = {"stop_when_solved", *settings_of(evaluator)}
            optimiser, spec = self.optimiser(values, shared, self._own_preset(world))
            method = assembled(Evolution, "method", values, name=self.name, optimiser=optimiser, evaluator=evaluator)
            return method, spec | {"evaluator": self.evaluator}
        if hasattr(kind, "learn"):
            method = assembled(Learning, "method", values, name=self.name, learner=assembled(kind, "method", values))
        elif hasattr(kind, "optimal_values"):
            method = assembled(Planning, "method", values, name=self.name, planner=assembled(kind, "method", values))
        else:
            method = assembled(kind, "method", values, name=self.name)
        self._check_known(set(settings_of(method)))
        return method, self._spec

    def _own_preset(self, world: World) -> dict[str, Any]:
        """For a user's optimiser: only what names it, and a set-up's population."""
        population = {key: value for key, value in self.preferred.items() if key == "population"}
        return presets.scoped(world.defaults, [self.name]) | population | presets.scoped(self.preferred, [self.name])

    def optimiser(
        self, defaults: Mapping[str, Any], shared: set[str], preset: Mapping[str, Any]
    ) -> tuple[BatchedOptimiser, Spec]:
        """`shared` names the settings of its loop and evaluator. The user's own takes `preset`, and no `defaults`."""
        if not _is_own(self.algorithm):
            optimiser = assembled(self.algorithm, "method", {**defaults, **self._values})
            self._check_known({*settings_of(optimiser), *shared})
            return optimiser, self._spec
        keywords = {key: value for key, value in self.given.items() if key not in shared}
        if isinstance(self.algorithm, Optimiser) and not dataclasses.is_dataclass(self.algorithm):
            self._check_known(shared)
            return RunByRun(self.algorithm), specs.describe(self.algorithm)
        maker = specs.as_factory("method", self.algorithm)
        for name in filter(functools.partial(specs.accepts, maker), sorted(shared)):
            raise SettingError(f"{self.name} has a setting `{name}`, as its loop or evaluator has too; rename it")
        if not specs.takes_any_keyword(maker):
            self._check_known({*shared, *signature(maker).parameters})
        keywords = specs.plain_defaults(maker) | specs.accepted(maker, preset) | keywords
        factory = specs.as_factory("method", {"_target_": maker, **keywords})
        specs.check_complete("method", factory, {})
        if not isinstance(written := factory(), Optimiser):
            raise SettingError(f"method must be a subclass of neuroevo.Optimiser; got {type(written).__name__}")
        return RunByRun(written), specs.describe(maker) | specs.describe(keywords, exact=True)

    @property
    def _values(self) -> dict[str, Any]:
        """The given ones, with each function that a `_target_` names."""
        return {key: specs.as_function("method", value) for key, value in self.given.items() if value is not None}

    @property
    def _spec(self) -> Spec:
        return {"name": self.name} if specs.is_ours(self.algorithm) else specs.describe(self.algorithm)

    def _check_known(self, known: set[str]) -> None:
        for key in sorted({key for key, value in self.given.items() if value is not None} - known):
            others = [name for name in catalog.names("method") if key in catalog.spec("method", name)]
            message = specs.unknown_setting(f"method.{key}", [f"method.{name}" for name in sorted(known)])
            if self.evaluator and key in settings_of(EVALUATORS["life"]()):
                others.append("method.evaluator=life")
            if others:
                message = f"there is no setting method.{key} in {self.name}; it counts for {', '.join(others)}"
            if key == "learning_rate" and "centre_rate" in known:
                message = f"there is no setting method.{key} in {self.name}; its own rate is method.centre_rate"
            raise IdleSettingError(message, f"method.{key}")


def _is_own(algorithm: object) -> bool:
    """As against a dataclass that declares its settings as ours do."""
    is_class = isinstance(algorithm, type) and not issubclass(algorithm, Optimiser)
    return not (is_class and dataclasses.is_dataclass(algorithm))


def asked_of_genome(given: str | Mapping[str, Any] | None) -> dict[str, Any]:
    """The `genome` settings that the user chose."""
    settings = {"name": given} if isinstance(given, str) else dict(given or {})
    if "name" in settings:
        settings = catalog.spec("genome", settings.pop("name")) | settings
    specs.check_keywords("genome", Genome, settings)
    return {key: value for key, value in settings.items() if value is not None}


def genome_for(asked: Mapping[str, Any], choice: Choice, defaults: Mapping[str, Any], *, given_weights: bool) -> Genome:
    """Real unless bits are asked for, if they would round the user's weights or what the user's own code makes."""
    mutation_kind = choice.given.get("mutation_kind")
    asks_for_bits = {"bits", "gray"} & asked.keys() or mutation_kind == "bit_flip"
    is_own = _is_own(choice.algorithm) or not isinstance(mutation_kind, str | None)
    implied = {"kind": "real"} if (given_weights or is_own) and not asks_for_bits else {}
    return assembled(Genome, "genome", {**defaults, **implied, **asked})
