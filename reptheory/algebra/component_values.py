"""The public functions for the dimension and the eigenvalues of an irreducible component, as SymPy expressions."""

import sympy

from reptheory.exact.domains import Argument, try_get_int
from reptheory.exact.formula import to_sympy
from reptheory.exact.sympy_conversion import from_sympy_rational
from reptheory.model.sector import make_overfilled_error
from reptheory.model.statistics import FERMIONS, Statistics, parse_statistics
from reptheory.parsing.component_input import (
    parse_component_or_symbol,
    parse_unbounded_component,
    validate_fermionic_component,
)
from reptheory.parsing.input_types import SizeLike
from reptheory.parsing.size_input import parse_mode_count, parse_photon_number
from reptheory.representations.dual_pairs import DualPair


def component_dimension(k: SizeLike, *, modes: SizeLike, statistics: str | Statistics | None = None) -> sympy.Expr:
    """Return d_k = C(m+k-1, k)^2 - C(m+k-2, k-1)^2, the dimension of component k at any n >= k.

    For fermions it is C(m, k)^2 - C(m, k-1)^2, and k <= m/2.

    Parameters
    ----------
    k : int or "k"
        The component index.
    modes : int or str
        The number of modes m, which may be symbolic.
    statistics : {"boson", "fermion"}, optional
        The exchange statistics of the particles. The default is bosons.

    Returns
    -------
    sympy.Expr

    Examples
    --------
    >>> component_dimension(2, modes=4), component_dimension(1, modes="m")
    (84, (m - 1)*(m + 1))
    """
    dual_pair, index, m = _parse_component(k, modes, statistics)
    return to_sympy(dual_pair.compute_irrep_dimension(index, m))


def casimir_eigenvalue(k: SizeLike, *, modes: SizeLike, statistics: str | Statistics | None = None) -> sympy.Expr:
    """Return c_k = 2k(k + m - 1), the eigenvalue of the Casimir operator on component k at any n >= k.

    For fermions it is 2k(m + 1 - k), and k <= m/2.

    Parameters
    ----------
    k : int or "k"
        The component index.
    modes : int or str
        The number of modes m, which may be symbolic.
    statistics : {"boson", "fermion"}, optional
        The exchange statistics of the particles. The default is bosons.

    Returns
    -------
    sympy.Expr

    Examples
    --------
    >>> casimir_eigenvalue(2, modes=4)
    20
    """
    dual_pair, index, m = _parse_component(k, modes, statistics)
    return to_sympy(dual_pair.compute_casimir_value(index, m))


def ladder_eigenvalue(
    k: SizeLike, *, modes: SizeLike, photons: SizeLike, statistics: str | Statistics | None = None
) -> sympy.Expr:
    """Return (n - k)(n + k + m - 1), the eigenvalue of RL on component k of W_n.

    For fermions it is (n - k)(m - n - k + 1), and k <= min(n, m - n).

    Parameters
    ----------
    k : int or "k"
        The component index, from 0 to `photons`.
    modes, photons : int or str
        The sizes m and n, which may be symbolic.
    statistics : {"boson", "fermion"}, optional
        The exchange statistics of the particles. The default is bosons.

    Returns
    -------
    sympy.Expr

    Examples
    --------
    >>> ladder_eigenvalue(1, modes=4, photons=2)
    6
    """
    m, n = from_sympy_rational(parse_mode_count(modes)), from_sympy_rational(parse_photon_number(photons))
    index, statistics = parse_component_or_symbol(k, n), parse_statistics(statistics)
    if statistics == FERMIONS and (try_get_int(n - m) or 0) > 0:
        raise make_overfilled_error(modes=m, photons=n)
    validate_fermionic_component(index, statistics, modes=m, photons=n)
    return to_sympy(statistics.dual_pair.compute_ladder_value(index, m, n))


def _parse_component(
    k: SizeLike, modes: SizeLike, statistics: str | Statistics | None
) -> tuple[DualPair, Argument, Argument]:
    """Return the dual pair of `statistics`, and the validated values of `k` and `modes`."""
    index, m = parse_unbounded_component(k), from_sympy_rational(parse_mode_count(modes))
    validate_fermionic_component(index, statistics := parse_statistics(statistics), modes=m)
    return statistics.dual_pair, index, m
