"""Conversion of SymPy expressions to syntax trees. An object keeps its SymPy meaning or raises InputError."""

from collections.abc import Collection

import sympy
from flint import fmpq
from sympy.core.function import AppliedUndef

from reptheory.errors import InputError, quote_value
from reptheory.exact.formula import Formula, to_sympy
from reptheory.model.float_recognition import require_exact_float
from reptheory.parsing.syntax_tree import Node, NodeKind

_NODE_KIND_BY_SYMPY_TYPE: dict[type, NodeKind] = {sympy.Add: "add", sympy.Mul: "multiply", sympy.Pow: "power"}


def convert_sympy_to_tree(
    value: sympy.Basic,
    defined_functions: Collection[str] = (),
    *,
    parameters: Collection[str] = (),
    signed_ranges: bool = True,
) -> Node:
    """Convert a SymPy expression to a syntax tree, so that it is evaluated by the same rules as text.

    Parameters
    ----------
    value : sympy.Basic
        The expression.
    defined_functions : collection of str
        The names of the undefined SymPy functions that the derivation defines. Any other raises InputError.
    parameters : collection of str
        The names of the symbols that become parameter nodes.
    signed_ranges : bool
        Whether a reversed range follows SymPy's convention. If False, it is empty.

    Examples
    --------
    >>> convert_sympy_to_tree(sympy.binomial(sympy.Symbol("n"), 2)).name
    'binomial'
    """

    def convert(part: sympy.Basic) -> Node:
        return convert_sympy_to_tree(part, defined_functions, parameters=parameters, signed_ranges=signed_ranges)

    if value.is_Float:
        return convert(to_sympy(require_exact_float(value)))
    if isinstance(value, Formula):
        return convert_sympy_to_tree(value.expression, parameters=parameters, signed_ranges=False)
    if value.is_Rational:
        return Node("number", number=fmpq(int(value.p), int(value.q)))
    if value.is_Symbol or value in (sympy.I, sympy.pi, sympy.oo):
        return Node("parameter" if str(value) in parameters else "name", str(value))
    if isinstance(value, sympy.Sum | sympy.Product):
        name = "Signed" * signed_ranges + ("Sum" if isinstance(value, sympy.Sum) else "Product")
        tree = convert(value.function)
        for limits in value.limits:
            tree = Node("range", name, (tree, *map(convert, limits)))
        return tree
    if value.func in _NODE_KIND_BY_SYMPY_TYPE:
        return Node(_NODE_KIND_BY_SYMPY_TYPE[value.func], "", tuple(map(convert, value.args)))
    if isinstance(value, sympy.Function):
        name = value.func.__name__
        is_builtin = (value.func.__module__ or "").startswith("sympy.") and not isinstance(value, AppliedUndef)
        if not is_builtin and name not in defined_functions:
            raise InputError(
                f"The SymPy function {quote_value(name)} has no definition. Define it in an earlier statement, as in"
                " 'f(k) := k + 1', or give the statement as text to use the library's functions."
            )
        return Node("call", name, tuple(map(convert, value.args)))
    raise InputError(f"{quote_value(value)} is not a formula of numbers, symbols, functions and finite sums.")
