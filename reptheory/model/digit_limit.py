"""The check on the length of the numbers that are computed while input is parsed."""

import math

from reptheory.errors import validate_size
from reptheory.exact.surd import Surd
from reptheory.limits import MAX_NUMBER_DIGITS


def validate_digit_count(value: Surd) -> Surd:
    """Return `value`, or raise TooLargeError if one of its numerators or denominators has too many digits."""
    bits = value.height_bits
    validate_size(
        int(bits * math.log10(2)), MAX_NUMBER_DIGITS, "The number of digits in a number", "Use a smaller power."
    )
    return value
