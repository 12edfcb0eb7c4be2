import numpy as np
import pytest
import torch

from neuroevo.controllers.networks import MLP, Elman, Jordan
from neuroevo.genomes.codecs import Quantised
from neuroevo.genomes.weights import count_weights, flatten, load_weights


@pytest.mark.parametrize("gray", [False, True])
@pytest.mark.parametrize("bits", range(1, 17))
def test_every_gene_survives_the_trip_through_weights_and_bits(bits, gray):
    codec = Quantised(bits, -3.0, 5.0, gray)
    genes = np.arange(2**bits).astype(codec.dtype)
    weights = codec.decode(genes)
    np.testing.assert_allclose(np.sort(weights), np.linspace(-3, 5, 2**bits), atol=1e-5)
    assert (codec.encode(weights) == genes).all()


def test_neighbouring_levels_differ_in_one_bit_of_gray_code():
    codec = Quantised(5, 0, 31, gray=True)
    bits = codec.to_bits(codec.encode(np.arange(32.0))).reshape(32, 5)
    assert (np.diff(bits, axis=0).sum(axis=1) == 1).all()


def test_bits_come_most_significant_first_and_weights_out_of_range_are_clipped():
    codec = Quantised(3, 0, 7)
    assert codec.to_bits(codec.encode(np.array([6.2, -9, 99]))).tolist() == [1, 1, 0, 0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(("net", "genes"), [(MLP, 36), (Jordan, 48), (Elman, 72)])
def test_the_papers_networks_have_their_weights_with_the_output_layer_first(net, genes):
    module = load_weights(net(4, 2, 6, "sigmoid", bias=False), torch.arange(float(genes)))
    assert count_weights(module) == genes
    assert module.to_output.weight.flatten().tolist() == list(range(12))
    assert flatten(module).tolist() == list(range(genes))
