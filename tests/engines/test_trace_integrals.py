"""Integrals of traces against known values, entrywise integration and sampling."""

import json
import math
import pickle
import random
from functools import reduce

import numpy as np
import pytest
import sympy

import reptheory as rt
from appendix_checks.claims.code.trace_integrals import to_object_array
from appendix_checks.reference.classical_groups import integrate_over_group
from tests.helpers.group_samples import sample_matrices

m, a, b = sympy.symbols("m a b")
GROUPS = ["unitary", "orthogonal", "symplectic", "coe", "cse"]
CONSTANT_FACTORS = ["A", "B", "A^T", "B†", "Id", "ketbra(0,0)"]


def build_matrices(modes, *, is_complex=False):
    rng = np.random.default_rng(modes)
    matrices = {name: rng.choice([-3, -2, 1, 2, 4], (modes, modes)) for name in "AB"}
    if is_complex:
        matrices = {name: x + 1j * rng.integers(-2, 3, (modes, modes)) for name, x in matrices.items()}
    return matrices | {"J": np.kron(np.eye(max(modes // 2, 1), dtype=int), [[0, 1], [-1, 0]])}


def build_factors(u, conjugate, matrices):
    identity = np.eye(u.shape[-1], dtype=int)
    constants = [matrices["A"], matrices["B"], matrices["A"].T, matrices["B"].conj().T, identity]
    constants = [x.astype(u.dtype) for x in (*constants, np.outer(identity[0], identity[0]))]
    factors = {"U": u, "U^T": u.mT, "conj(U)": conjugate, "U†": conjugate.mT}
    return factors | dict(zip(CONSTANT_FACTORS, constants, strict=True))


def draw_words(rng, pair_count):
    """Return random words with `pair_count` factors of U or its transpose, and as many conjugated ones."""
    letters = [rng.choice(x) for x in (["U", "U^T"], ["conj(U)", "U†"]) for _ in range(pair_count)]
    rng.shuffle(letters)
    words = [[]]
    for letter in letters:
        words += [[]] if words[-1] and rng.random() < 0.35 else []
        words[-1] += [letter, rng.choice(CONSTANT_FACTORS)]
    return words


def format_traces(words):
    return "*".join(f"tr({'*'.join(word)})" for word in words)


def evaluate_traces(words, factors):
    return math.prod(reduce(np.matmul, [factors[x] for x in word]).trace(axis1=-2, axis2=-1) for word in words)


def evaluate_result(result, matrices, modes):
    """Evaluate the printed terms of `result` with NumPy, on fixed test input."""
    identity = np.eye(modes)
    names = {name: np.matrix(x) for name, x in matrices.items()} | {
        "tr": lambda x: complex(np.trace(x)),
        "transpose": np.transpose,
        "conjugate": np.conjugate,
        "dagger": lambda x: x.H,
        "ketbra": lambda i, j: np.matrix(np.outer(identity[i], identity[j])),
        "Identity": lambda size: np.matrix(np.eye(size)),
        "m": modes,
    }
    return eval(result.data()["value"], {"__builtins__": {}}, names)


@pytest.mark.parametrize(
    ("text", "modes", "expected"),
    [
        ("abs(tr(U))^8", 10, 24),
        ("abs(tr(U))^8", 3, 23),
        ("abs(tr(U^2))^2", 3, 2),
        ("abs(det(1-U))^2", 3, 4),
        ("abs(det(1-U))^2", "m", m + 1),
        ("abs(tr(U))^40", "m", math.factorial(20)),
        ("abs(tr(U))^40", 2, sympy.catalan(20)),
        ("tr(U^5) tr(U^-5)", 3, 3),
        ("tr(U^3)", "m", 0),
    ],
)
def test_known_unitary_values(text, modes, expected):
    assert rt.integrate(text, modes=modes).value == expected


@pytest.mark.parametrize(
    ("text", "group", "expected", "least_modes"),
    [("abs(tr(U))^8", "unitary", 24, 4), ("tr(U)^6", "orthogonal", 15, 3), ("tr(U)^6", "symplectic", 15, 6)],
)
def test_scope_starts_where_the_formula_does(text, group, expected, least_modes):
    result = rt.integrate(text, group=group)
    assert (result.value, result.least_modes) == (expected, least_modes)
    assert rt.integrate(text, group=group, modes=least_modes).value == expected
    assert rt.integrate(text, group=group, modes=least_modes - 1 - (group == "symplectic")).value != expected


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    ("group", "modes", "pair_count"),
    [
        *[(group, modes, 2) for group in GROUPS[:2] for modes in (1, 3)],
        *[(group, 2, 3) for group in GROUPS[:3]],
        *[("symplectic", 4, 2), ("coe", 1, 2), ("coe", 2, 2), ("cse", 2, 2), ("cse", 4, 1)],
    ],
)
def test_random_traces_equal_entrywise_integrals(group, modes, pair_count):
    rng, matrices, nonzero_count = random.Random(f"{group}{modes}"), build_matrices(modes), 0
    for _ in range(5):
        words = draw_words(rng, pair_count)

        def build_polynomial(u, v, words=words):
            return evaluate_traces(words, build_factors(to_object_array(u), to_object_array(v), matrices))

        expected = float(integrate_over_group(build_polynomial, group, modes))
        nonzero_count += expected != 0
        for size in (modes, "m"):
            result = rt.integrate(format_traces(words), modes=size, group=group, matrices="A,B")
            if modes >= result.least_modes:
                assert evaluate_result(result, matrices, modes) == pytest.approx(expected, abs=1e-8), words
    assert nonzero_count


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("group", GROUPS)
def test_random_matrix_means_agree_with_sampling(group):
    rng, matrices, count = random.Random(group), build_matrices(4, is_complex=True), 6000
    u = sample_matrices(group, 4, count)
    factors = build_factors(u, u.conj(), matrices)
    for pair_count in (1, 1, 2, 2):
        word, *traces = draw_words(rng, pair_count)
        samples = reduce(np.matmul, [factors[x] for x in word]) * np.reshape(
            evaluate_traces(traces, factors), (-1, 1, 1)
        )
        text = "*".join([*word, format_traces(traces) or "1"])
        value = evaluate_result(rt.integrate(text, group=group, matrices="A,B"), matrices, 4)
        assert np.all(abs(samples.mean(0) - value) <= 5 * samples.std(0) / count**0.5 + 1e-9), text


@pytest.mark.parametrize("group", GROUPS[:3])
@pytest.mark.parametrize("modes", [2, 4])
def test_determinant_formula_equals_expansion_in_traces(group, modes):
    text = "det(1 {0} U) * conj(det(1 {0} U))" + " * det(1 {0} U)" * (modes == 2)  # -U has the distribution of U
    expected = rt.integrate(text.format("+"), group=group, modes=modes).value
    assert rt.integrate(text.format("-"), group=group).value.subs(m, modes) == expected


def test_high_power_reduces_to_a_moment_of_one_entry():
    result = rt.integrate("tr((U A U† B)^6)", matrices="A,B")
    assert len(result.coefficients) == 11**2 and result.least_modes == 6
    total = sum(value.subs(m, 9) for value in result.coefficients.values())  # all traces of |0><0| are 1
    assert total == 1 / sympy.binomial(9 + 5, 6)


def test_purity_moments_are_those_of_lubkin():
    reduced = "ptr(U*ketbra(0,0)*dagger(U), a, b)"
    assert rt.integrate(f"tr({reduced}^2)", parameters="a,b").value == (a + b) / (a * b + 1)
    cubic = (a**2 + 3 * a * b + b**2 + 1) / ((a * b + 1) * (a * b + 2))
    assert sympy.cancel(rt.integrate(f"tr({reduced}^3)", parameters="a,b").value - cubic) == 0
    real_purity = rt.integrate(f"tr({reduced}^2)", parameters="a,b", group="orthogonal").value
    assert real_purity == (a + b + 1) / (a * b + 2)
    assert rt.integrate("ptr(U A U†, 2, 3)", matrices="A").data()["value"] == "tr(A)*Identity(2)/2"


def test_polynomial_in_the_trace_has_gaussian_means():
    result = rt.integrate("abs(tr(U) + 1)^4", modes=3)
    entrywise = rt.integrate("abs(U[0,0] + U[1,1] + U[2,2] + 1)^4", modes=3)
    assert result.data() | {"integrand": ""} == entrywise.data() | {"integrand": ""}


def test_output_formats(run_cli):
    arguments = ("integrate", "tr(U*A*dagger(U)*B)", "--matrices", "A,B", "--format")
    data = json.loads(run_cli(*arguments, "json").output)
    assert data["value"] == "tr(A)*tr(B)/m" and data["terms"] == [{"product": "tr(A)*tr(B)", "coefficient": "1/m"}]
    assert r"\frac{1}{m} \operatorname{tr}(A) \operatorname{tr}(B)" in run_cli(*arguments, "latex").output
    assert "tr(A)*tr(B)/m" in run_cli(*arguments, "csv").output
    result = rt.integrate("U A U† B", matrices=["A", "B"])
    assert pickle.loads(pickle.dumps(result)).value == result.value


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("ptr(U, 2, 3) * A", {}, "2 and 6 rows cannot be multiplied"),
        ("ptr(U, 2, 3) + U", {}, "cannot be added"),
        ("ptr(U, 2, 3)", {"modes": 5}, "6 rows"),
        ("tr(ptr(U, 2, 3)) tr(ptr(U, 3, 2))", {}, "one split"),
        ("ptr(U, 1/2, 4)", {}, "positive integer"),
        ("ptr(U A U† B, 2, 2)", {}, "partial traces of constant matrices"),
        ("tr((U A U† B)^13)", {}, "limit is 12"),
        ("abs(tr(U))^82", {}, "limit is 40"),
        ("tr(U^1000)", {}, "limit"),
        ("tr(U C)", {}, "`matrices`|needs"),
        ("tr(2)", {}, "is a scalar"),
        ("abs(U)^2", {}, "abs needs a scalar"),
        ("tr(U A^-1)", {}, "must be a polynomial"),
        ("det(I - U)", {}, "Id or i"),
        ("U^* A U", {}, "could be the adjoint"),
        ("det(A + U)", {}, "needs a number"),
        ("perm(U[0:2, 0:2]) tr(A)", {}, "cannot be combined"),
        ("A[0,3] tr(U)", {"modes": 3}, "index '3'"),
        ("tr(U A U†)", {"terms": 2}, "`terms`"),
        ("tr(U)", {"matrices": "U"}, "already has a meaning"),
        ("ptr(U, 3, 3)", {"group": "symplectic"}, "even number"),
    ],
)
def test_rejects_invalid_integrands(text, options, message):
    with pytest.raises(rt.InputError, match=message):
        rt.integrate(text, **{"matrices": "A,B"} | options)
