"""Picks the engine for an agent."""

import torch

from neuroevo.core.errors import SettingError, say_once
from neuroevo.engine.agent import Agent
from neuroevo.engine.aliasing import AliasingError
from neuroevo.engine.base import Engine
from neuroevo.engine.fused.engine import FusedEngine
from neuroevo.engine.fused.program import UntraceableError
from neuroevo.engine.torch_engine import TorchEngine
from neuroevo.genomes.codecs import Quantised, Real
from neuroevo.worlds.gym import GymWorld

ENGINES = ("auto", "fused", "torch")


def check_device(engine: str, device: str) -> None:
    kind, _, index = device.partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdigit():
        raise SettingError(f"device must be cpu, cuda or cuda:N; got {device!r}")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise SettingError(f"device={device}, but PyTorch finds no such GPU here; use device=cpu")
    if kind == "cuda" and engine == "fused":
        raise SettingError("the fused engine runs on the CPU alone; use engine=torch with device=cuda")


def make_engine(
    agent: Agent, codec: Quantised | Real, engine: str = "auto", device: str = "cpu", trials: int = 1
) -> Engine:
    if isinstance(agent.world, GymWorld):
        if engine == "fused" or device != "cpu":
            raise SettingError(f"{agent.world.recipe.id} runs in Python on the CPU; use engine=auto and device=cpu")
        from neuroevo.engine.gym_engine import GymEngine

        return GymEngine(agent, codec)
    if engine == "torch" or device != "cpu":
        return TorchEngine(agent, codec, device)
    try:
        return FusedEngine(agent, codec, trials)
    except SettingError:
        raise
    except Exception as error:  # if the fault is in the user's code, the torch engine will meet it too, and show where
        named = isinstance(error, UntraceableError | AliasingError)
        obstacle = str(error) if named else f"code that fails when traced ({type(error).__name__}: {error})"
        if "TorchScript interpreter" in obstacle:  # which keeps a traceback and loses the cause
            obstacle = "this TorchScript code; the module before torch.jit.script may compile"
        if engine == "fused":
            raise SettingError(
                f"the fused engine cannot compile {obstacle}; use engine=auto or engine=torch"
            ) from error
        say_once(f"Using the torch engine: the fused one cannot compile {obstacle}.")
    return TorchEngine(agent, codec)
