"""The formula for O_eff, which the sampler evaluates on floats and `certify` proves on symbols."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import sympy
    from numpy.typing import NDArray

type EffectiveOperand = float | NDArray[np.float64] | sympy.Expr


def compute_effective_term(
    outcome: EffectiveOperand,
    success: EffectiveOperand,
    *,
    p: EffectiveOperand,
    ratio: EffectiveOperand,
    overlap: EffectiveOperand,
    accepted: EffectiveOperand,
    mixing: EffectiveOperand,
) -> NDArray[np.float64] | sympy.Expr:
    """Return the term of O_eff for one outcome x, which is linear in O_x (`outcome`) and in O_succ (`success`).

    `p` is a_x/s, `ratio` is sqrt(q_x/p_x) and `overlap` is B, both after mixing, and `accepted` is s.
    """
    return (mixing - 1) * overlap * ratio * (outcome - p * success) / accepted
