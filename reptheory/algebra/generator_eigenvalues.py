"""The exact eigenvalues of a one-body generator, as an operator on one particle."""

from collections import Counter

import sympy
from sympy.utilities.iterables import connected_components

from reptheory.errors import InputError, UnsupportedError, quote_value, validate_size
from reptheory.exact.domains import Surd
from reptheory.exact.surd import ZERO, sum_by_key
from reptheory.exact.sympy_conversion import to_plain_sympy
from reptheory.limits import MAX_COUPLED_GENERATOR_MODES
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.observables import OperatorExpression
from reptheory.parsing.exact_numbers import parse_exact_number

_DIAGONAL_HINT = "Only its eigenvalues matter, so give them in a diagonal generator, such as n0 + 1.80193773580484*n1."


def count_nonzero_eigenvalues(generator: OperatorExpression | FockMatrix) -> Counter[Surd]:
    """Return the multiplicity of each nonzero eigenvalue of the one-body `generator`, without its constant term.

    Examples
    --------
    >>> from reptheory.parsing.observable_parser import parse_operator_expression
    >>> eigenvalues = count_nonzero_eigenvalues(parse_operator_expression("adag0*a1 + adag1*a0 + n3 + 7"))
    >>> eigenvalues[Surd.from_value(1)], eigenvalues[Surd.from_value(-1)]
    (2, 1)
    """
    entries = _collect_entries(generator)
    eigenvalues = Counter[Surd]()
    for modes in connected_components((sorted({row for row, _ in entries}), list(entries))):
        if len(modes) == 1:
            eigenvalues[entries[modes[0], modes[0]]] += 1
            continue
        validate_size(
            len(modes), MAX_COUPLED_GENERATOR_MODES, "The number of modes that `encode` couples", _DIAGONAL_HINT
        )
        block = sympy.Matrix([[to_plain_sympy(entries.get((i, j), ZERO)) for j in modes] for i in modes])
        roots = sympy.roots(block.charpoly(), multiple=True, cubics=False, quartics=False)
        try:
            values = [parse_exact_number(sympy.sqrtdenest(root)) for root in roots]
        except InputError:
            values = []
        if len(values) != len(modes):
            raise UnsupportedError(
                f"The eigenvalues of `encode` = {quote_value(generator.label)} were not found as sums of square roots"
                f" of rationals, so its frequencies have no exact form. {_DIAGONAL_HINT}"
            )
        eigenvalues.update(filter(None, values))
    return eigenvalues


def _collect_entries(generator: OperatorExpression | FockMatrix) -> dict[tuple[int, int], Surd]:
    """Return the nonzero coefficient of each adag_i*a_j in `generator`, keyed by (i, j)."""
    if isinstance(generator, FockMatrix):
        return sum_by_key(((s.index(1), t.index(1)), value) for (s, t), value in generator.entries.items())
    polynomial, width = generator.polynomial, generator.support_width
    vacuum = (0,) * width
    constant = polynomial.apply_to_ket(vacuum).get(vacuum, ZERO)
    terms = [((mode, mode), ZERO - constant) for mode in polynomial.modes]
    for mode in polynomial.modes:
        image = polynomial.apply_to_ket((*vacuum[:mode], 1, *vacuum[mode + 1 :]))
        terms += [((pattern.index(1), mode), value) for pattern, value in image.items()]
    return sum_by_key(terms)
