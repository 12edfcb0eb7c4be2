"""How a network's outputs become a world's action."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus
from torch.overrides import wrap_torch_function

from neuroevo.core.world import Continuous, Discrete


def output_size(actions: Discrete | Continuous) -> int:
    """How many outputs a network needs for these actions."""
    if isinstance(actions, Continuous):
        return actions.size
    return max(1, (actions.count - 1).bit_length()) if actions.code == "binary" else actions.count


def has_spare_codes(actions: Discrete | Continuous) -> bool:
    """Whether some patterns of a binary code name no action."""
    return isinstance(actions, Discrete) and actions.code == "binary" and 2 ** output_size(actions) > actions.count


def to_action(actions: Discrete | Continuous, output: Tensor) -> Tensor:
    """`output` is (output_size,). A binary code may give a number past the last action."""
    if isinstance(actions, Continuous):
        return _within_bounds(actions, output)
    if actions.code == "argmax":
        return output.argmax()
    code = (output[0] > 0).long()
    for bit in output[1:]:
        code = 2 * code + (bit > 0)
    return code


@wrap_torch_function(lambda x: (x,))
def rough_tanh(x: Tensor) -> Tensor:
    """tanh, whose last bits next to 1 the fused engine need not round as torch does."""
    return torch.tanh(x)


def _within_bounds(actions: Continuous, output: Tensor) -> Tensor:
    """Between two bounds by tanh, away from one by softplus, and without any as it is."""
    has_low, has_high = np.greater(actions.low, -actions.no_bound), np.less(actions.high, actions.no_bound)
    if not has_low.any() and not has_high.any():
        return output
    low = output.new_tensor(np.where(has_low, actions.low, 0).tolist())
    high = output.new_tensor(np.where(has_high, actions.high, 0).tolist())
    squash = rough_tanh if actions.rough else torch.tanh
    between = (high + low) / 2 + (high - low) / 2 * squash(output)
    if has_low.all() and has_high.all():
        return between
    below, above = (output.new_tensor(each.tolist()) > 0 for each in (has_low, has_high))
    with_low = torch.where(above, between, low + softplus(output))
    without_low = torch.where(above, high - softplus(-output), output)
    return torch.where(below, with_low, without_low)
