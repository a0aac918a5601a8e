"""Theorem: the gradient of the Bhattacharyya loss equals that of the linear cost of O_eff."""

from collections.abc import Iterator
from itertools import count, product

import sympy

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import PROVED, REFUTED, CheckOutcome
from reptheory.rendering.document import parse_tex


def check_loss_gradient(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Differentiate the loss along one outcome's term of B. The derivative is additive, so the terms add up."""
    # With u and v for the square roots of the mixed p_x and q_x, everything is rational.
    u, v, s, du, ds, other_terms, mixing, uniform, theta = sympy.symbols("u v s du ds rest lambda uniform theta")
    perturbed_u, perturbed_s = u + theta * du, s + theta * ds
    a = perturbed_s * (perturbed_u**2 - mixing * uniform) / (1 - mixing)
    expected = sympy.diff(1 - (perturbed_u * v + other_terms) ** 2, theta)
    point = {"p": a / perturbed_s, "ratio": v / u, "overlap": u * v + other_terms, "accepted": s, "mixing": mixing}
    claimed = implementation.effective_term(sympy.diff(a, theta), ds, **point)
    difference = sympy.cancel((expected - claimed).subs(theta, 0))
    if difference == 0:
        yield CheckOutcome(PROVED)
        return
    variables = [u, v, s, du, ds, other_terms, mixing, uniform]
    grids = (
        product([sympy.Rational(1, d) for d in range(2, max_denominator)], repeat=len(variables))
        for max_denominator in count(3)
    )
    values = next(
        x for grid in grids for x in (dict(zip(variables, x, strict=True)) for x in grid) if difference.subs(x) != 0
    )
    sides = [side.subs(values | {theta: 0}) for side in (claimed, expected)]
    location = f"p_x = {point['p'].subs(values | {theta: 0})}, s = {values[s]}, lambda = {values[mixing]}"
    yield CheckOutcome(REFUTED, f"at {location}, one outcome's term is {sides[0]} in place of {sides[1]}")


def _drop_mixing_factor(term: sympy.Expr, outcome: sympy.Expr, success: sympy.Expr, **point: sympy.Expr) -> sympy.Expr:
    return term / (1 - point["mixing"])


def _drop_success_term(term: sympy.Expr, outcome: sympy.Expr, success: sympy.Expr, **point: sympy.Expr) -> sympy.Expr:
    return term * outcome / (outcome - point["p"] * success)


CLAIM = Claim(
    title="The effective observable",
    statement=parse_tex(
        r"\partial (1 - B^2) = \mathrm{Tr}[\partial \rho\, O_\mathrm{eff}], \quad"
        r" O_\mathrm{eff} = \sum_x \kappa_x (O_x - p_x O_\mathrm{succ}) / s"
    ),
    scope="all m, n and postselection conditions, away from zero probabilities",
    method=r"Here $O_x$ projects on an accepted outcome $x$, and $O_\mathrm{succ}$ on all of them, with the"
    r" probabilities $a_x$ and $s$."
    r" The loss compares $p_x = a_x/s$ with a target $q_x$, each mixed with a fraction $\lambda$ of the"
    r" uniform distribution, through $B = \sum_x \sqrt{p_x q_x}$."
    r" And $\kappa_x = -(1-\lambda) B \sqrt{q_x/p_x}$, with $p$ and $q$ mixed in $B$ and under the root; the"
    r" paper gives the case $\lambda = 0$. The loss is differentiated symbolically along one outcome's term of $B$, and"
    " the difference cancels as a rational function.",
    assumed_results="the chain rule.",
    check=check_loss_gradient,
    mutants=[
        mutants.wrap_result(r"the factor $1 - \lambda$ is missing", "effective_term", _drop_mixing_factor),
        mutants.wrap_result(r"the term in $O_\mathrm{succ}$ is missing", "effective_term", _drop_success_term),
    ],
)
