"""The faults of batching that the catalogue of operations does not show."""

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


@pytest.mark.parametrize("call", [torch.cosh, lambda x: x % 1e-40, lambda x: x.fmod(1e-40), lambda x: x // 1e-40])
def test_a_large_population_overflows_no_sooner_than_one_individual(call):
    population = torch.full((64,), 89.0)
    torch.testing.assert_close(mapped(call)(population)[0], call(population[0]), rtol=1e-6, atol=0)
