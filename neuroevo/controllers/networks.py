"""The built-in controllers. Each is written for one individual: `forward(observation, memory) -> (output, memory)`.

Outputs are not squashed, so "a logistic output above 0.5" is an output above 0. The output layer is declared first
because a genome lists parameters in that order, and the paper's chromosome (Figure 4.2) starts with it.
"""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from neuroevo.core.errors import SettingError
from neuroevo.core.settings import flag, one_of, whole

ACTIVATIONS = {"sigmoid": torch.sigmoid, "tanh": torch.tanh, "relu": torch.relu}
hidden_units = whole(1, 1_000_000)
MAX_HIDDEN_LAYERS = 64


def _layer_sizes(hidden: int | Sequence[int]) -> list[int]:
    sizes = hidden if isinstance(hidden, Sequence) and not isinstance(hidden, str) else [hidden]
    if not 1 <= len(sizes) <= MAX_HIDDEN_LAYERS:
        raise SettingError(
            f"net.hidden must list 1 to {MAX_HIDDEN_LAYERS} layers, such as [16,16]; for none, use net=linear"
        )
    return [hidden_units("net.hidden", size) for size in sizes]


class Linear(nn.Linear):
    """No hidden layer and no memory: `forward(observation) -> output`."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__(inputs, outputs, bias=flag("net.bias", bias))


class _HiddenLayers(nn.Module):
    """The first `hidden` layer sees the observation and `context_size` numbers of memory. The output is linear."""

    def __init__(
        self, inputs: int, outputs: int, hidden: int | Sequence[int] = 16, activation: str = "tanh", bias: bool = True
    ) -> None:
        super().__init__()
        sizes, bias = _layer_sizes(hidden), flag("net.bias", bias)
        self.activation = ACTIVATIONS[one_of(*ACTIVATIONS)("net.activation", activation)]
        self.context = self.context_size(sizes[0], outputs)
        self.to_output = nn.Linear(sizes[-1], outputs, bias=bias)
        self.to_hidden = nn.Linear(inputs + self.context, sizes[0], bias=bias)
        deeper = [nn.Linear(below, above, bias=bias) for below, above in itertools.pairwise(sizes)]
        self.deeper = nn.ModuleList(deeper) if deeper else ()

    def context_size(self, hidden: int, outputs: int) -> int:
        """How many numbers are fed back from one step to the next."""
        return 0

    def initial_memory(self) -> Tensor:
        """Zeros, (context_size,)."""
        return torch.zeros(self.context)

    def hidden_layer(self, observation: Tensor, memory: Tensor) -> Tensor:
        """The first layer's activations, from `observation` (inputs,) and `memory` (context_size,)."""
        return self.activation(self.to_hidden(torch.cat([observation, memory])))

    def output(self, hidden: Tensor) -> Tensor:
        """What the other layers make of the first one's activations: (outputs,)."""
        for layer in self.deeper:
            hidden = self.activation(layer(hidden))
        return self.to_output(hidden)


class MLP(_HiddenLayers):
    """A feed-forward network (Kassahun & Sommer, section 4.2.1). Its memory is empty."""

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """From `observation` (inputs,), the output (outputs,). `memory` (0,) is passed on as it is."""
        return self.output(self.hidden_layer(observation, memory)), memory


class Jordan(_HiddenLayers):
    """Section 4.2.2: the last output activations are fed back."""

    def context_size(self, hidden: int, outputs: int) -> int:
        """One number for each output."""
        return outputs

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """From `observation` (inputs,) and `memory` (outputs,), the output (outputs,) and its activations."""
        output = self.output(self.hidden_layer(observation, memory))
        return output, self.activation(output)


class Elman(_HiddenLayers):
    """Section 4.2.3: the first hidden layer's last activations are fed back."""

    def context_size(self, hidden: int, outputs: int) -> int:
        """One number for each hidden unit."""
        return hidden

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """From `observation` (inputs,) and `memory` (hidden,), the output (outputs,) and the hidden activations."""
        hidden = self.hidden_layer(observation, memory)
        return self.output(hidden), hidden


class _GatedCell(nn.Module):
    cell_type: type[nn.GRUCell] | type[nn.LSTMCell]

    def __init__(self, inputs: int, outputs: int, hidden: int = 8, bias: bool = True) -> None:
        super().__init__()
        hidden, bias = hidden_units("net.hidden", hidden), flag("net.bias", bias)
        self.to_output = nn.Linear(hidden, outputs, bias=bias)
        self.cell = self.cell_type(inputs, hidden, bias=bias)


class GRU(_GatedCell):
    """A `torch.nn.GRUCell` of `hidden` units, under a linear output layer."""

    cell_type = nn.GRUCell

    def initial_memory(self) -> Tensor:
        """Zeros, (hidden,)."""
        return torch.zeros(self.cell.hidden_size)

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """From `observation` (inputs,) and `memory` (hidden,), the output (outputs,) and the next memory."""
        hidden = self.cell(observation, memory)
        return self.to_output(hidden), hidden


class LSTM(_GatedCell):
    """A `torch.nn.LSTMCell` of `hidden` units, under a linear output layer."""

    cell_type = nn.LSTMCell

    def initial_memory(self) -> tuple[Tensor, Tensor]:
        """The hidden state and the cell state: zeros, each (hidden,)."""
        return torch.zeros(self.cell.hidden_size), torch.zeros(self.cell.hidden_size)

    def forward(self, observation: Tensor, memory: tuple[Tensor, Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """From `observation` (inputs,) and the pair `memory`, the output (outputs,) and the next pair."""
        memory = self.cell(observation, memory)
        return self.to_output(memory[0]), memory
