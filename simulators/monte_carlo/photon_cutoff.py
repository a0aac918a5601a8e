"""The photon-number cutoff for states of unbounded photon number, with bounds on the truncation error."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from reptheory.errors import TooLargeError, quote_value
from reptheory.limits import MAX_SIMULATED_CUTOFF
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.mode_polynomials import ModeWord
from reptheory.model.multi_sector_states import ModeProductState
from reptheory.model.observables import Observable, OperatorExpression
from simulators.kernels.lanes import Array
from simulators.monte_carlo.input_states import compute_log_probabilities

TRUNCATION_TOLERANCE = 1e-4
_TAIL_SUM_LENGTH = 20 * MAX_SIMULATED_CUTOFF  # the tails decay geometrically, so later terms are below rounding


class Truncation(NamedTuple):
    """Bounds, valid for every unitary, on the contribution of the emissions with more than `photons` photons.

    With p_n the probability of n photons and b_n a bound on the observable in that sector, they add at most
    sum p_n b_n to f. A generator of norm 1 has norm at most n there, so they add at most sum 2 n p_n b_n to a
    derivative.
    """

    photons: int
    probability: float = 0.0
    """The probability of the omitted emissions, which bounds their contribution to the acceptance."""
    cost_bound: float = 0.0
    derivative_bound: float = 0.0
    acceptance_derivative_bound: float = 0.0


def choose_truncation(state: ModeProductState, observable: Observable, modes: int) -> Truncation:
    """Return the lowest cutoff whose errors are within `TRUNCATION_TOLERANCE`.

    The errors of f and of the square root of Eq. (5) are measured relative to sum p_n b_n.
    """
    counts = np.arange(_TAIL_SUM_LENGTH)
    mode_distributions = (np.exp(compute_log_probabilities(mode, counts)) for mode in state.modes if mode.mean_photons)
    probabilities = reduce(lambda x, y: np.convolve(x, y)[:_TAIL_SUM_LENGTH], mode_distributions)
    with np.errstate(over="ignore", invalid="ignore"):
        cost_bounds = np.where(
            probabilities > 0, probabilities * _bound_observable_norms(observable, counts.astype(float)), 0
        )
    summands = (probabilities, cost_bounds, 2 * counts * cost_bounds, 2 * counts * probabilities)
    tails = np.array([np.cumsum(summand[::-1])[::-1] for summand in summands])
    if math.isclose(probabilities.sum(), 1) and np.isfinite(tails).all():
        for photons, tail in enumerate(tails.T[1 : MAX_SIMULATED_CUTOFF + 2].tolist()):
            truncation = Truncation(photons, *tail)
            if (
                truncation.probability <= TRUNCATION_TOLERANCE
                and max(truncation.cost_bound, truncation.derivative_bound / modes)
                <= TRUNCATION_TOLERANCE * cost_bounds.sum()
            ):
                return truncation
    raise TooLargeError(
        f"A simulation of {quote_value(state)} would need more than {MAX_SIMULATED_CUTOFF} photons. Reduce the mean"
        " photon number, or condition on a total with `photons`."
    )


def _bound_observable_norms(observable: Observable, photons: Array) -> Array:
    """Return a bound on the norm of `observable` on states of at most n photons, for each n in `photons`."""
    if isinstance(observable, FockMatrix):
        return np.full(len(photons), sum(abs(complex(x)) for x in observable.entries.values()))
    assert isinstance(observable, OperatorExpression)  # a projector with symbols cannot be simulated

    def bound_monomial(word: ModeWord) -> Array:
        bound = np.ones(len(photons))
        for _, (creates, destroys, base) in word:
            vacuum_norm = np.exp((math.lgamma(creates + 1) + math.lgamma(destroys + 1)) / 2)
            bound *= photons ** ((creates + destroys) / 2) if base else vacuum_norm
        return bound

    total = np.zeros(len(photons))
    for term, c in observable.polynomial.terms.items():
        factors = (sum(abs(complex(d)) * bound_monomial(word) for word, d in factor) for factor in term)
        total += abs(complex(c)) * math.prod(factors)
    return total
