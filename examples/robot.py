"""A world of your own: a two-wheeled robot with range sensors crosses a walled arena, then one whose door has moved.

python examples/robot.py
python scripts/evolve.py --config-dir examples/conf world=arena
"""

import math

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

import neuroevo

RADIUS, AXLE, TOP_SPEED, SENSOR_RANGE = 0.03, 0.08, 0.02, 0.5
START, GOAL = (0.15, 0.5), (0.85, 0.5)


def cross(a: Tensor, b: Tensor) -> Tensor:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


class Arena(neuroevo.World):
    """The unit square, split by a wall with a door in it. The state is x, y and the heading."""

    observation_size = 7  # five ranges, and where the goal lies as the robot sees it
    actions = neuroevo.Continuous(2, low=-0.5 * TOP_SPEED, high=TOP_SPEED)  # the left wheel and the right
    step_limit = 150
    reset_noise = 1
    defaults = {"runs": 10, "generations": 60, "hidden": 6, "trials": 3}

    def __init__(self, door: float = 0.8, door_width: float = 0.25) -> None:
        box = [(0, 0, 1, 0), (1, 0, 1, 1), (1, 1, 0, 1), (0, 1, 0, 0)]
        self.walls = torch.tensor([*box, (0.5, 0, 0.5, door - door_width / 2), (0.5, door + door_width / 2, 0.5, 1)])
        self.corners, self.spans = self.walls[:, :2], self.walls[:, 2:] - self.walls[:, :2]
        self.sensors = torch.linspace(-math.pi / 2, math.pi / 2, 5)
        self.goal = torch.tensor(GOAL)

    def tasks(self) -> list[dict]:
        return [{"door": 0.8}, {"door": 0.25}]

    def reset(self, noise: Tensor) -> Tensor:
        return torch.cat([torch.tensor(START), noise - 0.5])

    def observe(self, state: Tensor) -> Tensor:
        position, heading = state[:2], state[2]
        rays = torch.stack([(heading + self.sensors).cos(), (heading + self.sensors).sin()], dim=1)[:, None]
        slant, offsets = cross(rays, self.spans), self.corners - position
        along_ray, along_wall = cross(offsets, self.spans) / slant, cross(offsets, rays) / slant
        hits = (along_ray > 0) & (along_wall >= 0) & (along_wall <= 1)
        ranges = torch.where(hits, along_ray, SENSOR_RANGE).amin(dim=1).clamp(max=SENSOR_RANGE)
        forward, to_goal = torch.stack([heading.cos(), heading.sin()]), self.goal - position
        return torch.cat([ranges / SENSOR_RANGE, torch.stack([forward @ to_goal, cross(forward, to_goal)])])

    def step(self, state: Tensor, action: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        heading = state[2] + (action[1] - action[0]) / AXLE
        position = state[:2] + action.mean() * torch.stack([heading.cos(), heading.sin()])
        share = (((position - self.corners) * self.spans).sum(1) / self.spans.square().sum(1)).clamp(0, 1)
        blocked = (self.corners + share[:, None] * self.spans - position).norm(dim=1).amin() < RADIUS
        position = torch.where(blocked, state[:2], position)
        arrived = (position - self.goal).norm() < 2 * RADIUS
        return torch.cat([position, heading[None]]), arrived.float(), arrived

    def fitness(self, outcome: neuroevo.Outcome) -> Tensor:
        """Arriving is best, and sooner is better; failing that, ending near the goal."""
        return 2 - outcome.steps / self.step_limit + outcome.total_reward - (outcome.state[:2] - self.goal).norm()

    def solved(self, outcome: neuroevo.Outcome) -> Tensor:
        return outcome.terminated

    def render(self, state: Tensor) -> np.ndarray:
        size = 300
        x, y, heading = state.tolist()
        picture = Image.new("RGB", (size, size), "white")
        draw = ImageDraw.Draw(picture)
        for wall in (size * self.walls).tolist():
            draw.line(wall, "black", width=4)
        draw.circle((size * GOAL[0], size * GOAL[1]), 2 * size * RADIUS, "palegreen")
        draw.circle((size * x, size * y), size * RADIUS, "steelblue")
        draw.line([size * x, size * y, size * x + 15 * math.cos(heading), size * y + 15 * math.sin(heading)], "black")
        return np.asarray(picture)


if __name__ == "__main__":
    results = neuroevo.evolve(world=Arena)
    print(f"engine: {results.engine}\n{results}")
