"""Postselection conditions: Boolean combinations of comparisons of photon counts, as in Perceval's PostSelect."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, overload

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

COMPARISON_OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
PHOTON_NUMBER: Any = "n"
"""The value of a comparison such as total==n, until `substitute_photon_number` replaces it."""
REVERSED_COMPARISONS = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
"""For each comparison, the one that holds when its two sides are swapped."""
_BOOLEAN_OPERATORS = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


class CountComparison(NamedTuple):
    """A comparison of the summed counts of `modes` with `value`. Empty `modes` means the total of all modes."""

    modes: tuple[int, ...]
    comparison: str
    value: int
    """An int or `PHOTON_NUMBER`. In the total that `Problem.rule` adds to `unbunched`, it can be symbolic."""

    @property
    def is_total(self) -> bool:
        """Whether the comparison applies to the total count of all modes."""
        return not self.modes


class CompoundCondition(NamedTuple):
    """Several conditions joined by the connective &, | or ^, or one condition negated by !."""

    connective: str
    operands: tuple[PostselectionCondition, ...]


type PostselectionCondition = CountComparison | CompoundCondition | bool


@overload
def evaluate_condition(condition: PostselectionCondition, outcome: Sequence[int]) -> bool: ...
@overload
def evaluate_condition(condition: PostselectionCondition, outcome: NDArray[np.integer]) -> NDArray[np.bool_] | bool: ...
def evaluate_condition(
    condition: PostselectionCondition, outcome: Sequence[int] | NDArray[np.integer]
) -> NDArray[np.bool_] | bool:
    """Return whether `outcome` satisfies `condition`. An array with one row per mode tests many outcomes at once."""
    if isinstance(condition, bool):
        return condition
    if isinstance(condition, CountComparison):
        photon_count = sum(outcome[i] for i in condition.modes or range(len(outcome)))
        return COMPARISON_OPERATORS[condition.comparison](photon_count, condition.value)
    values = [evaluate_condition(operand, outcome) for operand in condition.operands]
    return values[0] ^ True if condition.connective == "!" else reduce(_BOOLEAN_OPERATORS[condition.connective], values)


def iter_comparisons(condition: PostselectionCondition) -> Iterator[CountComparison]:
    """Yield the comparisons in `condition`, from left to right."""
    if isinstance(condition, CountComparison):
        yield condition
    elif isinstance(condition, CompoundCondition):
        for operand in condition.operands:
            yield from iter_comparisons(operand)


def split_conjuncts(condition: PostselectionCondition) -> list[PostselectionCondition]:
    """Return the conditions whose conjunction is `condition`, with nested & flattened."""
    if isinstance(condition, CompoundCondition) and condition.connective == "&":
        return [conjunct for operand in condition.operands for conjunct in split_conjuncts(operand)]
    return [] if condition is True else [condition]


def combine_conditions(connective: str, operands: Iterable[PostselectionCondition]) -> PostselectionCondition:
    """Return `operands` joined by `connective` (&, |, ^ or !), with the constants True and False folded."""
    operands = list(operands)
    variable_operands = tuple(operand for operand in operands if not isinstance(operand, bool))
    constants = [operand for operand in operands if isinstance(operand, bool)]
    if connective == "!":
        return not constants[0] if constants else CompoundCondition("!", variable_operands)
    identity = connective == "&"  # the identity element of the connective
    constant = reduce(_BOOLEAN_OPERATORS[connective], constants, identity)
    if not variable_operands:
        return constant
    combined = variable_operands[0] if len(variable_operands) == 1 else CompoundCondition(connective, variable_operands)
    if constant == identity:
        return combined
    return combine_conditions("!", [combined]) if connective == "^" else constant


def substitute_photon_number(condition: PostselectionCondition, photons: int) -> PostselectionCondition:
    """Return `condition` with `photons` as the value of each comparison with n."""
    if isinstance(condition, CompoundCondition):
        return condition._replace(operands=tuple(substitute_photon_number(x, photons) for x in condition.operands))
    if isinstance(condition, CountComparison) and condition.value == PHOTON_NUMBER:
        return condition._replace(value=photons)
    return condition


def substitute_total(condition: PostselectionCondition, total: int) -> PostselectionCondition:
    """Return `condition` simplified for outcomes whose counts sum to `total`.

    Examples
    --------
    >>> from reptheory.parsing.postselection_parser import parse_count_condition
    >>> format_condition(substitute_total(parse_count_condition("total>=2 & [0]==1"), 3))
    '[0]==1'
    """
    if isinstance(condition, CompoundCondition):
        return combine_conditions(
            condition.connective, (substitute_total(operand, total) for operand in condition.operands)
        )
    if isinstance(condition, CountComparison) and condition.is_total:
        return bool(COMPARISON_OPERATORS[condition.comparison](total, condition.value))
    return condition


def substitute_count(
    condition: PostselectionCondition, modes: frozenset[int], photon_count: int | None, max_remaining: int | None = None
) -> PostselectionCondition:
    """Return `condition` simplified for outcomes that have `photon_count` photons in `modes`.

    Parameters
    ----------
    condition : PostselectionCondition
        Each comparison must cover all of `modes` or none of them, and must not be of the total.
    modes : frozenset of int
        The modes whose summed count is known.
    photon_count : int or None
        The summed count. None means more photons than the value of any comparison.
    max_remaining : int, optional
        An upper bound on the number of photons in the other modes.

    Examples
    --------
    >>> from reptheory.parsing.postselection_parser import parse_count_condition
    >>> format_condition(substitute_count(parse_count_condition("[0,1]==1 & [2]>0"), frozenset({0}), 1))
    '[1]==0 & [2]>0'
    """
    if isinstance(condition, bool):
        return condition
    if isinstance(condition, CompoundCondition):
        return combine_conditions(
            condition.connective,
            (substitute_count(operand, modes, photon_count, max_remaining) for operand in condition.operands),
        )
    remaining_modes, comparison, value = condition
    if not modes.isdisjoint(remaining_modes):
        remaining_modes = tuple(i for i in remaining_modes if i not in modes)
        value = -1 if photon_count is None else value - photon_count
    # Other modes have 0 to `max_remaining` photons. If the comparison is constant there, evaluate it at 0.
    is_below_range = value < 0 or (value == 0 and comparison in ("<", ">="))
    is_above_range = max_remaining is not None and value > max_remaining
    if not remaining_modes or is_below_range or is_above_range:
        return bool(COMPARISON_OPERATORS[comparison](0, value))
    return CountComparison(remaining_modes, comparison, value)


def format_condition(condition: PostselectionCondition, is_nested: bool = False) -> str:
    """Return text that parses back to `condition`. Perceval parses it too, unless it names the total.

    If `is_nested` is true, a compound condition is enclosed in parentheses.
    """
    if isinstance(condition, bool):
        return ""
    if isinstance(condition, CountComparison):
        left_side = "total" if condition.is_total else f"[{','.join(map(str, condition.modes))}]"
        return f"{left_side}{condition.comparison}{condition.value}"
    operands = [format_condition(operand, is_nested=True) for operand in condition.operands]
    text = f"!{operands[0]}" if condition.connective == "!" else f" {condition.connective} ".join(operands)
    return f"({text})" if is_nested else text
