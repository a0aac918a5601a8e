"""The entry points that check users' statements, or compare one formula with the library's value."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Unpack

import sympy

from reptheory.errors import InputError, format_option_name, quote_value, validate_size
from reptheory.limits import MAX_CERTIFIED_PHOTONS
from reptheory.model.problem import Problem
from reptheory.model.statistics import Statistics
from reptheory.parsing.exact_numbers import parse_integer
from reptheory.parsing.input_types import ObservableLike, StateLike
from reptheory.parsing.problem_options import ProblemOptions
from reptheory.parsing.syntax_tree import Node, make_call_node
from reptheory.parsing.tokenizer import normalize_text
from reptheory.statements.assumptions import SIZE_SYMBOLS
from reptheory.statements.context import EvaluationLog
from reptheory.statements.derivation import DerivationChecker
from reptheory.statements.statement_results import Checked, Verdicts, build_checked
from reptheory.statements.tree_evaluation import evaluate_tree

type FormulaLike = str | int | sympy.Expr
type StatementLike = str | sympy.Basic | Iterable[str | sympy.Basic]
_SPECTRAL_FUNCTIONS = {"dimension": "d", "casimir": "c"}
_FORMULA_LABEL = re.compile(r"\s*[A-Za-z][A-Za-z_ {}]{0,30}(?:[(\[][A-Za-z, ]*[)\]])?\s*==?")


def parse_max_photons(value: object) -> int:
    """Return `value` as the largest photon number of the checks that treat each n separately."""
    max_photons = parse_integer(value, "The largest photon number", 2)
    validate_size(
        max_photons,
        MAX_CERTIFIED_PHOTONS,
        "The largest photon number",
        "Use a lower `max_photons`; the symbolic proofs already cover all n.",
    )
    return max_photons


def check_statements(
    statements: Iterable[StatementLike],
    derivation: str | None = None,
    formulas: Mapping[str, FormulaLike] = MappingProxyType({}),
    assume: StatementLike | None = None,
    max_photons: object = 12,
    options: Mapping[str, object] = MappingProxyType({}),
) -> Verdicts:
    """Check a derivation file, then statements, which may use its definitions, and then single formulas.

    Parameters
    ----------
    statements : iterable
        Texts, SymPy relations, or lists of them.
    derivation : str or None
        The text of a derivation file.
    formulas : mapping
        A formula for each of "dimension", "casimir", "variance" and "gradient_variance" that is to be checked.
    assume : text, SymPy relation, list or None
        The assumptions of all statements.
    max_photons : int
        If there is no proof for all n, each n up to this value is decided separately.
    options : mapping
        The problem that names such as `variance` refer to.

    Returns
    -------
    Verdicts
        One result for each relation.
    """
    photon_limit = parse_max_photons(max_photons)

    def create_checker(options: Mapping[str, object]) -> DerivationChecker:
        checker = DerivationChecker(options, photon_limit)
        checker.add_assumptions(assume)
        return checker

    checker = create_checker(options)
    if derivation is not None:
        checker.check_source(derivation, numbered=True)
    for item in statements:
        for statement in item if isinstance(item, list | tuple) else [item]:
            checker.check_source(statement)
    for name, formula in formulas.items():
        formula_checker = (
            create_checker({"parameters": options.get("parameters"), "statistics": checker.assumptions.statistics})
            if name in _SPECTRAL_FUNCTIONS
            else checker
        )
        checker.steps.append(_check_formula(name, formula, formula_checker))
    if unused_options := checker.problem_resolver.unused_options:
        raise InputError(
            f"{format_option_name(unused_options[0])} is given, but no formula uses it."
            " Add `variance`, or a statement about it."
        )
    if not checker.steps:
        raise InputError("There is no statement to check. Give one such as 'Sum(d(k), (k, 0, n)) == D^2'.")
    return Verdicts(checker.steps)


def check_dimension(formula: FormulaLike, *, statistics: str | Statistics | None = None) -> Checked:
    """Prove or refute a formula in k and m for the dimension d_k of component k, for m >= 1. A formula that is
    undefined at m = 1 is checked for m >= 2.

    Parameters
    ----------
    formula : str, int or sympy.Expr
        The claimed value of d_k.
    statistics : {"boson", "fermion"}, optional
        The exchange statistics of the particles. The default is bosons.

    Returns
    -------
    Checked
        The verdict, with its scope and its proof or counterexample.

    Examples
    --------
    >>> check_dimension("(2k+m-1)/(m-1) * C(k+m-2, k)^2").scope
    'm >= 2, k >= 0'
    """
    return check_statements((), None, {"dimension": formula}, None, 12, {"statistics": statistics})[0]


def check_casimir(formula: FormulaLike, *, statistics: str | Statistics | None = None) -> Checked:
    """Prove or refute a formula in k and m for the Casimir eigenvalue c_k of component k.

    Parameters
    ----------
    formula : str, int or sympy.Expr
        The claimed value of c_k.
    statistics : {"boson", "fermion"}, optional
        The exchange statistics of the particles. The default is bosons.

    Returns
    -------
    Checked
        The verdict, with its scope and its proof or counterexample.

    Examples
    --------
    >>> check_casimir("2k(k+m)").detail
    'at k = 1, m = 2, the formula is 6 and the true value is 4'
    """
    return check_statements((), None, {"casimir": formula}, None, 12, {"statistics": statistics})[0]


def check_variance(
    formula: FormulaLike,
    state: StateLike | Problem | None = None,
    observable: ObservableLike | None = None,
    *,
    max_photons: int = 12,
    **options: Unpack[ProblemOptions],
) -> Checked:
    """Prove or refute a formula in m, n and any parameters for the variance, Eq. (4). The problem is given as
    to `moments`.

    Parameters
    ----------
    formula : str, int or sympy.Expr
        The claimed variance.
    state, observable, **options
        The problem, as in `moments`.
    max_photons : int
        If there is no proof for all n, each n up to this value is decided separately.

    Returns
    -------
    Checked
        The verdict, with its scope and its proof or counterexample.

    Examples
    --------
    >>> check_variance("n(m-n)/(m^2 (m+1))", photons="n", modes="m", observable="n0").scope
    'm >= 2, n >= 1, n <= m'
    """
    problem = {"state": state, "observable": observable, **options}
    return check_statements((), None, {"variance": formula}, None, max_photons, problem)[0]


def check_gradient_variance(
    formula: FormulaLike,
    state: StateLike | Problem | None = None,
    observable: ObservableLike | None = None,
    *,
    max_photons: int = 12,
    **options: Unpack[ProblemOptions],
) -> Checked:
    """Prove or refute a formula in m, n and any parameters for the gradient variance, Eq. (5). The problem is
    given as to `moments`.

    Parameters
    ----------
    formula : str, int or sympy.Expr
        The claimed gradient variance.
    state, observable, **options
        The problem, as in `moments`.
    max_photons : int
        If there is no proof for all n, each n up to this value is decided separately.

    Returns
    -------
    Checked
        The verdict, with its scope and its proof or counterexample.

    Examples
    --------
    >>> check_gradient_variance("1/40", "1,0,1,0", "n0").status
    'proved'
    """
    problem = {"state": state, "observable": observable, **options}
    return check_statements((), None, {"gradient_variance": formula}, None, max_photons, problem)[0]


def _check_formula(name: str, formula: FormulaLike, checker: DerivationChecker) -> Checked:
    """Compare `formula` with the library's value of the quantity `name`, such as "variance" or "dimension"."""
    reference_tree = (
        make_call_node(_SPECTRAL_FUNCTIONS[name], Node("name", "k"))
        if name in _SPECTRAL_FUNCTIONS
        else make_call_node(name)
    )
    quantity = f"{reference_tree.name}(k)" if reference_tree.children else name
    statement = f"{' '.join(str(formula).split())}: a formula for {quantity}"
    for size in "mnk":
        checker.namespace.named_values.setdefault(size.upper(), partial(evaluate_tree, Node("name", size)))

    def compare_with_reference() -> Checked:
        log = EvaluationLog()
        outcome = checker.decide_relation(tree, "==", reference_tree, log)
        declared = replace(checker.assumptions, sympy_symbols=frozenset()).declared_names
        known_names = {"m", "n", *"k" * bool(reference_tree.children), *declared, *log.problem_symbols}
        if unknown_names := sorted(log.variables - known_names):
            raise InputError(
                f"The formula has the name {unknown_names[0]}. If it is a real symbol, declare it in `parameters`."
            )
        return build_checked(statement, outcome, is_formula_check=True)

    with checker.assume_sympy_domains(formula, integers=SIZE_SYMBOLS):
        tree, assumptions = _parse_formula(formula, checker), checker.assumptions
        if name != "dimension" or "m" in assumptions.bounded_names:
            return compare_with_reference()
        checker.add_assumptions("m >= 1")
        if (
            not (unproved := (result_from_one_mode := compare_with_reference()).verdict.unproved_obligation)
            or result_from_one_mode.status == "refuted"
        ):
            return result_from_one_mode
        checker.assumptions = assumptions
        default_result = compare_with_reference()
    return (
        replace(default_result, detail=f"m = 1 is left out, since {unproved}")
        if default_result.status == "proved"
        else default_result
    )


def _parse_formula(formula: FormulaLike, checker: DerivationChecker) -> Node:
    """Return the syntax tree of `formula`, without a leading label such as "Var ="."""
    if not isinstance(formula, str):
        return checker.convert_expression(formula)
    normalized, offsets = normalize_text(formula)
    text = formula[offsets[label.end()] :] if (label := _FORMULA_LABEL.match(normalized)) else formula
    [tree, *extra_sides] = [side for chain in checker.parse_chains(text) for side in chain.sides]
    if extra_sides:
        raise InputError(
            f"{quote_value(formula)} is more than one formula. Give one formula, or pass a relation as a statement."
        )
    return tree
