"""Statements about operators, checked against dense matrices on small sectors."""

import itertools
import json
import random
import re
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

import reptheory as rt
from reptheory.errors import InputError
from reptheory.exact.domains import make_symbol
from reptheory.model.scope import SizeBound
from reptheory.parsing.name_grammar import SymbolTable
from reptheory.parsing.statement_grammar import parse_relation_chains
from reptheory.statements.assumptions import Assumptions
from reptheory.statements.checker import check_relation
from reptheory.statements.context import EvaluationContext
from tests.helpers.oracle import (
    build_annihilation_matrix,
    build_hopping_matrix,
    compute_casimir_eigenspaces,
    list_fock_states,
    to_array,
)
from tests.helpers.statement_evaluation import FUNCTION_TABLE

M, N, K = map(make_symbol, "mnk")
PROJECTOR_COEFFICIENT = "(-1)^(k-r)*(2k+m-1)*(k+r+m-2)!/((k-r)!*(n-k)!*(n+k+m-1)!)"


def parse_relation(text):
    [chain] = parse_relation_chains(text, SymbolTable(FUNCTION_TABLE.functions, FUNCTION_TABLE.named_values))
    return chain.sides[0], chain.relations[0], chain.sides[1]


def check_statement(text, *bounds, real=""):
    return check_relation(
        *parse_relation(text), EvaluationContext(FUNCTION_TABLE, Assumptions(bounds, frozenset(real)))
    ).verdict


@pytest.mark.parametrize(
    "text",
    [
        "L(R(X)) - R(L(X)) == H(X)",
        "casimir(X) == 2n(n+m-1) X - 2 R(L(X))",
        "casimir(P(k,X)) == c(k) P(k,X)",
        "R(L(P(k,X))) == (n-k)(n+k+m-1) P(k,X)",
        "Sum(P(k,X),(k,0,n)) == X",
        "Sum(weight(k,X),(k,0,n)) == inner(X,X)",
        "weight(k,X) <= inner(X,X)",
        "L(P(n,X)) == 0",
        "P(k,R(X)) == R(P(k,X))",
        "P(0,X) == trace(X)/D * Id",
        f"P(k,X) == Sum({PROJECTOR_COEFFICIENT} * R^(n-r)(L^(n-r)(X)), (r,0,k))",
        f"weight(k,X) == Sum({PROJECTOR_COEFFICIENT} * inner(L^(n-r)(X), L^(n-r)(X)), (r,0,k))",
        "inner(L(X),L(X)) <= n(n+m-1) inner(X,X)",
        "inner(R(X),R(Y)) == inner(X,L(R(Y)))",
        "inner(R^k(X),R^k(Y)) == inner(X,L^k(R^k(Y)))",
        "inner(I*X,Y) == -I*conj(inner(Y,X))",
        "inner(X,Y) + inner(Y,X) <= inner(X,X) + inner(Y,Y)",
        "weight(0,X) == trace(X)*conj(trace(X))/D",
        "trace(X) + conj(trace(X)) <= inner(X,X) + D",
        "inner(X,X) + 1 > 0",
        "trace(L(X)) == n*trace(X)",
        "L^n(X) == n!*trace(X)",
        "L^(n+1)(X) == 0",
        "R(Id) == (n+1)*Id",
        "trace(Id) == D",
        "H(R(X)) - R(H(X)) == 2R(X)",
        "P(k,P(q,X)) == delta(k,q)*P(k,X)",
        "Sum(c(k)*weight(k,X),(k,0,n)) == inner(X,casimir(X))",
        "Sum(Sum(P(r,X),(r,0,k)),(k,0,n)) == Sum((n-k+1)*P(k,X),(k,0,n))",
        "a0*adag0 - adag0*a0 == 1",
        "n0^2 == adag0^2*a0^2 + n0",
        r"a^\dagger_i a_{i} = n_i",
        "parity(0)*a0 == -a0*parity(0)",
        "click(0)*adag0 == adag0",
        "commutator(X0,Y0) == 2I*Z0",
        "commutator(X_i,Y_j) == 2I*delta(i,j)*Z_i",
        "commutator(a0, (x*adag0 + y*a1)^2) == 2x*(x*adag0 + y*a1)",
        "a_i*adag_j - adag_j*a_i == delta(i,j)",
        "a_i*a_0† - dagger(a0)*a_i == delta(i,0)",
        "commutator(adag_i*a_j, adag_p*a_q) == delta(j,p)*adag_i*a_q - delta(i,q)*adag_p*a_j",
    ],
)
def test_true_statements_are_proved(text):
    verdict = check_statement(text, real="xy")
    assert verdict.status == "proved", verdict


@pytest.mark.parametrize(
    ("text", "detail"),
    [
        ("L(R(X)) == R(L(X))", "at m = 2, n = 0, X = 1, the left side is 2 and the right side is 0"),
        ("casimir(X) == 0", "at m = 2, n = 1, X = adag0*a1, the left side is 4*adag0*a1 and the right side is 0"),
        ("Sum(P(k,X),(k,0,30)) == X", "at m = 2, n = 31, X = adag0^31*a1^31, the left side is 0"),
        ("inner(X,Y) == inner(Y,X)", "at m = 2, n = 0, X = 1, Y = I, the left side is I and the right side is -I"),
        ("inner(X,X) > 0", "at m = 2, n = 0, X = 0"),
        ("a0*adag0 == adag0*a0", "the matrix element <0|.|0> is 1 on the left and 0 on the right"),
        ("n0^2 == n0", "the matrix element <2|.|2> is 4 on the left and 2 on the right"),
        ("L^10(R^10(X)) == R^10(L^10(X))", "at m = 2, n = 0, X = 1"),
        (
            "*".join(f"click{i}" for i in range(9)) + " == 0",
            "the matrix element <1,1,1,1,1,1,1,1,1|.|1,1,1,1,1,1,1,1,1>",
        ),
        ("adag99 == 0", "the matrix element <1|.|0> of the modes [99] is 1"),
        ("a1^2 == 0", "the matrix element <0,0|.|0,2> is sqrt(2) on the left"),
        ("a_i*adag_j == adag_j*a_i", "at i = 0, j = 0, the matrix element <0|.|0> is 1"),
    ],
)
def test_refutation_gives_smallest_counterexample(text, detail):
    verdict = check_statement(text)
    assert verdict.status == "refuted"
    assert verdict.detail.startswith(detail)


def test_boundary_sizes_have_expected_verdicts():
    assert check_statement("casimir(X) == 0", SizeBound(M, "==", 1)).status == "proved"
    assert check_statement("L(R(X)) - R(L(X)) == H(X)", SizeBound(M, ">=", 1)).status == "proved"
    assert check_statement("casimir(X) == 0", SizeBound(M, ">=", 1)).counterexample.point == {"m": 2, "n": 1}
    assert check_statement("L(X) == 0", SizeBound(N, "==", 0)).status == "proved"
    assert check_statement("P(k,X) == 0", SizeBound(K, ">", N)).status == "proved"
    assert check_statement("P(k,R(X)) == R(P(k,X))", SizeBound(K, ">=", -3)).status == "proved"
    assert check_statement(f"P(k,X) == Sum({PROJECTOR_COEFFICIENT} * R^(n-r)(L^(n-r)(X)), (r,1,k))").status == "refuted"
    assert "is 0 at" in check_statement("n*X/n == X").detail
    assert "negative" in check_statement("R^(k-1)(L^(k-1)(X)) == R^(k-1)(L^(k-1)(X))").detail


@pytest.mark.parametrize(
    "text", ["X*Y == X*Y", "inner(X,X)^2 >= 0", "inner(X,Y) <= inner(X,Y)", "a0*X == 0", "trace(X)^2*I >= trace(X)^2*I"]
)
def test_unsupported_statement_is_inconclusive(text):
    assert check_statement(text).status == "inconclusive"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("L(X) == X", "n - 1 photons"),
        ("inner(R(X),Y) == 0", "one sector"),
        ("Sum(R^k(X),(k,0,n)) == 0", "different sectors"),
        ("X <= X", "only by =="),
        ("n0 >= 0", "only by =="),
        ("P(k/2,X) == 0", "must be an integer"),
        ("n0 + n1 == n", "n is not a number"),
        ("Sum(H(X),(n,0,2)) == 0", "n is an index"),
        ("a0^1000 == 0", "limit"),
        ("L R X == R L X", "needs brackets"),
        ("casimir(O) == 0", "O occurs with operators"),
        ("a*a0 == a0*a", "an index"),
        ("commutator(L, R) == 0", "needs brackets"),
    ],
)
def test_rejects_invalid_operator_statements(text, message):
    with pytest.raises(InputError, match=message):
        check_statement(text)


class DenseEvaluator:
    """Evaluates a syntax tree on one sector. An operator is a pair of its photon number and its matrix."""

    def __init__(self, names):
        self.names, self.m = names, names["m"]

    def build_zero(self, n):
        return n, np.zeros((len(list_fock_states(self.m, n)),) * 2)

    def apply_function(self, name, *arguments):
        (n, x), m = arguments[-1], self.m
        if name == "L":
            return (
                (
                    n - 1,
                    sum(
                        build_annihilation_matrix(i, m, n) @ x @ build_annihilation_matrix(i, m, n).T for i in range(m)
                    ),
                )
                if n > 0
                else self.build_zero(n - 1)
            )
        if name == "R":
            annihilators = [build_annihilation_matrix(i, m, n + 1) for i in range(m)] if n >= 0 else []
            return n + 1, sum((a.T @ x @ a for a in annihilators), self.build_zero(n + 1)[1])
        if name == "H":
            return n, self.apply_function("L", self.apply_function("R", (n, x)))[1] - self.apply_function(
                "R", self.apply_function("L", (n, x))
            )[1]
        if name == "casimir":
            pairs = (
                [
                    (build_hopping_matrix(i, j, m, n), build_hopping_matrix(j, i, m, n))
                    for i in range(m)
                    for j in range(m)
                ]
                if n > 0
                else []
            )
            return n, sum((e @ (f @ x - x @ f) - (f @ x - x @ f) @ e for e, f in pairs), 0 * x)
        if name in ("P", "weight"):
            v = compute_casimir_eigenspaces(m, n)[arguments[0]][1] if 0 <= arguments[0] <= n else np.zeros((x.size, 1))
            component = (v @ (v.T @ x.ravel())).reshape(x.shape)
            return (n, component) if name == "P" else np.vdot(component, component)
        return np.trace(x) if name == "trace" else np.vdot(arguments[0][1], x)

    def evaluate(self, tree):
        if tree.kind == "range":
            term, index, first, last = tree.children
            span = range(self.evaluate(first), self.evaluate(last) + 1)
            terms = [DenseEvaluator(self.names | {index.name: i}).evaluate(term) for i in span]
            return (
                reduce(add_values, terms)
                if terms
                else scale_value(0, DenseEvaluator(self.names | {index.name: 0}).evaluate(term))
            )
        operands = [self.evaluate(child) for child in tree.children]
        match tree.kind:
            case "number" | "name":
                return self.names[tree.name] if tree.name else int(tree.number)
            case "negative":
                return scale_value(-1, operands[0])
            case "add" | "multiply":
                return reduce(add_values if tree.kind == "add" else scale_value, operands)
            case "repeat":
                return reduce(lambda x, _: self.apply_function(tree.name, x), range(operands[0]), operands[1])
        return self.apply_function(tree.name, *operands)

    def is_satisfied(self, left, relation, right):
        difference = add_values(self.evaluate(right), scale_value(-1, self.evaluate(left)))
        difference = difference[1] if isinstance(difference, tuple) else difference
        return np.allclose(difference, 0, atol=1e-5) if relation == "==" else difference.real > -1e-5


def add_values(x, y):
    return (x[0], x[1] + y[1]) if isinstance(x, tuple) else x + y


def scale_value(c, x):
    return (x[0], c * x[1]) if isinstance(x, tuple) else c * x


def generate_operator_text(rng, depth):
    """Return an operator on n photons."""
    if not depth:
        return rng.choice("XXY")
    templates = ["R(L({}))", "L(R({}))", "H({})", "casimir({})", "P(k,{})", "P(n-1,{})", "P(1,{})", "(n-k+I)*{}"]
    templates += ["R^k(L^k({}))", "L^2(R^2({}))", "R(P(k,L({})))", f"Sum(r{depth}*P(r{depth},{{}}),(r{depth},1,k))"]
    return rng.choice(templates).format(generate_operator_text(rng, depth - 1))


SMALL_SIZES = [(m, n, k) for m in (2, 3) for n in range(6 - m) for k in range(n + 1)]
TRUE_TEMPLATES = [
    "L(R({0})) == R(L({0})) + (2*n+m)*{0}",
    "casimir({0}) + 2*R(L({0})) == 2*n*(n+m-1)*{0}",
    "P(k,L({0})) == L(P(k,{0}))",
    "Sum(P(q,{0}),(q,0,k)) + Sum(P(q,{0}),(q,k+1,n)) == {0}",
    "inner(R({0}),R({1})) == inner({0},L(R({1})))",
    "inner(L^k({0}),L^k({1})) == inner({0},R^k(L^k({1})))",
    "trace(R({0})) == (n+m)*trace({0})",
    "weight(k,{0}) <= 1*inner({0},{0})",
    "inner(L({0}),L({0})) <= n*(n+m-1)*inner({0},{0})",
]


def mutate_statement(rng, text):
    replacements = {
        "+": "-",
        "1": "2",
        "2": "1",
        "X": "Y",
        "Y": "X",
        "(k,": "(k+1,",
        "(n": "(n+1",
        "I": "(-I)",
        "0,": "1,",
        "1*": "0*",
    }
    positions = [
        (match.start(), old) for old in replacements for match in re.finditer(rf"(?<![a-z]){re.escape(old)}", text)
    ]
    start, old = rng.choice(positions)
    return text[:start] + replacements[old] + text[start + len(old) :]


@pytest.mark.parametrize("seed", range(4))
def test_random_statements_agree_with_matrices(seed):
    rng, array_rng, statuses = random.Random(seed), np.random.default_rng(seed), []
    for template in TRUE_TEMPLATES:
        true_statement = template.format(generate_operator_text(rng, rng.randint(0, 2)), generate_operator_text(rng, 1))
        for text in (true_statement, mutate_statement(rng, true_statement)):
            try:
                verdict = check_statement(text)
            except InputError:  # a mutation can put the sides on different sectors
                assert text != true_statement
                continue
            statuses.append(verdict.status)
            assert text != true_statement or verdict.status != "refuted", (text, verdict)
            if verdict.status == "proved":
                for m, n, k in SMALL_SIZES:
                    shape = (2, len(list_fock_states(m, n)), len(list_fock_states(m, n)))
                    x, y = array_rng.normal(size=shape) + 1j * array_rng.normal(size=shape)
                    names = {"m": m, "n": n, "k": k, "I": 1j, "X": (n, x / 100), "Y": (n, y / 100)}
                    assert DenseEvaluator(names).is_satisfied(*parse_relation(text)), (text, m, n, k)
            elif verdict.status == "refuted":
                names = {"I": 1j, "k": 0} | verdict.counterexample.point
                m, n = names["m"], names["n"]
                operator_texts = {"X": "0", "Y": "0"} | dict(re.findall("([XY]) = ([^,]+)", verdict.detail))
                names |= {name: (n, to_array(rt.operator(x, modes=m, photons=n))) for name, x in operator_texts.items()}
                assert not DenseEvaluator(names).is_satisfied(*parse_relation(text)), (text, verdict)
                sides = re.search("left side is (.*) and the right side is (.*)", verdict.detail).groups()
                for side, tree in zip(sides, parse_relation(text)[::2], strict=True):
                    value = DenseEvaluator(names).evaluate(tree)
                    photons, matrix = value if isinstance(value, tuple) else (0, value)
                    # The observable parser accepts complex coefficients, and a scalar is an operator on 0 photons.
                    assert np.allclose(to_array(rt.operator(side, modes=m, photons=photons)), matrix), (text, verdict)
    assert statuses.count("proved") >= 7
    assert statuses.count("refuted") >= 3


CUTOFF = 9
_ANNIHILATOR = np.diag(np.sqrt(np.arange(1, CUTOFF)), 1)
_ONE_MODE_MATRICES = {
    "a": _ANNIHILATOR,
    "adag": _ANNIHILATOR.T,
    "n": _ANNIHILATOR.T @ _ANNIHILATOR,
    "parity": np.diag((-1.0) ** np.arange(CUTOFF)),
}
_ONE_MODE_MATRICES["click"] = np.diag(np.arange(CUTOFF) > 0)
OPERATOR_MATRICES = {
    f"{name}{i}": np.kron(*(x, np.eye(CUTOFF))[:: 1 - 2 * i])
    for name, x in _ONE_MODE_MATRICES.items()
    for i in range(2)
}


def test_random_operator_words_agree_with_truncated_matrices():
    rng, statuses = random.Random(0), []
    low_states = sorted(itertools.product(range(CUTOFF - 4), repeat=2), key=sum)  # four factors never reach the cutoff
    for _ in range(60):
        word = rng.choices(list(OPERATOR_MATRICES), k=4)
        other = rng.sample(word, 4)
        left, right = (reduce(np.matmul, map(OPERATOR_MATRICES.get, x)) for x in (word, other))
        mismatches = [t for t in low_states if not np.allclose((left - right)[:, t[0] * CUTOFF + t[1]], 0)]
        verdict = check_statement(f"{'*'.join(word)} == {'*'.join(other)}")
        statuses.append(verdict.status)
        assert verdict.status == ("refuted" if mismatches else "proved"), (word, other)
        if mismatches:
            s, t = ([*map(int, x.split(",")), 0] for x in re.search(r"<(.*)\|\.\|(.*)>", verdict.detail).groups())
            position = s[0] * CUTOFF + s[1], t[0] * CUTOFF + t[1]
            assert sum(t) == sum(mismatches[0])
            assert np.allclose(
                [complex(verdict.counterexample.left), complex(verdict.counterexample.right)],
                [left[position], right[position]],
            )
    assert min(statuses.count("proved"), statuses.count("refuted")) >= 10


def test_derivation_is_refuted_at_its_wrong_step(run_cli):
    Path("steps.txt").write_text(
        "A := R(L(X))\n"
        "weight(k, A + 0*Y) == (n-k)^2 (n+k+m-1)^2 weight(k, X)\n"
        "casimir(X) == 2n(n+m-1) X - 2 A == 2n(n+m-1) X - 2 L(R(X)) - 2 H(X)\n"
    )
    result = run_cli("certify", "--file", "steps.txt", "--format", "json")
    assert [step["status"] for step in json.loads(result.stdout)] == ["proved", "proved", "refuted"]
    assert result.exit_code == 1
