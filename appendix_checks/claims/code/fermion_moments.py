"""Code check: the Haar moments of fermions, from text input to their values, against integrals of determinants."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import sympy
from flint import fmpq

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome, check_condition
from appendix_checks.reference.determinants import DeterminantCost, OccupiedModes, OperatorTerm
from reptheory.rendering.document import parse_tex

_QUANTITIES = ("mean", "variance", "gradient_variance")
_NUMBER_OPERATOR = OperatorTerm(1, (0,), (0,))
_HOPPING_TERMS = [OperatorTerm(1, (0,), (2,)), OperatorTerm(1, (2,), (0,))]


class _FermionCase(NamedTuple):
    """A problem as the library's options, and as the reference's input. Formulas are evaluated at its sizes."""

    request: dict[str, Any]
    modes: int
    amplitudes: dict[OccupiedModes, int]
    terms: list[OperatorTerm]
    accepts: Callable[[OccupiedModes], bool] = lambda outcome: True


_CASES = [
    _FermionCase(
        {"state": "|1,1,0,0> + |1,0,0,1> + |0,1,1,0> + 2|0,0,1,1>", "observable": "n0*n1"},
        4,
        {(0, 1): 1, (0, 3): 1, (1, 2): 1, (2, 3): 2},
        [OperatorTerm(1, (0, 1), (1, 0))],
    ),
    _FermionCase(
        {"state": "|1,1,0,0> + 2|0,0,1,1>", "observable": "adag0*a2 - a0*adag2 + |1,1,0><0,1,1| + |0,1,1><1,1,0|"},
        4,
        {(0, 1): 1, (2, 3): 2},
        [*_HOPPING_TERMS, OperatorTerm(1, (0, 1), (2, 1)), OperatorTerm(1, (1, 2), (1, 0))],
    ),
    _FermionCase(
        {"photons": "n", "observable": "Z0", "postselect": "dual_rail"},
        4,
        {(0, 1): 1},
        [_NUMBER_OPERATOR, OperatorTerm(-1, (1,), (1,))],
        lambda outcome: outcome[0] < 2 <= outcome[1],
    ),
    _FermionCase(
        {"photons": "n", "modes": "m", "observable": "adag0*a2 + adag2*a0", "postselect": "[1]==1"},
        3,
        {(0, 1): 1},
        _HOPPING_TERMS,
        lambda outcome: 1 in outcome,
    ),
    _FermionCase(
        {"state": "1,1,0", "modes": "m", "observable": "n0 + n1*n2", "transmittance": "1/2"},
        3,
        {(0, 1): 1},
        [OperatorTerm(fmpq(1, 2), (0,), (0,)), OperatorTerm(fmpq(1, 4), (1, 2), (2, 1))],
    ),
]


@cache
def _build_reference(case_index: int) -> DeterminantCost:
    case = _CASES[case_index]
    return DeterminantCost(case.modes, case.amplitudes, case.terms, case.accepts)


def check_fermion_moments(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Expand each cost in minors of U, and integrate each monomial of its square."""
    for index, case in enumerate(_CASES):
        result = implementation.moments(**case.request, statistics="fermion")
        label = ", ".join(f"{name} {value}" for name, value in case.request.items())
        for name in _QUANTITIES:
            actual = getattr(result, name).subs({"m": case.modes, "n": len(next(iter(case.amplitudes)))})
            expected = getattr(_build_reference(index), name)
            yield check_condition(
                actual == sympy.Rational(int(expected.p), int(expected.q)),
                f"for {label}, the {name.replace('_', ' ')} is {actual} in place of {expected}",
                label,
            )


def _use_bosons(implementation: Implementation) -> Implementation:
    return replace(implementation, moments=lambda statistics, **request: implementation.moments(**request))


def _drop_exchange_sign(implementation: Implementation) -> Implementation:
    def compute_moments(observable: str, **request: Any) -> Any:
        return implementation.moments(
            observable=observable.replace("adag0*a2 - a0*adag2", "-adag0*a2 - adag2*a0"), **request
        )

    return replace(implementation, moments=compute_moments)


CLAIM = Claim(
    title="The library's moments of fermions",
    statement=parse_tex(r"\mathrm{E}\, f^2 = \int f(U)^2\, dU"),
    kind="code check",
    method="The cost is written out with determinants, and each monomial of its square is integrated with the"
    " Weingarten function. The problems include superpositions, off-diagonal observables, postselection, uniform loss,"
    " and formulas in m and n with fewer holes than particles.",
    assumed_results="Weingarten's formula.",
    check=check_fermion_moments,
    mutants=[
        mutants.Mutant("the particles are bosons", _use_bosons),
        mutants.Mutant("hopping past an occupied mode gives no sign", _drop_exchange_sign),
    ],
)
