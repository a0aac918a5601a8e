"""Conversion of text, sequences and Perceval's basic states to occupation numbers."""

from collections.abc import Mapping, Set
from typing import Any, cast

from reptheory.errors import InputError, quote_value
from reptheory.model.sector import Occupations
from reptheory.parsing.ascii_notation import UNICODE_TO_ASCII
from reptheory.parsing.exact_numbers import parse_integer
from reptheory.parsing.expression_grammar import parse_occupation_list
from reptheory.parsing.foreign_types import get_foreign_type_name, make_type_error

_EXAMPLE = "Write a state as '1,0,1,0' or [1, 0, 1, 0]."
_HINT_BY_TYPE_NAME = {
    "NoisyFockState": "Photons with different tags are supported only as a single Fock state. In a"
    " superposition or a mixture they must be identical photons; for a noisy source, give noise=NoiseModel(...).",
    "AnnotatedFockState": "Polarisation and named annotations are not modelled. Tag photons as in |{0},{1}>, or give"
    " their overlaps.",
}
_DUAL_RAIL_ENCODING = {0: (1, 0), 1: (0, 1)}


def parse_occupations(value: object) -> Occupations:
    """Return the occupations in text, a list, an array, or Perceval's BasicState or dual-rail LogicalState.

    >>> parse_occupations("|2, 0⟩"), parse_occupations([1.0, 0])
    ((2, 0), (1, 0))
    """
    if isinstance(value, str):
        text = value.translate(UNICODE_TO_ASCII).strip()
        return parse_occupation_list(text[1:-1] if text[:1] + text[-1:] in ("[]", "()", "|>") else text)
    type_name = get_foreign_type_name(value)
    if type_name == "NoisyFockState" and len(cast(Any, value).separate_state()) <= 1:
        type_name = "FockState"  # all photons have the same tag, so they are indistinguishable
    if type_name not in (None, "FockState", "LogicalState"):
        raise make_type_error(
            value,
            "a state",
            _HINT_BY_TYPE_NAME.get(type_name or "", "Use a BasicState, or text such as '|1,0> + |0,1>'."),
        )
    items = [] if isinstance(value, Set | Mapping | bytes) else _to_list(value)
    if not items:
        raise InputError(f"{quote_value(value)} is not a list of occupations. {_EXAMPLE}")
    if any(isinstance(item, complex) for item in items):
        raise InputError(
            f"{quote_value(value)} contains amplitudes, not occupations. Use superposition(...). {_EXAMPLE}"
        )
    occupations = tuple(
        item if type(item) is int and item >= 0 else parse_integer(item, "An occupation") for item in items
    )
    if type_name != "LogicalState":
        return occupations
    if max(occupations) > 1:
        raise make_type_error(value, "qubits", "It may contain only 0 and 1.")
    return tuple(occupation for qubit in occupations for occupation in _DUAL_RAIL_ENCODING[qubit])


def _to_list(value: object) -> list[object]:
    """Return the items of `value`, or an empty list if it is not iterable."""
    try:
        return list(value.tolist() if hasattr(value, "tolist") else value)  # type: ignore[arg-type]
    except TypeError:
        return []
