"""The scope of a formula: the bounds on the sizes and the conditions on the parameters under which it holds."""

from dataclasses import dataclass
from typing import Literal

from reptheory.exact.domains import Argument, Surd, make_symbol
from reptheory.exact.rational_functions import RationalFunction
from reptheory.exact.sympy_conversion import to_plain_sympy

type ComparisonOperator = Literal[">=", "<=", ">", "==", "!="]


@dataclass(frozen=True)
class SizeBound:
    """One comparison between sizes, such as n <= m."""

    left: Argument
    relation: ComparisonOperator
    right: Argument

    def __str__(self) -> str:
        return f"{to_plain_sympy(self.left)} {self.relation} {to_plain_sympy(self.right)}"


@dataclass(frozen=True)
class SignCondition:
    """The condition `value >= 0` or `value != 0` on a real value, such as 1 - p >= 0."""

    value: Surd
    relation: Literal[">=", "!="]

    @property
    def symbols(self) -> frozenset[str]:
        """The names of the symbols in `value`."""
        return self.value.symbols

    @property
    def truth_value(self) -> bool | None:
        """Whether the condition holds, or None if `value` contains a symbol."""
        if self.symbols:
            return None
        return self.value.compute_sign() >= 0 if self.relation == ">=" else bool(self.value)

    @property
    def display_form(self) -> tuple[Surd, ComparisonOperator, Surd]:
        """The condition as (left, operator, right), solved for the symbol if `value` is linear in a single one.

        Examples
        --------
        >>> print(SignCondition(Surd.from_value(1 - 2 * make_symbol("p")), ">="))
        p <= 1/2
        """
        if len(self.symbols) == 1:
            [name] = self.symbols
            variable, function = Surd.from_value(make_symbol(name)), self.value.root_free_value
            if isinstance(function, RationalFunction):
                numerator, denominator = function.to_univariate()
                if (numerator.degree(), denominator.degree()) == (1, 0):
                    is_upper_bound = self.relation == ">=" and numerator[1] / denominator[0] < 0
                    return (
                        variable,
                        "<=" if is_upper_bound else self.relation,
                        Surd.from_value(-numerator[0] / numerator[1]),
                    )
        return self.value, self.relation, Surd.from_value(0)

    def __str__(self) -> str:
        left, relation, right = self.display_form
        return f"{to_plain_sympy(left)} {relation} {to_plain_sympy(right)}"


@dataclass(frozen=True)
class Scope:
    """The values of the symbols that satisfy all `bounds` and `conditions`. Sizes are integers; parameters are real.

    Examples
    --------
    >>> from reptheory import moments
    >>> moments(photons="n", modes="m", observable="n0").scope
    m >= 2, n >= 1, n <= m
    """

    bounds: tuple[SizeBound, ...] = ()
    conditions: tuple[SignCondition, ...] = ()
    even_sizes: tuple[Argument, ...] = ()
    """The sizes that must be even, such as that of a symplectic matrix."""

    def __bool__(self) -> bool:
        return bool(self.bounds or self.conditions or self.even_sizes)

    def __repr__(self) -> str:
        parities = tuple(f"{to_plain_sympy(size)} even" for size in self.even_sizes)
        return ", ".join(map(str, self.bounds + parities + self.conditions))
