"""Code check: the second moment, from text input to its value, against Weingarten integration."""

from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome, check_condition
from appendix_checks.reference import weingarten
from reptheory.algebra.operators import density, operator
from reptheory.model.fock_matrix import FockMatrix
from reptheory.parsing.exact_numbers import parse_exact_number
from reptheory.rendering.document import parse_tex
from reptheory.results.moments import Moments

type CostText = tuple[str, str, str]
"""The text of a state, an observable and a postselection condition."""
PROBLEMS: list[CostText] = [
    ("1,0", "n0", "fock"),
    ("1,1", "|1,1><1,1|", "fock"),
    ("2,0,0", "parity(1)", "unbunched"),
    ("|2,0> + i|1,1>", "adag0*a1 + adag1*a0 + |2,0><1,1| + |1,1><2,0|", "fock"),
    ("1,1,0", "n0 - click(1)", "[2]<2"),
    ("1,0,1,0", "n0", "dual_rail"),
    ("1,0,1,0", "X0*Z1", "dual_rail"),
    ("1,1,1", "1", "unbunched"),
]


def build_cost_matrices(cost: CostText) -> tuple[FockMatrix, FockMatrix]:
    """Return the matrices of rho and of K O K, where K projects on the accepted outcomes."""
    state, observable, rule = cost
    rho = density(state)
    postselected = operator(observable, modes=rho.sector.modes, photons=rho.sector.photons).postselected(rule)
    return rho.to_fock_matrix(), postselected.to_fock_matrix()


def check_second_moments(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Expand f^2 in the entries of U, and integrate each monomial."""
    for state, observable, rule in PROBLEMS:
        expected = weingarten.compute_second_moment(*build_cost_matrices((state, observable, rule)))
        actual = implementation.moments(state, observable, postselect=rule).second_moment
        location = f"for the state {state}, the observable {observable} and the postselection {rule}"
        yield check_condition(
            parse_exact_number(actual) == expected,
            f"{location}, it gives {actual} in place of {expected}",
            f"{state}; {observable}; {rule}",
        )


def _drop_squared_mean(result: Moments, *problem: str, **options: str) -> SimpleNamespace:
    return SimpleNamespace(second_moment=result.variance)


def _drop_postselection(implementation: Implementation) -> Implementation:
    return replace(
        implementation, moments=lambda state, observable, postselect: implementation.moments(state, observable)
    )


CLAIM = Claim(
    title="The library's second moments",
    statement=parse_tex(r"\mathrm{E}\, f^2 = \int f(U)^2\, dU"),
    kind="code check",
    method="The cost is written out with permanents, and each monomial of its square is integrated with the Weingarten"
    " function. The problems include bunched and superposed states, off-diagonal observables and postselection.",
    assumed_results="Weingarten's formula.",
    check=check_second_moments,
    mutants=[
        mutants.wrap_result("the term $k = 0$ is missing", "moments", _drop_squared_mean),
        mutants.Mutant("the postselection is ignored", _drop_postselection),
    ],
)
