"""Code check: the spectral interval that the bounds on f/s use, against the observable's eigenvalues."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from appendix_checks import mutants
from appendix_checks.claims.code.comparison import MomentsRequest, format_request, make_code_check
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome, check_condition
from appendix_checks.reference.fock_space import (
    DUAL_RAIL,
    UNBUNCHED,
    ReferenceOperator,
    ReferenceRule,
    iter_patterns,
    make_click,
    make_hopping,
    make_matrix,
    make_number,
    make_parity,
    make_pauli,
)
from reptheory.engines.spectral_bounds import SpectralInterval
from reptheory.exact.sympy_conversion import to_plain_sympy

_MODES, _TOLERANCE = 4, 1e-9
_RULES = [ReferenceRule(), UNBUNCHED, DUAL_RAIL, ReferenceRule("[0,2]<=1", 3, lambda s: s[0] + s[2] <= 1)]
_OBSERVABLES = [
    make_pauli("X", 0),
    make_pauli("Y", 0) * make_pauli("Z", 1) + -1 * make_number(0),
    make_hopping(0, 1, 2) + -3 * make_click(0),
    make_hopping(1, 2) * make_parity(0),
    -1 * make_number(0) ** 2 * make_number(3) + make_parity(1),
]
_MATRIX = make_matrix(lambda i, j: (i * j) % 3 - 2 * (i == j), modes=_MODES, photons=2)


def _list_cases() -> Iterator[tuple[MomentsRequest, ReferenceOperator, ReferenceRule, list[int]]]:
    """Yield each request with its observable, its postselection condition, and the accepted photon numbers."""
    for observable, rule in product([*_OBSERVABLES, _MATRIX], _RULES):
        photons = 2 if rule.block_size or observable is _MATRIX else 3
        request: dict[str, str | int] = {
            "photons": photons,
            "modes": _MODES,
            "observable": observable.text,
            "postselect": rule.text,
        }
        yield request, observable, rule, [photons]
        if observable is not _MATRIX:
            yield (
                request | {"transmittance": "1/2"},
                observable,
                rule,
                [*range(photons if rule.block_size else 0, photons + 1)],
            )
    # Above 24 photons, the library bounds each factor of a term and lists no patterns.
    for observable in (
        make_hopping(0, 1),
        -1 * make_number(0) ** 2 + make_parity(1),
        make_hopping(0, 1, 2) + make_click(0),
    ):
        yield {"state": "15,15", "observable": observable.text}, observable, ReferenceRule(), [30]


def _compute_eigenvalues(
    observable: ReferenceOperator, rule: ReferenceRule, modes: int, photon_numbers: list[int]
) -> list[float]:
    """Return the eigenvalues of `observable` on the outcomes with these `photon_numbers` that `rule` accepts."""
    accepted = (s for count in photon_numbers for s in iter_patterns(modes, count) if rule.accepts(s))
    index = {s: position for position, s in enumerate(accepted)}
    entries = np.zeros((len(index), len(index)), complex)
    for source, column in index.items():
        for target, element in observable.apply(source):
            if target in index:
                entries[index[target], column] += complex(to_plain_sympy(element))
    return [float(value) for value in np.linalg.eigvalsh(entries)]


def check_ranges(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Require each range to contain the least and the largest eigenvalue."""
    for request, observable, rule, photon_numbers in _list_cases():
        result = implementation.moments(**request)
        eigenvalues = _compute_eigenvalues(observable, rule, int(result.problem.modes), photon_numbers)
        low, high, case = min(eigenvalues), max(eigenvalues), format_request(request)
        bounds = implementation.spectral_range(result.problem, result.engine.acceptance)
        contains = (
            bounds is not None and float(bounds.low) - _TOLERANCE <= low <= high <= float(bounds.high) + _TOLERANCE
        )
        yield check_condition(
            contains, f"for {case}, the eigenvalues run from {low:.6g} to {high:.6g}, outside {bounds}", case
        )


CLAIM = make_code_check(
    "The spectral bounds",
    "The range that the bounds on $f/s$ assume contains every eigenvalue of the observable on the accepted outcomes.",
    check_ranges,
    method="The matrix on the accepted outcomes is built ket by ket, and diagonalised in floating point, to"
    " nine decimals.",
    mutants=[
        mutants.wrap_result(
            "the range is halved", "spectral_range", lambda x, *arguments: SpectralInterval(x.low / 2, x.high / 2)
        ),
    ],
)
