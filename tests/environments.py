"""Gymnasium environments as users write them. Importing this registers two."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformReward


class Toy(gymnasium.Env):
    """Episodes of three steps. It always shows `seen`, and `pay(self, action)` gives the reward."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)
    seen, length = np.ones(1, np.float32), 3

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        return self.seen, self.pay(action), self.steps == self.length, False, {}

    def pay(self, action):
        return action + self.np_random.random()


def toy(**members):
    return type("Toy", (Toy,), members)


class Lamp(Toy):
    observation_space, action_space = spaces.Box(0, 255, (2, 2), np.uint8), spaces.Box(-3e38, 3e38, (1,))
    seen = np.array([[255, 0], [51, 3]], np.uint8)

    def pay(self, action):
        return float(np.clip(action[0], -5, 5)) + self.np_random.random()


def rich_lake():
    return TransformReward(gymnasium.make("FrozenLake8x8-v1"), lambda reward: 100 * reward)


gymnasium.register("Lamp-v0", Lamp, max_episode_steps=3, reward_threshold=10)
gymnasium.register("RichLake-v0", rich_lake, max_episode_steps=200)
