"""The projector K of a postselection rule, as a polynomial on the Fock space of all numbers of fermions."""

from collections import defaultdict

from reptheory.errors import validate_size
from reptheory.limits import MAX_MATCHGATE_PROJECTOR_TERMS
from reptheory.model.fermion_polynomials import FermionPolynomial
from reptheory.model.mode_polynomials import LETTERS_BY_NAME, VACUUM_LETTER, ModePolynomial
from reptheory.model.postselection_conditions import (
    CompoundCondition,
    CountComparison,
    PostselectionCondition,
    iter_comparisons,
    split_conjuncts,
    substitute_count,
)
from reptheory.model.postselection_rules import PostselectionRule


def build_projector(rule: PostselectionRule, modes: int) -> ModePolynomial:
    """Return the projector on the outcomes that `rule` accepts. Only a rail code and a total depend on `modes`."""
    conditions = split_conjuncts(_expand_totals(rule.to_condition(modes), modes))
    result: ModePolynomial = FermionPolynomial.from_word({})
    for condition in conditions:
        result = result * _build_condition_projector(condition)
        _validate_term_count(len(result.terms))
    return result


def _expand_totals(condition: PostselectionCondition, modes: int) -> PostselectionCondition:
    """Return `condition` with each total replaced by the list of all `modes` modes."""
    if isinstance(condition, CompoundCondition):
        return condition._replace(operands=tuple(_expand_totals(operand, modes) for operand in condition.operands))
    if isinstance(condition, CountComparison) and condition.is_total:
        return condition._replace(modes=tuple(range(modes)))
    return condition


def _build_condition_projector(condition: PostselectionCondition) -> ModePolynomial:
    """Return the projector of `condition`, by branching on the occupation of one mode at a time."""
    modes = sorted({mode for comparison in iter_comparisons(condition) for mode in comparison.modes})
    branches: dict[PostselectionCondition, ModePolynomial] = {condition: FermionPolynomial.from_word({})}
    for index, mode in enumerate(modes):
        summands: dict[PostselectionCondition, list[ModePolynomial]] = defaultdict(list)
        if True in branches:
            summands[True].append(branches.pop(True))
        for count, letter in enumerate((VACUUM_LETTER, LETTERS_BY_NAME["n"])):
            for residual, prefix in branches.items():
                remainder = substitute_count(residual, frozenset({mode}), count, len(modes) - index - 1)
                if remainder is not False:
                    summands[remainder].append(prefix * FermionPolynomial.from_letter(mode, letter))
        branches = {remainder: FermionPolynomial.sum(terms) for remainder, terms in summands.items()}
        _validate_term_count(sum(len(prefix.terms) for prefix in branches.values()))
    return branches.get(True, FermionPolynomial())


def _validate_term_count(term_count: int) -> None:
    validate_size(
        term_count,
        MAX_MATCHGATE_PROJECTOR_TERMS,
        "The number of terms in the projector of `postselect` under `ensemble='matchgate'` (so far)",
        "Use conditions that each count fewer modes.",
    )
