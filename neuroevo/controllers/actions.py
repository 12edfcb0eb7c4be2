"""How a network's outputs become a world's action."""

import torch
from torch import Tensor

from neuroevo.core.world import Continuous, Discrete


def output_size(actions: Discrete | Continuous) -> int:
    if isinstance(actions, Continuous):
        return actions.size
    return max(1, (actions.count - 1).bit_length()) if actions.code == "binary" else actions.count


def has_spare_codes(actions: Discrete | Continuous) -> bool:
    return isinstance(actions, Discrete) and actions.code == "binary" and 2 ** output_size(actions) > actions.count


def to_action(actions: Discrete | Continuous, output: Tensor) -> Tensor:
    """`output` is (output_size,). A binary code may give a number past the last action."""
    if isinstance(actions, Continuous):
        low, high = output.new_tensor(actions.low), output.new_tensor(actions.high)
        return (high + low) / 2 + (high - low) / 2 * torch.tanh(output)
    if actions.code == "argmax":
        return output.argmax()
    code = (output[0] > 0).long()
    for bit in output[1:]:
        code = 2 * code + (bit > 0)
    return code
