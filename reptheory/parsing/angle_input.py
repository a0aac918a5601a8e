"""Parsing of the options `angles` and `init`: distributions such as normal(0,1/2), for a circuit or a parameter."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import accumulate, pairwise, product

from reptheory.errors import InputError, quote_value, validate_size
from reptheory.limits import MAX_RANGE_VALUES
from reptheory.model.angle_distributions import (
    AngleDistribution,
    ArcsinAngles,
    BetaAngles,
    IntervalAngles,
    NonuniformAngles,
    NormalAngles,
    PerParameterAngles,
    SingleDistribution,
    UniformAngles,
)
from reptheory.model.circuits import Circuit
from reptheory.parsing.fixed_components import parse_exact_angle

_DISTRIBUTION_HINT = "Use uniform, uniform(a,b), normal(centre,standard deviation), beta or arcsin"
_NAMED_DISTRIBUTIONS: dict[str, SingleDistribution] = {
    str(distribution): distribution for distribution in (UniformAngles(), BetaAngles(), ArcsinAngles())
}
_CALL_PATTERN = re.compile(r"(uniform|normal)\s*\(([^,]+),([^,]+)\)")
_RANGE_PATTERN = re.compile(r"(.*,)([^,]+)\.\.([^,:]+):([^,:]+)(\)\s*)", re.DOTALL)
_LISTED_PARAMETER_COUNT = 6


@lru_cache(maxsize=64)
def parse_distribution(
    text: str, hint: str = f"{_DISTRIBUTION_HINT}.", noun: str = "distribution"
) -> SingleDistribution:
    """Return the distribution that `text` names. `hint` and `noun` form the error for an unknown name.

    Examples
    --------
    >>> str(parse_distribution("Normal(pi/2, 0.1)")), parse_distribution("beta-random")
    ('normal(pi/2,1/10)', BetaAngles())
    """
    normalised = text.strip().lower()
    if distribution := _NAMED_DISTRIBUTIONS.get(re.sub(r"[-_]random$", "", normalised)):
        return distribution
    if ".." in text:
        raise InputError(
            f"{quote_value(text)} has a range. Only `table` and `scan` take one, as the last argument and with a step:"
            " normal(0,0.1..1:0.1)."
        )
    if not (call := _CALL_PATTERN.fullmatch(normalised)):
        raise InputError(f"There is no {noun} {quote_value(text)}. {hint}")
    return (IntervalAngles if call[1] == "uniform" else NormalAngles)(*map(parse_exact_angle, call.group(2, 3)))


def apply_angles(circuit: Circuit, value: object) -> Circuit:
    """Return `circuit` with the distributions of the text `value`, such as "beta; phi*=uniform".

    An entry without a name is for all the parameters that no other entry names. In a name, * matches any text.
    """
    if not isinstance(value, str):
        raise InputError(f"`angles` is {quote_value(value)}, but it must be text, such as 'normal(0,1/2)'.")
    if circuit.angles != UniformAngles():
        raise InputError(f"The circuit already has the angles {circuit.angles}, so it cannot be given with `angles`.")
    if not circuit.parameters:
        raise InputError(f"`angles` is the distribution of the free angles, but the {circuit.label} has none.")
    hint = f"{_DISTRIBUTION_HINT}. For a Haar-random unitary, use `ensemble='haar'`."
    entries = [
        (name.strip(), parse_distribution(text, hint))
        for name, _, text in (entry.rpartition("=") for entry in value.strip().removesuffix(";").split(";"))
    ]
    defaults = [distribution for name, distribution in entries if not name]
    if len(defaults) > 1:
        raise InputError(
            f"`angles` is {quote_value(value)}, which has {len(defaults)} distributions for the whole circuit. Give"
            " one, and name the parameters of the others, as in 'beta; phi0=uniform'."
        )
    angles = defaults[0] if len(entries) == len(defaults) else _resolve_entries(entries, circuit.parameters)
    return replace(circuit, angles=angles)


def _resolve_entries(entries: Sequence[tuple[str, SingleDistribution]], names: Sequence[str]) -> AngleDistribution:
    """Return the distribution of each of `names`. An entry with an empty pattern is the default."""
    assigned: dict[str, SingleDistribution] = {}
    for pattern, distribution in entries:
        if not pattern:
            continue
        glob = pattern.replace("[", "[[]").replace("?", "[?]")
        if not (matches := [name for name in names if fnmatchcase(name, glob)]):
            listed = ", ".join(names[:_LISTED_PARAMETER_COUNT]) + ", ..." * (len(names) > _LISTED_PARAMETER_COUNT)
            raise InputError(f"`angles` names {quote_value(pattern)}, but the free angles of the circuit are {listed}.")
        if repeated := [name for name in matches if name in assigned]:
            raise InputError(f"`angles` names the parameter {quote_value(repeated[0])} twice. Name it once.")
        assigned |= dict.fromkeys(matches, distribution)
    default = dict(entries).get("", UniformAngles())
    distributions = tuple((name, x) for name in names if isinstance(x := assigned.get(name, default), NonuniformAngles))
    text = "; ".join(f"{pattern}={x}" if pattern else str(x) for pattern, x in entries)
    return PerParameterAngles(distributions, text) if distributions else UniformAngles()


def expand_angle_ranges(value: str | Iterable[str]) -> list[str]:
    """Return one text for each distribution in `value`. The last argument of a distribution may be a range.

    Examples
    --------
    >>> expand_angle_ranges(["uniform,beta", "normal(0,0.5..1:1/2)"])
    ['uniform', 'beta', 'normal(0,1/2)', 'normal(0,1)']
    """
    texts = value if isinstance(value, Iterable) and not isinstance(value, str | dict) else [value]
    result: list[str] = []
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"The distribution {quote_value(text)} must be text, such as 'normal(0,1/2)'.")
        for item in _split_outside_brackets(text):
            if item.count("..") > 1:
                raise InputError(f"{quote_value(item)} has several ranges. Give a range for one distribution only.")
            result += map(";".join, product(*map(_expand_range, item.split(";"))))
    return result


def _split_outside_brackets(text: str) -> list[str]:
    """Split `text` at the commas that are not inside round brackets."""
    depths = accumulate((character == "(") - (character == ")") for character in text)
    separators = [index for index, depth in enumerate(depths) if text[index] == "," and not depth]
    return [text[start + 1 : stop] for start, stop in pairwise([-1, *separators, len(text)])]


def _expand_range(entry: str) -> list[str]:
    """Return `entry` once for each value of its range start..stop:step, or unchanged if it has none."""
    if not (match := _RANGE_PATTERN.fullmatch(entry)):
        return [entry]
    start, stop, step = map(parse_exact_angle, match.group(2, 3, 4))
    if not (start.is_real and step.is_positive and (stop - start).is_nonnegative):
        raise InputError(f"The range in {quote_value(entry)} must ascend, with a positive step, as in 0.1..1:0.1.")
    value_count = int((stop - start) / step) + 1
    validate_size(value_count, MAX_RANGE_VALUES, "The number of values in a range", "Use a larger step.")
    return [f"{match[1]}{start + index * step}{match[5]}" for index in range(value_count)]
