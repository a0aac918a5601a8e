"""Linear combinations of square roots of integers, in normal form, with coefficients of any type."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

from reptheory.errors import validate_size
from reptheory.limits import MAX_SQUARE_ROOT_PRODUCTS


class RootSum[C]:
    """An immutable sum of c_d * sqrt(d) over distinct square-free integers d, where sqrt(-d) is i*sqrt(d).

    These roots are linearly independent, so the sum is zero only if every c_d is. The coefficients are real.
    Code that is linear in them need not handle the roots: it calls `map_coefficients`, `split_coefficients`
    or `apply_bilinear`. The *parts* of a sum are the mapping from each radicand d to c_d.
    """

    __slots__ = ("_parts",)

    def __init__(self, parts: Mapping[int, C]) -> None:
        self._parts: dict[int, Any] = {d: c for d, c in parts.items() if c}

    @classmethod
    def from_pairs[B](cls, pairs: Iterable[tuple[int, B]], combine: Callable[[list[B]], C]) -> Self:
        """Return the sum of the (radicand, value) `pairs`. `combine` reduces each radicand's values to one."""
        groups: dict[int, list[B]] = defaultdict(list)
        for d, value in pairs:
            groups[d].append(value)
        return cls({d: combine(group) for d, group in groups.items()})

    def __iter__(self) -> Iterator[tuple[int, C]]:
        """Yield each radicand d with its coefficient."""
        return iter(self._parts.items())

    @property
    def coefficients(self) -> list[C]:
        """The nonzero coefficients."""
        return list(self._parts.values())

    def map_coefficients(self, linear_map: Callable[[C], C]) -> Self:
        """Return the sum with the real-linear function `linear_map` applied to every coefficient."""
        return type(self)({d: linear_map(c) for d, c in self._parts.items()})

    def split_coefficients[Key, B](self, linear_map: Callable[[C], Iterable[tuple[Key, B]]]) -> dict[Key, dict[int, B]]:
        """Apply the real-linear `linear_map`, which yields (key, value) pairs, and return the parts for each key."""
        parts_by_key: dict[Key, dict[int, B]] = defaultdict(dict)
        for d, c in self._parts.items():
            for key, image in linear_map(c):
                parts_by_key[key][d] = image
        return parts_by_key

    def apply_bilinear[B](self, other: RootSum[B], bilinear_map: Callable[[C, B], Any]) -> dict[int, Any]:
        """Return the parts of the product with `other`, using `bilinear_map` to multiply two coefficients."""
        if len(self._parts) == 1 and 1 in self._parts:
            c = self._parts[1]
            return {e: bilinear_map(c, b) for e, b in other._parts.items()}
        if len(self._parts) > 1:
            pair_count = len(self._parts) * len(other._parts)
            validate_size(
                pair_count,
                MAX_SQUARE_ROOT_PRODUCTS,
                "The number of products of square roots",
                "Use fewer distinct roots.",
            )
        parts: dict[int, Any] = {}
        for d, c in self._parts.items():
            for e, b in other._parts.items():
                radicand, value = d * e, bilinear_map(c, b)
                if d != 1 and e != 1:
                    common_factor = math.gcd(d, e)
                    radicand = radicand // common_factor**2
                    value = value * (-common_factor if d < 0 and e < 0 else common_factor)
                parts[radicand] = parts[radicand] + value if radicand in parts else value
        return parts

    def _add_parts(self, other: RootSum[C]) -> Self:
        parts = dict(self._parts)
        for d, c in other._parts.items():
            parts[d] = parts[d] + c if d in parts else c
        return type(self)(parts)

    def __neg__(self) -> Self:
        return type(self)({d: -c for d, c in self._parts.items()})

    def conjugate(self) -> Self:
        """Return the complex conjugate."""
        return self if self.is_real else type(self)({d: -c if d < 0 else c for d, c in self._parts.items()})

    @property
    def is_real(self) -> bool:
        """Whether the imaginary part is zero."""
        return min(self._parts, default=1) > 0

    def __bool__(self) -> bool:
        return bool(self._parts)

    def __eq__(self, other: object) -> bool:
        return self._parts == other._parts if isinstance(other, RootSum) else NotImplemented
