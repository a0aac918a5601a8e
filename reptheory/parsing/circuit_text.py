"""The parser of the circuit text format: one component per line, in the order in which light passes through them."""

import re
from collections.abc import Callable
from dataclasses import replace

from reptheory.errors import InputError, quote_value, validate_size
from reptheory.limits import MAX_INPUT_CHARACTERS
from reptheory.model.circuits import (
    Circuit,
    CircuitComponent,
    HaarBlock,
    Permutation,
    Phase,
    Rotation,
    Splitter,
)
from reptheory.parsing.exact_numbers import parse_integer
from reptheory.parsing.fixed_components import fixed_phase, fixed_rotation, fixed_splitter, fixed_unitary
from reptheory.parsing.foreign_types import reject_serialized
from reptheory.parsing.linear_angles import try_parse_linear_angle
from reptheory.parsing.loss_components import fixed_loss

_EXAMPLES_BY_KEYWORD = {
    "modes": "modes 4",
    "phase": "phase 0 phi, or phase 0 pi/4",
    "splitter": "splitter 0 1 theta, splitter 0 1 pi/2, or splitter 0 1 reflectivity 1/3",
    "rotation": "rotation 0 1 theta, or rotation 0 1 pi/4",
    "unitary": "unitary 0 1 [[1, 1], [1, -1]]/sqrt(2)",
    "permutation": "permutation 0 1 2 -> 1 2 0",
    "haar": "haar 0 1 2",
    "loss": "loss 0 transmittance 1/4",
}
_MODE = "[0-9]{1,9}"
_SEPARATOR = r"(?: ?, ?| )"
_MODE_LIST = rf"{_MODE}(?:{_SEPARATOR}{_MODE})*"
_PARAMETER_NAME = r"(?!(?i:pi|π|reflectivity)\b)[^\W\d]\w*"


def _parse_mode_list(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(_MODE, text)))


def _make_parametrized_splitter(modes: str, name: str, turns: str | None) -> Splitter:
    upper, lower = _parse_mode_list(modes)
    return Splitter((upper, lower), name, int(turns or 1))


def _make_parametrized_rotation(modes: str, name: str) -> Rotation:
    first_mode, second_mode = _parse_mode_list(modes)
    return Rotation((first_mode, second_mode), name)


_MODE_PAIR = rf"({_MODE}{_SEPARATOR}{_MODE}){_SEPARATOR}"
_COMPONENT_SYNTAXES: list[tuple[str, str, Callable[..., CircuitComponent]]] = [
    ("phase", rf"({_MODE}){_SEPARATOR}({_PARAMETER_NAME})", lambda mode, name: Phase(int(mode), name)),
    ("phase", rf"({_MODE}){_SEPARATOR}(.+)", lambda mode, angle: fixed_phase(int(mode), angle)),
    (
        "splitter",
        rf"{_MODE_PAIR}(?i:reflectivity)[ =]+(.+)",
        lambda x, r: fixed_splitter(_parse_mode_list(x), reflectivity=r),
    ),
    ("splitter", rf"{_MODE_PAIR}({_PARAMETER_NAME})(?: (?i:turns)[ =]+([12]))?", _make_parametrized_splitter),
    ("splitter", rf"{_MODE_PAIR}(.+)", lambda modes, angle: fixed_splitter(_parse_mode_list(modes), angle)),
    ("rotation", rf"{_MODE_PAIR}({_PARAMETER_NAME})", _make_parametrized_rotation),
    ("rotation", rf"{_MODE_PAIR}(.+)", lambda modes, angle: fixed_rotation(_parse_mode_list(modes), angle)),
    (
        "unitary",
        rf"({_MODE_LIST}){_SEPARATOR}(.*\[.*)",
        lambda modes, matrix: fixed_unitary(_parse_mode_list(modes), matrix),
    ),
    (
        "permutation",
        rf"({_MODE_LIST}) ?(?:->|→) ?({_MODE_LIST})",
        lambda x, y: Permutation(_parse_mode_list(x), _parse_mode_list(y)),
    ),
    ("loss", rf"({_MODE}){_SEPARATOR}(?i:transmittance)[ =]+(.+)", lambda mode, x: fixed_loss(int(mode), x)),
    ("haar", rf"({_MODE_LIST})", lambda modes: HaarBlock(_parse_mode_list(modes))),
]
"""The keyword, the argument pattern and the constructor of each accepted form. The first match is used."""
_LINEAR_ANGLE_SYNTAXES = {
    "phase": rf"({_MODE}){_SEPARATOR}(.+)",
    "splitter": rf"{_MODE_PAIR}(.+?)(?: (?i:turns)[ =]+[12])?",
    "rotation": rf"{_MODE_PAIR}(.+)",
}
"""For each keyword that takes a named angle, the pattern whose second group is that angle."""


def is_circuit_text(text: str) -> bool:
    """Return whether `text` is in the circuit text format, as opposed to an ensemble name or a path."""
    return "\n" in text.strip() or re.match(r"\s*(#|[A-Za-z]+\s+[0-9])", text) is not None


def parse_circuit_text(text: str, label: str = "circuit") -> Circuit:
    """Parse the circuit text format. A newline or a semicolon separates components, and # starts a comment.

    Parameters
    ----------
    text : str
        The components, optionally preceded by a line such as "modes 4".
    label : str
        The name of the circuit in reports and error messages.

    Examples
    --------
    >>> circuit = parse_circuit_text("haar 0 1; phase 1 pi/4; splitter 1 2 theta")
    >>> circuit.modes, circuit.parameters
    (3, ('theta',))
    """
    reject_serialized(text, f"the {label}")
    validate_size(len(text), MAX_INPUT_CHARACTERS, "The length of the circuit's text", "Build the circuit in Python.")
    modes: int | None = None
    components: list[CircuitComponent] = []
    for line_number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        for statement in filter(None, (" ".join(part.split()) for part in line.partition("#")[0].split(";"))):
            keyword, _, arguments = statement.partition(" ")
            try:
                if keyword.lower() == "modes":
                    if modes is not None or components:
                        raise InputError("The number of modes must be given once, before the components.")
                    modes = parse_integer(arguments, "The number of modes", minimum=1)
                    continue
                components += _parse_statement(keyword.lower(), arguments)
                if modes is not None and (max_mode := max(components[-1].modes)) >= modes:
                    raise InputError(f"There is no mode {max_mode}. The modes are 0 to {modes - 1}.")
            except InputError as error:
                raise type(error)(f"Line {line_number} of the {label}, {quote_value(statement)}: {error}") from None
    if modes is None and not components:
        raise InputError(f"The {label} is empty. Write one component per line, such as splitter 0 1 theta.")
    return Circuit(modes or 1 + max(max(part.modes) for part in components), tuple(components), label)


def _parse_statement(keyword: str, arguments: str) -> list[CircuitComponent]:
    """Return the components of one statement. An angle such as 2*t + pi/2 gives a fixed and a free component."""
    try:
        return [_parse_component(keyword, arguments)]
    except InputError:
        match = re.fullmatch(_LINEAR_ANGLE_SYNTAXES[keyword], arguments) if keyword in _LINEAR_ANGLE_SYNTAXES else None
        if not match or "reflectivity" in arguments.lower() or not (angle := try_parse_linear_angle(match[2])):
            raise
    # The plain form of the statement has the same modes and turns.
    free_component = _parse_component(keyword, arguments[: match.start(2)] + "t" + arguments[match.end(2) :])
    assert isinstance(free_component, Phase | Splitter | Rotation)
    free_component = replace(free_component, name=angle.name, multiple=angle.multiple)
    if angle.offset == 0:
        return [free_component]
    if isinstance(free_component, Phase):
        return [fixed_phase(free_component.mode, angle.offset), free_component]
    make_fixed = fixed_splitter if isinstance(free_component, Splitter) else fixed_rotation
    return [make_fixed(free_component.modes, angle.offset), free_component]


def _parse_component(keyword: str, arguments: str) -> CircuitComponent:
    """Return the component of one statement, given its first word `keyword` and the remaining text `arguments`."""
    if keyword not in _EXAMPLES_BY_KEYWORD:
        raise InputError(
            f"There is no component {quote_value(keyword)}. A line starts with one of"
            f" {', '.join(_EXAMPLES_BY_KEYWORD)}."
        )
    for syntax_keyword, pattern, constructor in _COMPONENT_SYNTAXES:
        if syntax_keyword == keyword and (match := re.fullmatch(pattern, arguments)):
            return constructor(*match.groups())
    raise InputError(
        f"The arguments do not match the syntax of this component. Write it as in {_EXAMPLES_BY_KEYWORD[keyword]}."
    )
