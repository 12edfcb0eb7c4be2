"""The GA over policy tables (Kassahun & Sommer, section 2.5)."""

from dataclasses import dataclass

from neuroevo.evolution.ga import GeneticMethod
from neuroevo.evolution.policy_scores import PolicyMethod, action_codec
from neuroevo.genomes.codecs import Codec
from neuroevo.methods.base import Task
from neuroevo.methods.tables import table_of


@dataclass(frozen=True, kw_only=True)
class PolicyGA(GeneticMethod, PolicyMethod):
    """A gene is one state's action (Figure 2.10). Over all of the corridor's starts, fitness is eq. 2.30 over 16."""

    name = "policy_ga"

    def genes(self, task: Task) -> int:
        return table_of(task).states

    def codec(self, task: Task) -> Codec:
        return action_codec(task)

    def run_bytes(self, task: Task) -> int:
        return super().run_bytes(task) + self.scoring_bytes(task, self.population)
