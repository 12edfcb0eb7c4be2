import pytest
import torch

from neuroevo.worlds.corridor import Corridor

LEFT, RIGHT, FORWARD = range(3)


@pytest.mark.parametrize(
    ("start", "goal", "steps"), [(7, 15, 5), (5, 15, 3), (3, 11, 7), (15, 0, 3), (1, 11, 5), ([5, 7], 15, 4)]
)
def test_the_optimum_of_each_of_the_papers_tasks(start, goal, steps):
    assert Corridor(start=start, goal=goal).optimum[:2] == (1.0, steps)


def test_the_papers_example_path_with_a_bump():
    world, seen = Corridor(start=7, goal=15), []
    state = world.reset(torch.zeros(0))
    for action in (RIGHT, FORWARD, RIGHT, FORWARD, LEFT, LEFT):
        state, reward, terminated = world.step(state, torch.tensor(action), torch.zeros(0))
        seen.append((int(state), float(reward), bool(terminated)))
    assert seen == [(4, 0, False), (4, -1, False), (5, 0, False), (13, 0, False), (12, 0, False), (15, 1, True)]


def test_a_network_sees_the_state_in_binary_with_the_most_significant_bit_first():
    assert Corridor().observe(torch.tensor(11)).tolist() == [1, 0, 1, 1]
