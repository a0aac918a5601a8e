"""The public calls `moments` and `anticoncentration`."""

from typing import Unpack

import sympy

from reptheory.errors import InputError
from reptheory.inputs.problem_input import read_problem
from reptheory.model.problem import Problem
from reptheory.parsing.exact_numbers import parse_integer
from reptheory.parsing.input_types import ObservableLike, StateLike
from reptheory.parsing.problem_options import ProblemOptions
from reptheory.results.moments import Moments


def moments(
    state: StateLike | Problem | None = None,
    observable: ObservableLike | None = None,
    *,
    order: int | str | None = None,
    encode: ObservableLike | None = None,
    **options: Unpack[ProblemOptions],
) -> Moments:
    """Return the exact moments of the cost f(U) = Tr[pi(U) rho pi(U)+ K O K] over random interferometers U.

    rho is the input state, O the observable, and K the projector on the outcomes that postselection accepts. The
    cost is not renormalised: a rejected shot has the value 0. With `order`, the result is a `HigherMoments`.

    Parameters
    ----------
    state : str, sequence of int, matrix or Problem, optional
        The input state, such as "1,0,1,0" or a state of Perceval or QuTiP, or a complete problem from
        `read_problem`. The default has `photons` photons, one per mode, or one per block of a rail code.
    observable : str, matrix, Operator or callable, optional
        The Hermitian observable, such as "n0" or "|1,1><1,1|". A callable maps an outcome to its value.
    order : int, optional
        The order of the highest moment, for the Haar ensemble.
    encode : str or matrix, optional
        A one-body generator G, such as "n0 + 2*n1", that encodes data x in U = U2 exp(ixG) U1 between two
        Haar-random unitaries. The result then has a `fourier_spectrum`.
    **options
        The other options of the problem:

        - `statistics`, "boson" (the default) or "fermion";
        - `modes` and `photons`, as integers or as expressions such as "m", "n" and "2n";
        - `postselect`, such as "unbunched", "dual_rail" or "[0,1]==1";
        - `ensemble` and `depth`, for "orthogonal", "matchgate" or a circuit in place of a Haar-random unitary;
        - `parameters`, the symbols that the other input may contain;
        - `transmittance`, `input_transmittances`, `brightness`, `indistinguishability`, `overlaps`, `g2`,
          `g2_distinguishable`, `detectors`, `efficiencies` and `noise`, for imperfect sources and detectors.

    Returns
    -------
    Moments
        The result, whose quantities are computed on first access.

    Raises
    ------
    InputError
        If the input is invalid, or postselection accepts no outcome.
    TooLargeError
        If the problem exceeds a size limit.

    Examples
    --------
    >>> moments("1,1", "|1,1><1,1|").variance
    4/45
    >>> moments(photons="n", modes="m", observable="n0").variance
    n*(m - n)/(m**2*(m + 1))
    """
    return build_moments(read_problem(state, observable, **options), order, encode)


def build_moments(problem: Problem, order: int | str | None, encode: ObservableLike | None = None) -> Moments:
    """Return the `Moments` of `problem` if `order` is None, and otherwise its `HigherMoments` up to `order`."""
    if order is None:
        return Moments(problem, encode=encode)
    from reptheory.results.higher_order_moments import HigherMoments  # imported late, since it loads SciPy

    return HigherMoments(problem, parse_integer(order, "The order", minimum=1), encode=encode)


def anticoncentration(state: StateLike | Problem | None = None, **options: Unpack[ProblemOptions]) -> sympy.Expr:
    """Return the anticoncentration measure P2 = D E sum_s p(s)^2 of arXiv:2604.14323.

    p(s) is the probability of the outcome s, and D the number of outcomes. P2 is 1 for a uniform distribution.

    Parameters
    ----------
    state : str, sequence of int, matrix or Problem, optional
        The input state, or a complete problem, as in `moments`.
    **options
        The other options of the problem, as in `moments`, except `postselect`.

    Returns
    -------
    sympy.Expr
        The value of P2.

    Raises
    ------
    InputError
        If `postselect` is given, since P2 is a sum over all outcomes.

    Examples
    --------
    >>> anticoncentration("1,0,1,0")
    13/7
    """
    if options.get("postselect") is not None:
        raise InputError("P2 is taken over all outcomes, so it cannot be given with `postselect`. Omit `postselect`.")
    return moments(state, None if isinstance(state, Problem) else 1, **options).anticoncentration
