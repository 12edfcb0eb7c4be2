"""What the catalogue of operations cannot show, since it batches every argument and has only what compiles."""

import pytest
import torch

from neuroevo.engine.vmap import mapped

CALLS = {
    "index_fill": lambda x: torch.zeros(3).index_fill(0, x.long()[None], x + 1),
    "index_select": lambda x: (x + torch.arange(6.0)).view(2, 3).index_select(dim=1, index=x.long()),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_each_individual_gets_what_it_would_alone(call):
    population = torch.arange(3.0)
    assert torch.equal(mapped(call)(population), torch.stack([call(x) for x in population]))
