"""Canonicalization preserves the values of a formula."""

import random
from itertools import product

import pytest

from reptheory.exact.hypergeometric_sums import substitute_symbols
from reptheory.proofs.canonicalization import canonicalize_formula
from reptheory.proofs.step_budget import StepBudget
from tests.helpers.statement_evaluation import parse_sides


def generate_formula(rng, names, depth):
    def generate_linear_form():
        return f"({rng.randint(-2, 2)}*{rng.choice(names)} + {rng.choice(names)} + {rng.randint(-2, 2)})"

    factors = [
        f"binomial({generate_linear_form()}, {generate_linear_form()})",
        f"({rng.choice(['-1', '-4', '6', '-2/3'])})**{generate_linear_form()}",
        f"({generate_linear_form()} + 1/factorial({generate_linear_form()}))**2",
        f"1/(2*{generate_linear_form()} + 1)",
    ]
    selected = rng.sample(factors, 2)
    if depth:
        index = rng.choice("jk")
        selected.append(f"Sum({generate_formula(rng, [*names, index], depth - 1)}, ({index}, 0, {rng.choice(names)}))")
    return "*".join(selected)


@pytest.mark.parametrize("seed", range(25))
def test_canonical_form_has_same_values(seed):
    rng = random.Random(seed)
    value = parse_sides(f"{generate_formula(rng, ['m', 'n'], rng.randint(1, 2))} == 0")[0]
    canonical = canonicalize_formula(value, frozenset("mn"), StepBudget())
    for m, n in product((-1, 0, 3), (-2, 1, 2)):
        assert substitute_symbols(canonical, {"m": m, "n": n}) == substitute_symbols(value, {"m": m, "n": n})
