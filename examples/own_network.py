"""A network of your own: leaky units that each evolve their own time constant.

python examples/own_network.py
python scripts/evolve.py --config-dir examples/conf net=leaky case=C
"""

import torch
from torch import Tensor, nn

import neuroevo


class Leaky(nn.Module):
    def __init__(self, inputs: int, outputs: int, hidden: int = 6) -> None:
        """The world supplies `inputs` and `outputs`. Every parameter is evolved."""
        super().__init__()
        self.drive = nn.Sequential(nn.Linear(inputs + hidden, hidden), nn.LayerNorm(hidden), nn.Tanh())
        self.leak = nn.Parameter(torch.zeros(hidden))
        self.readout = nn.Linear(hidden, outputs)

    def initial_memory(self) -> Tensor:
        return torch.zeros(len(self.leak))

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Written for one individual: there is no batch dimension."""
        memory = torch.lerp(memory, self.drive(torch.cat([observation, memory])), self.leak.sigmoid())
        return self.readout(memory), memory


if __name__ == "__main__":
    results = neuroevo.evolve(net=Leaky, case="C", runs=100)
    print(f"engine: {results.engine}\n{results}")
