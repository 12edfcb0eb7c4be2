"""The mean return that solves an environment."""

import gymnasium
from gymnasium import Env, wrappers
from gymnasium.envs.registration import EnvSpec

from neuroevo.core.errors import say_once
from neuroevo.worlds.gym.layers import is_gymnasiums, layers, time_limit


def reward_threshold(environment: Env) -> float | None:
    """An attribute of that name, or else the registered threshold, as long as returns mean what they did."""
    if environment.has_wrapper_attr("reward_threshold"):
        declared = environment.get_wrapper_attr("reward_threshold")
        return None if declared is None else float(declared)
    spec = environment.unwrapped.spec
    if spec is None or spec.reward_threshold is None:
        return None
    if change := _change_of_returns(environment, gymnasium.registry.get(spec.id, spec)):
        say_once(
            f"The reward threshold of {spec.id} does not hold under {change}, so no run counts as solved; "
            "to have that, set world.reward_threshold, or give the environment an attribute of that name."
        )
        return None
    return float(spec.reward_threshold)


def _change_of_returns(environment: Env, registered: EnvSpec) -> str | None:
    limit = time_limit(environment)
    if limit and limit < (registered.max_episode_steps or 0):
        return "a shorter step limit"
    registered_names = [wrapper.name for wrapper in registered.additional_wrappers]
    for wrapper in layers(environment)[:-1]:
        name = type(wrapper).__name__
        if isinstance(wrapper, wrappers.OrderEnforcing):
            break  # `gymnasium.make` puts it around what the registered entry point gives
        if name not in registered_names and not _keeps_rewards(wrapper):
            return f"the wrapper {name}"
    return None


def _keeps_rewards(wrapper: Env) -> bool:
    return is_gymnasiums(wrapper.step) and not isinstance(wrapper, gymnasium.RewardWrapper | wrappers.NormalizeReward)
