"""The result type `HigherMoments`, and the mean of a product of costs."""

from dataclasses import dataclass

import sympy

from reptheory.analysis.higher_moment_values import HigherMomentValues, convert_to_output
from reptheory.engines.dispatch import create_cost_factor
from reptheory.engines.higher_moments import product_moments
from reptheory.errors import InputError, quote_value
from reptheory.model.problem import Problem
from reptheory.reports.higher_moments_report import HigherMomentsReport
from reptheory.results.moments import Moments


@dataclass(frozen=True, repr=False)
class HigherMoments(HigherMomentValues, Moments):
    """The exact Haar moments of one problem up to a given order, as returned by `moments` with `order`.

    Examples
    --------
    >>> from reptheory import moments
    >>> result = moments("1,1", "|1,1><1,1|", order=4)
    >>> result.moments, result.kurtosis
    ([1/3, 1/5, 1/7, 1/9], 15/7)
    """

    report_class = HigherMomentsReport


def mean_of_product(*costs: Problem | Moments) -> sympy.Expr:
    """Return E[f_1 ... f_t] for t costs that share one Haar-random interferometer.

    Each cost has its own state, observable, postselection condition and noise.

    Parameters
    ----------
    *costs : Problem or Moments
        One or more costs on the same number of modes, from `read_problem` or `moments`.

    Returns
    -------
    sympy.Expr
        The mean of the product. A formula holds wherever the formulas of all the costs hold.

    Examples
    --------
    >>> from reptheory import read_problem
    >>> first, second = read_problem("1,0", "n0", modes="m"), read_problem("0,1", "n1", modes="m")
    >>> mean_of_product(first, second)
    1/((m - 1)*(m + 1))
    """
    problems = [cost.problem if isinstance(cost, Moments) else cost for cost in costs]
    if not problems or not all(isinstance(problem, Problem) for problem in problems):
        raise InputError(
            f"{quote_value(list(costs))} are not costs. Give one or more results of read_problem(...) or moments(...)."
        )
    if len({problem.source.indistinguishability for problem in problems if problem.source.placeholder_definitions}) > 1:
        raise InputError(
            "The costs have different symbolic values of `indistinguishability`. Use the same parameter in all of them,"
            " or numbers."
        )
    distinct_costs = [
        create_cost_factor(problem) for index, problem in enumerate(problems) if problem not in problems[:index]
    ]
    factors = [cost for cost in distinct_costs for problem in problems if problem == cost.problem]
    return convert_to_output(product_moments.compute_product_mean(factors), problems)
