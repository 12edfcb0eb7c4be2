"""The built-in controllers. Each is written for one individual: `forward(observation, memory) -> (output, memory)`.

Outputs are not squashed, so "a logistic output above 0.5" is an output above 0. The output layer is declared first
because a genome lists parameters in that order, and the paper's chromosome (Figure 4.2) starts with it.
"""

import torch
from torch import Tensor, nn

from neuroevo.core.settings import flag, one_of, whole

ACTIVATIONS = {"sigmoid": torch.sigmoid, "tanh": torch.tanh, "relu": torch.relu}
hidden_units = whole(1, 1_000_000)


class _OneHiddenLayer(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, hidden: int = 16, activation: str = "tanh", bias: bool = True
    ) -> None:
        super().__init__()
        hidden, bias = hidden_units("net.hidden", hidden), flag("net.bias", bias)
        self.activation = ACTIVATIONS[one_of(*ACTIVATIONS)("net.activation", activation)]
        self.context = self.context_size(hidden, outputs)
        self.to_output = nn.Linear(hidden, outputs, bias=bias)
        self.to_hidden = nn.Linear(inputs + self.context, hidden, bias=bias)

    def context_size(self, hidden: int, outputs: int) -> int:
        return 0

    def initial_memory(self) -> Tensor:
        return torch.zeros(self.context)

    def hidden_layer(self, observation: Tensor, memory: Tensor) -> Tensor:
        return self.activation(self.to_hidden(torch.cat([observation, memory])))


class MLP(_OneHiddenLayer):
    """Kassahun & Sommer, section 4.2.1. Its memory is empty."""

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return self.to_output(self.hidden_layer(observation, memory)), memory


class Jordan(_OneHiddenLayer):
    """Section 4.2.2: the last output activations are fed back."""

    def context_size(self, hidden: int, outputs: int) -> int:
        return outputs

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        output = self.to_output(self.hidden_layer(observation, memory))
        return output, self.activation(output)


class Elman(_OneHiddenLayer):
    """Section 4.2.3: the last hidden activations are fed back."""

    def context_size(self, hidden: int, outputs: int) -> int:
        return hidden

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden_layer(observation, memory)
        return self.to_output(hidden), hidden


class _GatedCell(nn.Module):
    cell_type: type[nn.GRUCell] | type[nn.LSTMCell]

    def __init__(self, inputs: int, outputs: int, hidden: int = 8, bias: bool = True) -> None:
        super().__init__()
        hidden, bias = hidden_units("net.hidden", hidden), flag("net.bias", bias)
        self.to_output = nn.Linear(hidden, outputs, bias=bias)
        self.cell = self.cell_type(inputs, hidden, bias=bias)


class GRU(_GatedCell):
    cell_type = nn.GRUCell

    def initial_memory(self) -> Tensor:
        return torch.zeros(self.cell.hidden_size)

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.cell(observation, memory)
        return self.to_output(hidden), hidden


class LSTM(_GatedCell):
    cell_type = nn.LSTMCell

    def initial_memory(self) -> tuple[Tensor, Tensor]:
        return torch.zeros(self.cell.hidden_size), torch.zeros(self.cell.hidden_size)

    def forward(self, observation: Tensor, memory: tuple[Tensor, Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        memory = self.cell(observation, memory)
        return self.to_output(memory[0]), memory
