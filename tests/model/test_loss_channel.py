"""The loss channel, against the binomial distribution and the duality of a channel with its adjoint."""

import math

import pytest
from flint import fmpq

from reptheory.errors import InputError
from reptheory.exact.domains import Surd, make_symbol
from reptheory.model.loss_channel import LossChannel

TRANSMITTANCES = [fmpq(0), fmpq(2, 7), fmpq(1), make_symbol("eta")]


@pytest.mark.parametrize("eta", TRANSMITTANCES)
@pytest.mark.parametrize("photons", range(5))
def test_adjoint_channel_matches_kraus_operators(eta, photons):
    channel, base = LossChannel(eta), make_symbol("c")
    probabilities = [channel.compute_kraus_coefficient(photons, photons, lost) for lost in range(photons + 1)]
    assert Surd.sum(probabilities) == 1
    for lost, probability in enumerate(probabilities):
        assert probability == math.comb(photons, lost) * channel.compute_weight(photons - lost, lost)
    mean = Surd.sum(probability * base ** (photons - lost) for lost, probability in enumerate(probabilities))
    assert mean == channel.transform_base(base) ** photons


@pytest.mark.parametrize("ket", range(1, 5))
def test_annihilation_operator_scales_by_root_of_transmittance(ket):
    channel = LossChannel(fmpq(2, 7))
    mean = Surd.sum(channel.compute_kraus_coefficient(ket, ket - 1, k) * Surd.sqrt(ket - k) for k in range(ket))
    assert mean == channel.compute_amplitude(0, 1) * Surd.sqrt(ket) == Surd.sqrt(fmpq(2 * ket, 7))


def test_rejects_root_of_symbolic_transmittance():
    with pytest.raises(InputError, match="square root of 'eta'"):
        LossChannel(make_symbol("eta")).compute_amplitude(1, 0)
