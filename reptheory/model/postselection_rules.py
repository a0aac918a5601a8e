"""Postselection rules: a named subspace (unbunched, or a rail code), a condition on the counts, or both."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product

from reptheory.errors import InputError, PostselectionError, format_count, quote_value
from reptheory.model.postselection_conditions import (
    PHOTON_NUMBER,
    CountComparison,
    PostselectionCondition,
    combine_conditions,
    evaluate_condition,
    format_condition,
    iter_comparisons,
    split_conjuncts,
    substitute_photon_number,
    substitute_total,
)
from reptheory.model.sector import Occupations, Sector, validate_basis_size
from reptheory.model.statistics import FERMIONS, Statistics
from reptheory.model.symbolic_sizes import Size, normalise_size

SUBSPACE_NAMES = ("fock", "unbunched", "dual_rail")


@dataclass(frozen=True)
class PostselectionRule:
    """The set of accepted outcomes: those in a subspace (`unbunched` or `rails`) that satisfy `condition`.

    Examples
    --------
    >>> from reptheory.parsing.postselection_parser import parse_postselection
    >>> parse_postselection("Collision-Free & [0]==1").accepts((1, 0, 1))
    True
    """

    unbunched: bool = False
    rails: int = 0
    """The number q of modes per photon in a q-rail code, or 0 for no rail code."""
    condition: PostselectionCondition = True

    def __post_init__(self) -> None:
        if self.rails < 0 or (self.rails and self.unbunched):
            raise InputError(f"{self!r} is not a valid subspace. Give either unbunched or a positive number of rails.")

    @property
    def accepts_all(self) -> bool:
        """Whether there is no postselection."""
        return self == PostselectionRule()

    @cached_property
    def modes(self) -> frozenset[int]:
        """The modes that `condition` names."""
        return frozenset(mode for comparison in iter_comparisons(self.condition) for mode in comparison.modes)

    @property
    def has_total_condition(self) -> bool:
        """Whether `condition` compares the total count of all modes."""
        return any(comparison.is_total for comparison in iter_comparisons(self.condition))

    def substitute_total(self, total: int) -> PostselectionRule:
        """Return the rule simplified for outcomes whose counts sum to `total`. Its condition may be False."""
        return replace(self, condition=substitute_total(self.condition, total)) if self.has_total_condition else self

    def substitute_photon_number(self, photons: Size | None) -> PostselectionRule:
        """Return the rule with `photons` for n, as in total==n. If the rule has n, `photons` must be an int."""
        if all(comparison.value != PHOTON_NUMBER for comparison in iter_comparisons(self.condition)):
            return self
        if not isinstance(photons, int):
            raise PostselectionError(
                f"The postselection condition {quote_value(self)} contains n, which needs one fixed number of photons."
                " Give `photons` as a number, or write the count itself."
            )
        return replace(self, condition=substitute_photon_number(self.condition, photons))

    def restrict_to_statistics(self, statistics: Statistics) -> PostselectionRule:
        """Return the rule that accepts the same outcomes and, for fermions, no pattern with an occupation above 1."""
        return replace(self, unbunched=True) if statistics == FERMIONS and not self.rails else self

    def with_total(self, total: Size) -> PostselectionRule:
        """Return the rule that also requires the counts to sum to `total`, which may be symbolic."""
        return replace(
            self,
            condition=combine_conditions("&", [*split_conjuncts(self.condition), CountComparison((), "==", total)]),
        )

    @property
    def printable_condition(self) -> PostselectionCondition:
        """The condition without a symbolic total, which `unbunched` implies and the rule syntax cannot express."""
        operands = split_conjuncts(self.condition)
        printable = [
            operand
            for operand in operands
            if not isinstance(operand, CountComparison) or isinstance(operand.value, int | str)
        ]
        return self.condition if printable == operands else combine_conditions("&", printable)

    @property
    def support_width(self) -> int:
        """The number of modes that `condition` requires."""
        return max(self.modes, default=-1) + 1

    def build_subspace_comparisons(self, modes: Iterable[int]) -> list[CountComparison]:
        """Return the comparisons that define the subspace and involve any of `modes`."""
        if q := self.rails:
            return [
                CountComparison(tuple(range(q * block, q * block + q)), "==", 1)
                for block in sorted({i // q for i in modes})
            ]
        return [CountComparison((i,), "<=", 1) for i in sorted(modes)] if self.unbunched else []

    def to_condition(self, modes: int) -> PostselectionCondition:
        """Return the subspace and `condition` as a single condition on `modes` modes."""
        return combine_conditions("&", [*self.build_subspace_comparisons(range(modes)), self.condition])

    def accepts(self, outcome: Sequence[int]) -> bool:
        """Return whether the rule accepts `outcome`."""
        return evaluate_condition(self.to_condition(len(outcome)), outcome)

    def iter_accepted_outcomes(self, sector: Sector) -> Iterator[Occupations]:
        """Yield the accepted outcomes of `sector`. With a subspace, the outcomes outside it are never enumerated."""
        m, n = sector.modes, sector.photons
        patterns: Iterable[Occupations] = sector
        if self.rails and m != self.rails * n:
            return iter(())
        if q := self.rails:
            patterns = (sum(blocks, ()) for blocks in product(Sector(modes=q, photons=1), repeat=n))
        elif self.unbunched:
            patterns = (
                tuple(int(i in occupied_modes) for i in range(m)) for occupied_modes in combinations(range(m), n)
            )
        if q or self.unbunched:
            validate_basis_size(q**n if q else math.comb(m, n), sector)
        return (s for s in patterns if evaluate_condition(self.condition, s))

    def resolve_for_sizes(self, *, modes: Size, photons: Size) -> PostselectionRule:
        """Return the rule normalised for `modes` and `photons`, which may be symbolic, or raise InputError.

        A rail code uses the first q*n modes. Further modes are allowed if `condition` names them all. The code is
        then rewritten as comparisons, so that a resolved rule with `rails` always has m = q*n.

        Examples
        --------
        >>> rule = PostselectionRule(rails=2, condition=CountComparison((2,), "==", 0))
        >>> print(rule.resolve_for_sizes(modes=3, photons=1))
        [0,1]==1 & [2]==0
        """
        rule = self.substitute_photon_number(photons)
        rule = rule._resolve_rail_code(modes, photons) if self.rails else rule
        if isinstance(modes, int) and self.support_width > modes:
            raise InputError(
                f"The postselection condition {quote_value(self)} names mode {self.support_width - 1}, but mode indices"
                f" start at 0 and the number of modes is {modes}. Use indices up to {modes - 1}, or"
                f" `modes={self.support_width}`."
            )
        return rule

    def _resolve_rail_code(self, modes: Size, photons: Size) -> PostselectionRule:
        """Return the rule, with the rail code rewritten as comparisons if m > q*n. Raise if the code does not fit."""
        code, code_modes = PostselectionRule(rails=self.rails), normalise_size(self.rails * photons)
        if photons == 0:
            hint = "Use at least one photon."
        elif modes == code_modes:
            return self
        elif isinstance(modes, int) and isinstance(code_modes, int) and modes > code_modes:
            extra_modes = range(code_modes, modes)
            if self.modes.issuperset(extra_modes):
                return PostselectionRule(
                    condition=combine_conditions(
                        "&", [*self.build_subspace_comparisons(range(code_modes)), *split_conjuncts(self.condition)]
                    )
                )
            mode_list = ",".join(map(str, extra_modes)) if len(extra_modes) <= 8 else f"{code_modes},...,{modes - 1}"
            hint = (
                f"Use `modes={code_modes}` and a state of that length, or name the other modes: {code} &"
                f" [{mode_list}]==0."
            )
        else:
            hint = f"Use `modes={code_modes}`."
        raise PostselectionError(
            f"{code} needs {format_count(self.rails, 'mode')} per photon, but there are"
            f" {format_count(photons, 'photon')} in {format_count(modes, 'mode')}. {hint}"
        )

    def __str__(self) -> str:
        subspace = "unbunched" if self.unbunched else {0: "", 2: "dual_rail"}.get(self.rails, f"rails:{self.rails}")
        return (
            " & ".join(filter(None, [subspace, format_condition(self.printable_condition, is_nested=bool(subspace))]))
            or "fock"
        )
