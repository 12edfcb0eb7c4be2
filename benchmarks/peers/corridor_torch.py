"""The corridor's fitness for a batch of Elman networks, as an EvoTorch user would write it."""

import corridor as c
import torch

NEXT, CODES = torch.tensor(c.next_states()), torch.tensor(c.observations())


def elman_fitness(weights):
    n = len(weights)
    to_output, to_hidden = weights[:, :12].view(n, 2, 6), weights[:, 12:].view(n, 6, 10)
    state, hidden, score = torch.full((n,), c.START), torch.zeros(n, 6, 1), torch.zeros(n)
    for count in range(1, c.MAX_STEPS + 1):
        hidden = torch.sigmoid(to_hidden @ torch.cat([CODES[state][..., None], hidden], 1))
        out = (to_output @ hidden)[..., 0] > 0
        state = NEXT[state, 2 * out[:, 0] + out[:, 1]]
        score = torch.maximum(score, (state == c.GOAL) * c.FITNESS_DISCOUNT**count)
    return score
