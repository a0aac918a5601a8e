import json
import math
import random
from itertools import permutations

import haarpy
import numpy as np
import pytest
import sympy
from sympy.combinatorics import Permutation

import reptheory as rt
from reptheory.engines.integrals import group_integrals
from tests.helpers.group_samples import sample_matrices

m, n = sympy.symbols("m n")
OTHER_GROUPS = ["orthogonal", "symplectic", "coe", "cse"]


def compute_integral(text, group, modes="m"):
    return rt.integrate(text, modes=modes, group=group).value


def format_monomial(plain, conjugated):
    return "{} * conj({})".format(*("*".join(f"U[{i},{j}]" for i, j in side) for side in (plain, conjugated)))


def draw_monomial(rng, group, degree, size):
    """Return the entries and conjugated entries of a random monomial that no diagonal symmetry of `group` cancels."""
    indices = [rng.randrange(size) for _ in range(2 * degree)]
    if group in ("coe", "cse"):
        sides = [indices, rng.sample(indices, len(indices))]
        return [[(i, j ^ (group == "cse")) for i, j in zip(x[::2], x[1::2], strict=True)] for x in sides]
    rows, columns = indices[:degree], indices[degree:]
    if group == "unitary":
        return [list(zip(rows, x, strict=True)) for x in (columns, rng.sample(columns, degree))]
    flip = int(group == "symplectic")
    rows, columns = (rng.sample(x + [i ^ flip for i in x], 2 * degree) for x in (rows, columns))
    entries = list(zip(rows, columns, strict=True))
    return entries[:1], [(i ^ flip, j ^ flip) for i, j in entries[1:]]


def integrate_with_haarpy(group, plain, conjugated, modes):
    if group == "unitary":
        return haarpy.haar_integral_unitary(*(tuple(zip(*x, strict=True)) for x in (plain, conjugated)), modes)
    if group == "orthogonal":
        return haarpy.haar_integral_orthogonal(tuple(zip(*plain, *conjugated, strict=True)), modes, "gorin")
    if group == "coe":
        return haarpy.haar_integral_circular_orthogonal((sum(plain, ()), sum(conjugated, ())), modes)
    half = modes // 2

    def convert_indices(indices):
        return tuple(i // 2 + i % 2 * half for i in indices)

    if group == "cse":
        sides = tuple(convert_indices(sum(x, ())) for x in (plain, conjugated))
        return haarpy.haar_integral_circular_symplectic(sides, half)
    axes = zip(*plain, *((i ^ 1, j ^ 1) for i, j in conjugated), strict=True)
    return (-1) ** sum(sum(conjugated, ())) * haarpy.haar_integral_symplectic(tuple(map(convert_indices, axes)), half)


@pytest.mark.parametrize(
    ("text", "group", "expected"),
    [
        ("U[0,0]^10", "orthogonal", 945 / (m * (m + 2) * (m + 4) * (m + 6) * (m + 8))),
        ("U[0,0]^2*U[1,1]^2", "orthogonal", (m + 1) / (m * (m - 1) * (m + 2))),
        ("abs(U[0,0])^8", "symplectic", 24 / (m * (m + 1) * (m + 2) * (m + 3))),
        ("abs(U[0,1])^8", "coe", 24 / (m * (m + 1) * (m + 2) * (m + 7))),
        ("abs(U[0,0])^2 + abs(U[0,1])^2", "cse", 1 / (m - 1)),
    ],
)
def test_reference_values(text, group, expected):
    assert sympy.cancel(compute_integral(text, group) - expected) == 0


@pytest.mark.parametrize("group", ["unitary", *OTHER_GROUPS])
def test_random_monomials_agree_with_haarpy(group):
    rng, nonzero_count = random.Random(1), 0
    for degree in (1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3):
        plain, conjugated = draw_monomial(rng, group, degree, 4)
        text, modes = format_monomial(plain, conjugated), rng.choice((6, 8))
        expected = integrate_with_haarpy(group, plain, conjugated, modes)
        assert compute_integral(text, group, modes) == compute_integral(text, group).subs(m, modes) == expected, text
        nonzero_count += expected != 0
    assert nonzero_count >= 4


@pytest.mark.parametrize("group", OTHER_GROUPS)
@pytest.mark.parametrize("modes", [2, 4])
def test_small_sizes_agree_with_sampling(group, modes):
    rng, matrices = random.Random(2), sample_matrices(group, modes, 20_000)
    monomials = [draw_monomial(rng, group, degree, modes) for degree in (2, 2, 3, 3, 3, 4, 4, 5)]
    for plain, conjugated in [*monomials, ([(0, 0), (1, 1)] * 2,) * 2]:
        samples = math.prod(matrices[:, i, j] for i, j in plain) * np.conj(
            math.prod(matrices[:, i, j] for i, j in conjugated)
        )
        exact = float(compute_integral(format_monomial(plain, conjugated), group, modes))
        assert abs(samples.mean() - exact) <= 4.5 * samples.std() / math.sqrt(len(samples)) + 1e-12


@pytest.mark.parametrize("group", OTHER_GROUPS)
def test_coset_counting_agrees_with_tables(group, monkeypatch):
    rng = random.Random(3)
    texts = [format_monomial(*draw_monomial(rng, group, degree, 4)) for degree in (4, 5, 6, 7)]
    texts += ["abs(perm(U[0:3, 0:3]))^2", "abs(det(U[[0,2], [0,2]]))^6", "abs(U[0,0] U[2,2] U[0,2])^4"]
    values = []
    for threshold in (0, 10**9):
        monkeypatch.setattr(group_integrals, "_TABLE_SETUP_STATES", threshold)
        values.append([compute_integral(text, group) for text in texts])
    assert values[0] == values[1]
    assert all(values[0][-3:])


@pytest.mark.parametrize("group", OTHER_GROUPS)
def test_rows_are_unit_vectors_and_determinants_are_phases(group):
    row_norm = "Sum(abs(U[0,j])^2, (j, 0, 3))"
    assert compute_integral(f"{row_norm}^4 abs(U[2,2])^4", group, 4) == compute_integral("abs(U[2,2])^4", group, 4) != 0
    assert compute_integral("abs(det(U))^2", group, 4) == compute_integral("abs(det(U))^50", group, 2) == 1
    assert compute_integral("det(U)", group, 4) == (group == "symplectic")


def test_disconnected_monomial_of_high_degree_tends_to_gaussian_moments():
    result = rt.integrate("Product(U[j,j]^4, (j, 0, 5)) * U[0,0]^2 * U[1,1]^2", group="orthogonal", terms=1)
    assert result.expansion.removeO() == 15**2 * 3**4 / m**14


def test_high_degree_agrees_with_rotation_angle():
    assert compute_integral("U[0,0]^30 U[1,1]^50", "orthogonal", 2) == sympy.binomial(80, 40) / sympy.Integer(2) ** 80


@pytest.mark.parametrize("cycle_type", [(1,), (2,), (1, 1), (3,), (2, 1), (1, 1, 1)])
def test_weingarten_functions_agree_with_haarpy(cycle_type):
    permutation = haarpy.coset_type_representative(cycle_type)
    sign = permutation.signature()
    for group, expected in {
        "unitary": haarpy.weingarten_unitary(cycle_type, 8),
        "orthogonal": haarpy.weingarten_orthogonal(cycle_type, 8),
        "symplectic": sign * haarpy.weingarten_symplectic(permutation, 4),
        "coe": haarpy.weingarten_circular_orthogonal(cycle_type, 8),
        "cse": sign * haarpy.weingarten_circular_symplectic(permutation, 4),
    }.items():
        assert rt.weingarten(cycle_type, modes=8, group=group) == expected, group
        assert rt.weingarten(cycle_type, group=group).subs(m, 8) == expected, group


def test_weingarten_formula_holds_below_the_degree():
    """At m = 1 the COE and U(1) are phases, so the function sums to 1 over its permutations."""
    types = [haarpy.coset_type(Permutation(x)) for x in permutations(range(4))]
    assert sum(rt.weingarten(x, modes=1, group="coe") for x in types) == 1
    assert sum(rt.weingarten(x, modes=1) * count for x, count in [([1, 1, 1], 1), ([2, 1], 3), ([3], 2)]) * 6 == 1
    assert (
        rt.weingarten([1, 1], modes=1, group="orthogonal") + 2 * rt.weingarten([2], modes=1, group="orthogonal")
    ) * 3 == 1


@pytest.mark.parametrize(("modes", "size"), [("m", m), ("2n", n)])
def test_expansion_agrees_with_sympy(modes, size):
    result = rt.integrate("abs(a U[0,0] + U[2,2])^4", group="cse", modes=modes, parameters="a", terms=4)
    assert sympy.expand(result.expansion.removeO() - result.value.series(size, sympy.oo, 6).removeO()) == 0
    assert result.expansion.getO().expr == size**-6


def test_expansion_is_exact_or_absent():
    assert rt.integrate("(m + 2) abs(U[0,0])^2").expansion == 1 + 2 / m
    assert rt.integrate("abs(U[0,0])^2", modes=3).expansion is None


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("U[0,0]", {"group": "symplectic", "modes": 3}, "even number of rows"),
        ("U[0,0]", {"group": "cse", "modes": "2n+1"}, "even number of rows"),
        ("U[0,0]", {"group": "special"}, "must be one of unitary, orthogonal"),
        ("U[0,0]", {"group": None}, "must be one of"),
        ("U[0,0]", {"terms": 0}, "positive integer"),
        ("U[0,0]", {"terms": 2, "modes": 3}, "omit `terms`"),
        ("U[0,0]^402", {"group": "orthogonal"}, "limit"),
        ("Product(abs(U[j,j])^2, (j, 0, 20))", {"group": "coe"}, "limit"),
        ("abs(perm(U[0:12, 0:12]))^2", {"group": "symplectic"}, "limit"),
    ],
)
def test_rejects_invalid_options(text, options, message):
    with pytest.raises(rt.InputError, match=message):
        rt.integrate(text, **options)


@pytest.mark.parametrize("cycle_type", [[0], [1.5], "21", 3, [True], [21]])
def test_weingarten_rejects_invalid_cycle_types(cycle_type):
    with pytest.raises(rt.InputError, match=r"positive integers|limit"):
        rt.weingarten(cycle_type, group="orthogonal")


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("integrate(U[0,0]^4, group=orthogonal) == 3/(m(m+2))", "proved"),
        ("integrate(U[0,0]^4, 3, group=orthogonal) == 1/6", "refuted"),
        ("integrate(U[0,0] U[1,1], group=symplectic) == 1/(m+1)", "refuted"),
        ("integrate(U[0,0] U[1,1], group=symplectic) == (-1)^m/m", "inconclusive"),
        ("integrate(abs(U[0,2])^2, 2n, group=cse) == 1/(2n-1)", "proved"),
        ("Sum(integrate(abs(U[0,j])^2, 4, group=cse), (j, 0, 3)) == 1", "proved"),
        ("integrate(abs(U[i,j])^2, group=cse) == 1/(m-1)", "refuted"),
        ("integrate(abs(U[i,j])^2, group=coe) == (1 + delta(i,j))/(m+1)", "proved"),
        ("integrate(U[i,j] U[p,q], group=orthogonal) == delta(i,p) delta(j,q)/m", "proved"),
        ("integrate(abs(U[0,0])^(2n), group=symplectic) == 1/binomial(m+n-1, n)", "proved"),
        ("integrate(abs(U[0,0])^(2n), group=orthogonal) == 1/binomial(m+n-1, n)", "refuted"),
    ],
)
def test_groups_in_statements(statement, status):
    [step] = rt.certify(statement)
    assert step.status == status


def test_command_reports_group_scope_and_expansion(run_cli):
    data = json.loads(run_cli("integrate", "abs(U[2,2])^2", "--group", "cse", "--terms", 2, "--format", "json").stdout)
    assert [data[key] for key in ("group", "value", "holds_for")] == ["cse", "1/(m - 1)", "m >= 4, m even"]
    assert data["expansion"] == "m**(-2) + 1/m + O(m**(-3), (m, oo))"
    assert run_cli("integrate", "U[0,0]", "--group", "symplectic", "--modes", 3).exit_code == 2
