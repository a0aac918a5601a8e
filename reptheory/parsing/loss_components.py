"""Construction of a loss between the components of a circuit from a number in any notation."""

import math

from flint import fmpq

from reptheory.errors import InputError, quote_value
from reptheory.exact.surd import ONE, Surd
from reptheory.model.circuits import Loss
from reptheory.parsing.exact_numbers import expand_percentage, parse_scalar_with_rounding
from reptheory.parsing.input_types import NumberLike


def fixed_loss(mode: int, transmittance: NumberLike | None = None, *, loss: NumberLike | None = None) -> Loss:
    """Return a loss on one mode of a circuit, which each photon survives with the probability `transmittance`.

    Parameters
    ----------
    mode : int
        The mode index, from 0.
    transmittance : number or str, optional
        A rational number from 0 to 1. A float with no exact meaning is rounded, which makes results approximate.
    loss : number or str, optional
        In place of `transmittance`, the probability that a photon is lost, as in Perceval's `LC`.

    Returns
    -------
    Loss
        The component.

    Examples
    --------
    >>> fixed_loss(0, "25%").transmittance, fixed_loss(0, loss=0.1).transmittance
    (1/4, 9/10)
    """
    if (transmittance is None) == (loss is None):
        raise InputError("A loss needs exactly one of `transmittance` and `loss`, as in fixed_loss(0, '1/4').")
    name, value = ("transmittance", transmittance) if loss is None else ("loss", loss)
    number, rounding = parse_scalar_with_rounding(expand_percentage(value))
    if number.rational_value is None or not 0 <= number.rational_value <= 1:
        raise InputError(
            f"The {name} is {quote_value(value)}, but it must be a rational number from 0 to 1, as 1/4 is."
        )
    probability = number if loss is None else ONE - number
    if not rounding:
        return Loss(mode, probability)
    amplitude = fmpq(*math.sqrt(complex(probability).real).as_integer_ratio())
    return Loss(mode, Surd.from_value(amplitude**2), f"the {name} {value} on mode {mode}")
