"""Reference characters of U(m), as quotients of two alternating polynomials (Weyl's character formula)."""

from collections.abc import Sequence
from itertools import permutations

from flint import fmpz_mpoly, fmpz_mpoly_ctx

from appendix_checks.reference.weingarten import count_inversions


def compute_character_terms(highest_weight: Sequence[int]) -> dict[tuple[int, ...], int]:
    """Return the coefficient of each Laurent monomial of the character, keyed by its exponents.

    >>> compute_character_terms((1, -1))
    {(1, -1): 1, (0, 0): 1, (-1, 1): 1}
    """
    m, shift = len(highest_weight), highest_weight[-1]
    ring = fmpz_mpoly_ctx.get(("x", m), "lex")

    def build_alternant(weight: Sequence[int]) -> fmpz_mpoly:
        exponents = [entry + m - 1 - index for index, entry in enumerate(weight)]
        orders = permutations(range(m))
        return ring.from_dict({tuple(exponents[i] for i in order): (-1) ** count_inversions(order) for order in orders})

    quotient = build_alternant([entry - shift for entry in highest_weight]) / build_alternant([0] * m)
    return {tuple(int(x) + shift for x in exponents): int(count) for exponents, count in quotient.terms()}
