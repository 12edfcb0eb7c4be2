"""Our own comparison: beyond Kassahun & Sommer's three cases, do tasks that share more states transfer better?"""

import functools
from collections.abc import Mapping

import numpy as np
from scipy.sparse.csgraph import shortest_path

from neuroevo.papers.claims import OURS, Claim, above, rank_correlation
from neuroevo.papers.study import Lab, Study
from neuroevo.papers.subjects import LAMARCK, MLP, Q_LEARNING, CaseResult, Subject
from neuroevo.reporting.figures import drawing
from neuroevo.reporting.pages.page import Page
from neuroevo.reporting.wording import bracketed
from neuroevo.worlds.corridor import STATES, Corridor

SUBJECTS = (Q_LEARNING, MLP, LAMARCK)  # one from each chapter
BANDS = 5


@functools.cache
def _distances() -> np.ndarray:
    moves = np.zeros((STATES, STATES))
    np.put_along_axis(moves, Corridor().table.successors[..., 0], 1, axis=1)
    return shortest_path(moves)


def shared_states(earlier: Mapping[str, int], new: Mapping[str, int]) -> float:
    """Of the states on the new task's shortest paths, the share that also lie on the earlier task's."""
    far = _distances()
    old, now = (far[t["start"]] + far[:, t["goal"]] == far[t["start"], t["goal"]] for t in (earlier, new))
    return (old & now).sum() / now.sum()


def spread_pairs(count: int, seed: int) -> list[list[dict[str, int]]]:
    """Random pairs of tasks, equally many from each fifth of the range of shares: by chance alone most share little."""
    generator, world = np.random.default_rng(seed), Corridor()
    pairs: list[list[dict[str, int]]] = []
    while len(pairs) < count:
        pair = [world.random_task(generator) for _ in range(2)]
        if min(int(BANDS * shared_states(*pair)), BANDS - 1) == len(pairs) % BANDS:
            pairs.append(pair)
    return pairs


class Overlap(Study):
    title = "Shared states and transfer, on random tasks"

    def __init__(self, lab: Lab) -> None:
        pairs = spread_pairs(lab.sizes.pairs, lab.seed)
        self.shares = np.array([shared_states(*pair) for pair in pairs])
        self.same_goal = np.array([earlier["goal"] == new["goal"] for earlier, new in pairs])
        self.sizes = lab.sizes
        self.transfer = {
            subject.name: np.array(
                [_transfer(lab, subject, *each) for each in zip(pairs, lab.seeds(len(pairs)), strict=True)]
            )
            for subject in SUBJECTS
        }

    def claims(self) -> list[Claim]:
        return [self._claim(name, transfer) for name, transfer in self.transfer.items()]

    def _claim(self, name: str, transfer: np.ndarray) -> Claim:
        overall = rank_correlation(self.shares, transfer)
        apart = rank_correlation(self.shares[~self.same_goal], transfer[~self.same_goal])
        return Claim(
            f"{name}: the more states two random tasks share, the more continual gains",
            OURS,
            above(overall),
            f"Rank correlation over {len(transfer)} pairs of tasks {bracketed(overall)}; over the "
            f"{(~self.same_goal).sum()} with different goals {bracketed(apart)}.",
        )

    def write(self, page: Page) -> None:
        page.paragraph(
            "The paper compares the continual times of its three cases. We also compare the gain over scratch, on "
            f"{len(self.shares)} random pairs of tasks that are spread evenly over the shares, with "
            f"{self.sizes.runs_each} runs of {self.sizes.pair_generations} generations or episodes on each. Transfer "
            "is (scratch - continual) / (scratch + continual) of the measure above, so above 0 continual is faster."
        )
        figure, (row,) = drawing.panels(1, len(SUBJECTS), size=(2.9, 2.1), top=0.6)
        for axes, (name, transfer) in zip(row, self.transfer.items(), strict=True):
            dots = [
                axes.scatter(self.shares[chosen], transfer[chosen], s=16, color=colour, alpha=0.7, linewidths=0)
                for chosen, colour in ((~self.same_goal, drawing.PALETTE[7]), (self.same_goal, drawing.PALETTE[2]))
            ]
            axes.axhline(0, **drawing.OPTIMUM_STYLE)
            axes.set(xlim=(-0.05, 1.05), ylim=(-1.05, 1.05))
            drawing.name_axes(axes, "share of the new path on the old", "transfer", name)
        drawing.legend(figure, dots, ["different goals", "the same goal"])
        page.figure(figure, "A dot is one pair of tasks.")


def _transfer(lab: Lab, subject: Subject, tasks: list[dict[str, int]], seed: int) -> float:
    record = lab.played(**subject.lasting(lab.sizes.pair_generations), case=tasks, runs=lab.sizes.runs_each, seed=seed)
    scratch, continual = CaseResult.of(subject, record).time.mean(axis=1)
    return (scratch - continual) / (scratch + continual) if scratch + continual else 0.0
