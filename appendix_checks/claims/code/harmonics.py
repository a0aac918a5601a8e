"""Code check: spherical harmonics and weight multiplicities, against the classical formulas."""

from collections.abc import Iterator
from itertools import product

import sympy

from appendix_checks import mutants
from appendix_checks.claims.code.comparison import make_code_check
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome, check_condition
from reptheory.algebra.harmonics import polynomial


def check_harmonics_and_weights(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the harmonics of a power of z with Gegenbauer polynomials, and multiplicities with those of SU(3)."""
    x, z = sympy.symbols("x z")
    for variables, degree in (("x,y,z", 5), ("u,x,y,z", 4)):
        names = variables.split(",")
        on_sphere = dict.fromkeys(sympy.symbols(names), sympy.S.Zero) | {x: sympy.sqrt(1 - z**2), z: z}
        parts = implementation.harmonics(polynomial(z**degree, variables))
        zonal = {k: sympy.Poly(part.expression().xreplace(on_sphere), z) for k, part in parts.items()}
        order = sympy.Rational(len(names) - 2, 2)
        is_correct = sum(zonal.values()) == z**degree and all(
            part.monic() == sympy.Poly(sympy.gegenbauer(k, order, z), z).monic() for k, part in zonal.items()
        )
        case = f"z^{degree} in {variables}"
        yield check_condition(is_correct, f"the parts of {case} differ", case)
    for k in range(4):
        weights = (weight for weight in product(range(-k, k + 1), repeat=3) if sum(weight) == 0)
        expected_multiplicities = {weight: k + 1 - max(map(abs, weight)) for weight in weights}
        case = f"the weights of component {k} on 3 modes"
        yield check_condition(
            implementation.weight_multiplicities(k, modes=3) == expected_multiplicities, f"{case} differ", case
        )


CLAIM = make_code_check(
    "Spherical harmonics and weight diagrams",
    "A polynomial's harmonics are its parts under the orthogonal group, and weight_multiplicities counts weights.",
    check_harmonics_and_weights,
    method="On the sphere, the parts of a power of $z$ add up to it, and are multiples of Gegenbauer polynomials. For"
    " three modes, the multiplicity is 1 on the outer hexagon, and rises by 1 on each one further in.",
    mutants=[
        mutants.replace_fields("a polynomial is its own highest harmonic", harmonics=lambda p: {p.degree: p}),
        mutants.wrap_result(
            "every multiplicity is 1", "weight_multiplicities", lambda x, k, modes: dict.fromkeys(x, 1)
        ),
    ],
)
