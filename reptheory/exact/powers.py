"""Exponentiation in any monoid."""

from collections.abc import Callable


def power_by_squaring[T](base: T, exponent: int, identity: T, multiply: Callable[[T, T], T]) -> T:
    """Return `base` to the non-negative power `exponent`, in the monoid with the given `identity` and `multiply`."""
    if exponent <= 1:
        return base if exponent else identity
    half_power = power_by_squaring(base, exponent // 2, identity, multiply)
    return multiply(multiply(half_power, half_power), base) if exponent % 2 else multiply(half_power, half_power)
