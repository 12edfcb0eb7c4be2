"""`torch.func.vmap`, extended to what controllers and worlds commonly write and it cannot batch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from neuroevo.engine.aliasing import Picks
from neuroevo.engine.states import Tree
from neuroevo.engine.vmap_mends import MENDS, check_range

Bias = Tensor | None


def mapped(function: Callable[..., Tree], *, checked: bool = False) -> Callable[..., Tree]:
    """`function` over the first dimension of all of its arguments. It raises RuntimeError if that cannot be done.

    Code that vmap would run wrongly raises it only if `checked`, which is slower, and needed once for each function.
    """

    def with_stand_ins(*arguments: Tree) -> Tree:
        with _Checking() if checked else _Mended() as mode:
            result = function(*arguments)
        if isinstance(mode, _Checking):
            mode.picks.check_use(result)
        return result

    return torch.func.vmap(with_stand_ins)


def _gru_cell(x: Tensor, hidden: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Bias = None, b_hh: Bias = None) -> Tensor:
    seen, recalled = linear(x, w_ih, b_ih).chunk(3, -1), linear(hidden, w_hh, b_hh).chunk(3, -1)
    reset, update = torch.sigmoid(seen[0] + recalled[0]), torch.sigmoid(seen[1] + recalled[1])
    candidate = torch.tanh(seen[2] + reset * recalled[2])
    return (hidden - candidate) * update + candidate


def _lstm_cell(
    x: Tensor, memory: tuple[Tensor, Tensor], w_ih: Tensor, w_hh: Tensor, b_ih: Bias = None, b_hh: Bias = None
) -> tuple[Tensor, Tensor]:
    admit, keep, candidate, show = (linear(x, w_ih, b_ih) + linear(memory[0], w_hh, b_hh)).chunk(4, -1)
    cell = torch.sigmoid(keep) * memory[1] + torch.sigmoid(admit) * torch.tanh(candidate)
    return torch.sigmoid(show) * torch.tanh(cell), cell


def _rnn_cell(
    activation: Callable[[Tensor], Tensor],
    x: Tensor,
    hidden: Tensor,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Any = None,
    b_hh: Any = None,
) -> Tensor:
    return activation(linear(x, w_ih, b_ih) + linear(hidden, w_hh, b_hh))


CELLS: dict[str, Callable[..., Tree]] = {
    "gru_cell": _gru_cell,
    "lstm_cell": _lstm_cell,
    "rnn_tanh_cell": partial(_rnn_cell, torch.tanh),
    "rnn_relu_cell": partial(_rnn_cell, torch.relu),
}


def _weight_norm(direction: Tensor, length: Tensor, axis: int) -> Tensor:
    others = [each for each in range(direction.ndim) if axis == -1 or each != axis % direction.ndim]
    squares = direction.square().sum(others, keepdim=True) if others else direction.square()
    return direction * (length / squares.sqrt())


def _stacked(data: object) -> Tensor:
    if isinstance(data, list | tuple):
        return torch.stack([item.reshape(()) if isinstance(item, Tensor) else _stacked(item) for item in data])
    return data.clone() if isinstance(data, Tensor) else torch.tensor(data)


class StandIns(TorchFunctionMode):
    """Replaces calls that read a tensor's value in C++, or have no batching rule, with equal tensor operations."""

    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name in CELLS:
            return CELLS[name](*args, **kwargs)
        if name == "_weight_norm" and len(args) == 3:
            return _weight_norm(*args)
        if name == "one_hot" and (classes := args[1] if len(args) > 1 else kwargs.get("num_classes", -1)) > 0:
            check_range(args[0], classes)
            return (args[0][..., None] == torch.arange(classes, device=args[0].device)).long()
        if name == "new_tensor":
            return _stacked(args[1]).to(args[0].device, kwargs.get("dtype") or args[0].dtype)
        if name in ("tensor", "as_tensor", "asarray") and args:
            copies = name == "tensor" or not isinstance(args[0], Tensor)
            if copies and any(isinstance(leaf, Tensor) for leaf in tree_leaves(args[0])):
                return _stacked(args[0]).to(kwargs.get("dtype"))
        return func(*args, **kwargs)


class _Mended(StandIns):
    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        if args and (mend := MENDS.get(getattr(func, "__name__", ""))):
            return mend(func, *args, **(kwargs or {}))
        return super().__torch_function__(func, types, args, kwargs)


class _Checking(_Mended):
    def __init__(self) -> None:
        super().__init__()
        self.picks = Picks()

    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        self.picks.check_call(name, args, kwargs)
        result = super().__torch_function__(func, types, args, kwargs)
        if name == "__getitem__":
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            if not any(isinstance(item, list) or getattr(item, "ndim", 0) for item in index):
                self.picks.note(args[0], result)
        return result
