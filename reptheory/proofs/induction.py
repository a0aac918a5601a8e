"""The step region and the base cases of an induction on one integer symbol of a region."""

from typing import NamedTuple

from reptheory.exact.hypergeometric_sums import SymbolValues
from reptheory.exact.rational_functions import RationalFunction, make_symbol
from reptheory.model.scope import Scope, SizeBound
from reptheory.proofs.definedness import is_integer_polynomial
from reptheory.proofs.linear_forms import LinearForm
from reptheory.proofs.regions import Region
from reptheory.proofs.step_budget import UndecidedError


class BaseCase(NamedTuple):
    """The points at which the induction variable has the value in `values`. `region` is in the other symbols."""

    values: SymbolValues
    region: Region


class InductionPlan(NamedTuple):
    """Each point of a region is in one of `base_cases`, or lies `order` steps after a point of `step_region`.

    The region contains every point of `step_region` and the `order` points after it.
    """

    step_region: Region
    base_cases: list[BaseCase]


def plan_induction(region: Region, variable: str, order: int, offset: int = 0) -> InductionPlan:
    """Plan an induction on `region`, or raise UndecidedError if the bounds on `variable` do not allow one.

    Parameters
    ----------
    region : Region
        The domain. Each bound on `variable` must be a linear inequality in integers, and one a lower bound.
    variable : str
        The integer symbol that increases.
    order : int
        The number of consecutive values that determine the next one.
    offset : int
        The number of further base cases above each lower bound.

    Examples
    --------
    >>> plan = plan_induction(Region(Scope((SizeBound(make_symbol("n"), ">", 0),)), {"n"}), "n", 1, 1)
    >>> [case.values for case in plan.base_cases], next(plan.step_region.iter_points())
    ([{'n': 1}, {'n': 2}], {'n': 2})
    """
    symbol, step_region, starts = make_symbol(variable), region, []
    for bound in region.scope.bounds:
        if variable not in (difference := RationalFunction.from_value(bound.left) - bound.right).symbols:
            continue
        if bound.relation in ("==", "!=") or not is_integer_polynomial(difference, region):
            raise UndecidedError(f"the bound {bound} does not allow an induction on {variable}")
        slack = (-difference if "<" in bound.relation else difference) - int("=" not in bound.relation)
        if (slope := LinearForm.from_polynomial(slack).get_coefficient(variable)) > 1:
            raise UndecidedError(f"the bound {bound} does not allow an induction on {variable}")
        step_region = step_region.restrict(slack, ">=", offset if slope > 0 else -int(slope) * order)
        starts += [symbol - slack] if slope > 0 else []
    if not starts:
        raise UndecidedError(f"{variable} has no lower bound")
    cases = (_build_base_case(region, variable, start + i) for start in starts for i in range(order + offset))
    return InductionPlan(step_region, [case for case in cases if case.region.cones])


def _build_base_case(region: Region, variable: str, value: RationalFunction) -> BaseCase:
    values = {variable: value}
    bounds = (
        SizeBound((RationalFunction.from_value(bound.left) - bound.right).substitute(values), bound.relation, 0)
        for bound in region.scope.bounds
    )
    return BaseCase(values, Region(Scope(tuple(bounds)), region.integer_symbols - {variable}))
