"""The uniform bound on term ratios that justifies the asymptotic expansion of sums from parity observables."""

from fractions import Fraction
from math import comb

import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

import reptheory as rt
from reptheory.exact import asymptotic_expansions
from reptheory.exact.domains import Surd, binomial, make_symbol, power, summation
from reptheory.exact.gamma_normal_form import NotHypergeometricError
from reptheory.exact.term_ratios import compute_uniform_bound

n, i = make_symbol("n"), make_symbol("i")


@given(st.lists(st.tuples(st.integers(-6, 6), st.integers(-2, 6), st.integers(-3, 3)), min_size=1, max_size=3))
def test_bound_holds_over_the_whole_index_range(factors):
    ratio = n / n
    for u, v, offset in factors:
        ratio *= (3 * n + u * i + offset) / (3 * n + v * i)
    bound, size = compute_uniform_bound(ratio, "i"), 10**9
    values = [ratio.substitute({"n": size, "i": size * step // 20}).constant for step in range(21)]
    assert max(map(abs, values)) <= bound * fmpq(1001, 1000)


@pytest.mark.parametrize(
    "ratio", [n / (n - i + 1), n / (n - 2 * i), (n + i * i) / n, (n + i) ** 2 / n, (i + 1) * n / n]
)
def test_unbounded_ratio_has_no_bound(ratio):
    assert compute_uniform_bound(ratio, "i") is None


def test_sum_dominated_by_late_terms_is_not_expanded():
    """At a fixed i the term ratio tends to 1/2, but the last term binomial(2n, n)/4^n is of order n^(-1/2)."""
    value = summation(lambda j: binomial(2 * n, j) / binomial(n, j) * power(fmpq(1, 4), j), "j", 0, n)
    with pytest.raises(NotHypergeometricError):
        asymptotic_expansions.approximate_ratio(Surd.from_value(value), 1, 2)


@pytest.mark.parametrize("sign", [1, -1])
def test_expansion_error_has_the_stated_order(sign):
    value = summation(lambda j: binomial(n, j) * (j + 1) / binomial(3 * n, j) * power(fmpq(2 * sign), j), "j", 0, n)
    expansion = asymptotic_expansions.approximate_ratio(value, 1, 3)

    def compute_error(size):
        expected = sum(Fraction(comb(size, j) * (j + 1) * (2 * sign) ** j, comb(3 * size, j)) for j in range(size + 1))
        return abs(Fraction(str(expansion.substitute({"n": size}).rational_value)) - expected)

    assert compute_error(400) < compute_error(200) / 2**3


def test_parity_law_is_not_proved_without_the_uniform_bound(monkeypatch):
    assert rt.asymptotics("parity(0)").variance.status == "proved"
    asymptotic_expansions._approximate_normalised_sum.cache_clear()
    monkeypatch.setattr(asymptotic_expansions, "compute_uniform_bound", lambda ratio, index: None)
    assert rt.asymptotics("parity(0)").variance.status == "extrapolated"
