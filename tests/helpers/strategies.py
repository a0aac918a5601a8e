"""Hypothesis strategies for random inputs, each as text for the package and as a value for the oracle."""

import operator
from functools import reduce

import numpy as np
from hypothesis import strategies as st

import reptheory as rt
from tests.helpers import oracle as oracle

SMALL_SECTORS = [(1, 3), (2, 1), (2, 2), (2, 4), (3, 2), (3, 3), (4, 2), (4, 3), (5, 2), (6, 2)]
sectors = st.sampled_from(SMALL_SECTORS)
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@st.composite
def elementary_observables(draw, m, n, bounded=False):
    """A Hermitian operator of the language: (text, matrix)."""
    i, j = draw(st.integers(0, m - 1)), draw(st.integers(0, m - 1))
    q = i // 2 if i // 2 * 2 + 1 < m else 0
    hopping, reverse_hopping = oracle.build_hopping_matrix(i, j, m, n), oracle.build_hopping_matrix(j, i, m, n)
    choices = [
        (f"n{i}", oracle.build_hopping_matrix(i, i, m, n)),
        (f"(adag{i}*a{j} + adag{j}*a{i})", hopping + reverse_hopping),
        (f"i*(adag{i}*a{j} - adag{j}*a{i})", 1j * (hopping - reverse_hopping)),
        (f"(a{i}*adag{i})", oracle.build_diagonal_matrix(lambda s: s[i] + 1, m, n)),
    ]
    if m > 1:
        x = oracle.build_hopping_matrix(2 * q, 2 * q + 1, m, n)
        choices += [
            (f"X{q}", x + x.T),
            (f"Y{q}", -1j * (x - x.T)),
            (f"Z{q}", oracle.build_diagonal_matrix(lambda s: s[2 * q] - s[2 * q + 1], m, n)),
        ]
    if not bounded:
        s, t = (draw(st.sampled_from(oracle.list_fock_states(m, n))) for _ in "st")
        outer = np.outer(*([u == v for u in oracle.list_fock_states(m, n)] for v in (s, t))).astype(float)
        s, t = (",".join(map(str, u)) for u in (s, t))
        choices += [
            (f"parity({i})", oracle.build_diagonal_matrix(lambda s: (-1) ** s[i], m, n)),
            (f"click({i})", oracle.build_diagonal_matrix(lambda s: s[i] > 0, m, n)),
            (f"(|{s}><{t}| + |{t}><{s}|)", outer + outer.T),
        ]
        if m > 1 and n:
            choices.append(("|1><1|", oracle.build_diagonal_matrix(lambda s: s[0] == 1, m, n)))
    return draw(st.sampled_from(choices))


@st.composite
def observables(draw, m, n, bounded=False):
    """A sum of symmetrised products of atoms: (text, matrix)."""
    texts, total = [], 0
    for _ in range(draw(st.integers(1, 3))):
        names, matrices = zip(
            *draw(st.lists(elementary_observables(m, n, bounded), min_size=1, max_size=3)), strict=True
        )
        text, c = draw(st.sampled_from([("1", 1), ("-2", -2), ("1/3", 1 / 3), ("sqrt(2)", 2**0.5)]))
        product = reduce(np.matmul, matrices)
        texts.append(f"{text}*({'*'.join(names)} + {'*'.join(names[::-1])})")
        total = total + c * (product + product.conj().T)
    shift = draw(st.integers(0, 1))
    return " + ".join([*texts, str(shift)]), total + shift * np.eye(len(total))


@st.composite
def conditions(draw, m, depth=2):
    """A fully bracketed PostSelect expression: (text, predicate)."""
    kind = draw(st.sampled_from(["count", "count", "&", "|", "^", "!"])) if depth else "count"
    if kind == "count":
        modes = draw(st.lists(st.integers(0, m - 1), min_size=1, max_size=3, unique=True))
        relation, value = draw(st.sampled_from(sorted(_COMPARISONS))), draw(st.integers(0, 3))
        return f"{modes}{relation}{value}", lambda s: _COMPARISONS[relation](sum(s[i] for i in modes), value)
    operands = draw(st.lists(conditions(m, depth - 1), min_size=2, max_size=3))
    if kind == "!":
        return f"(!{operands[0][0]})", lambda s: not operands[0][1](s)
    connective = {"&": operator.and_, "|": operator.or_, "^": operator.xor}[kind]
    return "(" + f" {kind} ".join(text for text, _ in operands) + ")", lambda s: reduce(
        connective, (predicate(s) for _, predicate in operands)
    )


@st.composite
def postselection_rules(draw, m, n):
    """A subspace, a postselection condition or both: (text, predicate)."""
    subspaces = [("fock", lambda s: True), ("unbunched", lambda s: max(s) <= 1)]
    if n and m % n == 0:
        q = m // n
        subspaces.append((f"rails:{q}", lambda s: all(sum(s[i : i + q]) == 1 for i in range(0, m, q))))
    name, subspace = draw(st.sampled_from(subspaces))
    if draw(st.booleans()):
        return name, subspace
    text, condition = draw(conditions(m))
    return f"{name} & {text}", lambda s: subspace(s) and condition(s)


@st.composite
def states(draw, m, n):
    """A superposition: (text, density matrix)."""
    patterns = draw(st.lists(st.sampled_from(oracle.list_fock_states(m, n)), min_size=1, max_size=4, unique=True))
    vector, texts = np.zeros(len(oracle.list_fock_states(m, n)), complex), []
    for s in patterns:
        text, c = draw(st.sampled_from([("1", 1), ("-2", -2), ("i", 1j), ("(1+sqrt(3))", 1 + 3**0.5)]))
        vector[oracle.list_fock_states(m, n).index(s)] = c
        texts.append(f"{text}*|{','.join(map(str, s))}>")
    return " + ".join(texts), np.outer(vector, vector.conj()) / np.vdot(vector, vector)


@st.composite
def operators(draw, m, n):
    """An operator with a few complex entries, not Hermitian in general."""
    size = len(oracle.list_fock_states(m, n))
    matrix = np.zeros((size, size), complex)
    for _ in range(draw(st.integers(1, 6))):
        index = draw(st.integers(0, size - 1)), draw(st.integers(0, size - 1))
        matrix[index] = complex(draw(st.integers(-3, 3)), draw(st.integers(-3, 3)))
    return rt.operator(matrix, modes=m, photons=n)
