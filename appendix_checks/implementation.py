"""The library's maps, formulas and public functions, bundled in one value so that a mutant can replace any of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Protocol

import sympy
from flint import fmpq

from reptheory.algebra import operator_symbols, projectors
from reptheory.algebra.equivariant_maps import EquivariantMap, frame_operator, twirl, twirl_channel
from reptheory.algebra.exterior_polynomials import ExteriorPolynomial
from reptheory.algebra.harmonics import Polynomial
from reptheory.algebra.ladder import lowering, raising
from reptheory.algebra.operator_symbols import DifferentiablePolynomial
from reptheory.algebra.operators import Operator
from reptheory.algebra.projectors import decompose, projector
from reptheory.algebra.weight_multiplicities import weight_multiplicities
from reptheory.engines import spectral_bounds
from reptheory.engines.haar import equations
from reptheory.engines.protocol import ComponentFactor
from reptheory.exact import asymptotic_expansions
from reptheory.exact.domains import Argument, Coefficient, Surd, factorial, make_symbol
from reptheory.representations.dual_pairs import BOSONIC_PAIR, FERMIONIC_PAIR, DualPair
from reptheory.representations.frequency_multiplicities import compute_projector_multiplicity
from reptheory.results.asymptotics import asymptotics
from reptheory.results.asymptotics_result import Asymptotics
from reptheory.results.haar_integrals import integrate
from reptheory.results.higher_order_moments import mean_of_product
from reptheory.results.integral_result import Integral
from reptheory.results.irreps import Irrep
from reptheory.results.moment_functions import moments
from reptheory.results.moments import Moments
from reptheory.results.shadow_variances import filter_variance, shadow_variance
from simulators.effective.formula import compute_effective_term
from simulators.monte_carlo.determinants import Determinants

K, M, N, R = map(make_symbol, "kmnr")


type ProjectorTerm = Callable[[Argument, Argument, Argument, Argument], Coefficient]


class OperatorMap(Protocol):
    """A linear map on the polynomials that represent operators."""

    def __call__[P: DifferentiablePolynomial](self, symbol: P, /) -> P: ...


class AdjointAction(Protocol):
    """The map ad(E_ij) on the polynomials that represent operators."""

    def __call__[P: DifferentiablePolynomial](self, symbol: P, i: int, j: int, /) -> P: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Implementation:
    """The functions under test. Claims call the library through these fields, so proofs apply to the code users run."""

    max_photons: int
    dual_pair: DualPair
    fermionic: Implementation | None
    """The same functions with the fermionic dual pair. It is None in that implementation itself."""
    exterior_polynomial: type[ExteriorPolynomial]
    apply_lowering: OperatorMap
    apply_raising: OperatorMap
    apply_adjoint_action: AdjointAction
    apply_casimir: OperatorMap
    dimension: Callable[[Argument, Argument], Coefficient]
    weyl_dimension: Callable[[Argument, Argument], Coefficient]
    casimir_value: Callable[[Argument, Argument], Argument]
    ladder_value: Callable[[Argument, Argument, Argument], Argument]
    grading_value: Callable[[Argument, Argument], Argument]
    projector_term: ProjectorTerm
    mixed_traces: Callable[[equations.IndexedValues, Argument, Argument, Argument], Surd]
    moment_term: Callable[[Surd, Surd, Argument, Argument], Surd]
    second_moment: Callable[[equations.WeightedTermSum], Surd]
    variance: Callable[[equations.WeightedTermSum], Surd]
    gradient_variance: Callable[[equations.WeightedTermSum, Argument], Surd]
    frequency_multiplicity: Callable[[Argument, Argument, Argument, int], Surd]
    effective_term: Callable[..., sympy.Expr]
    spectral_range: Callable[..., spectral_bounds.SpectralInterval | None]
    expand_term: Callable[[Surd, int], asymptotic_expansions.AsymptoticExpansion]
    create_determinant_kernel: Callable[..., Determinants]
    # The public functions that `reptheory` exports.
    moments: Callable[..., Moments]
    asymptotics: Callable[..., Asymptotics]
    mean_of_product: Callable[..., sympy.Expr]
    integrate: Callable[..., Integral]
    lowering: Callable[[Operator], Operator]
    raising: Callable[[Operator], Operator]
    decompose: Callable[[Operator], projectors.Decomposition]
    projector: Callable[..., projectors.Projector]
    harmonics: Callable[[Polynomial], dict[int, Polynomial]]
    create_irrep: Callable[..., Irrep]
    multiply_irreps: Callable[[Irrep, Irrep], Mapping[Irrep, int]]
    branch_irrep: Callable[[Irrep], Mapping[Irrep, int]]
    twirl: Callable[[Operator], Operator]
    twirl_channel: Callable[[list[Operator]], EquivariantMap]
    frame_operator: Callable[..., EquivariantMap]
    shadow_variance: Callable[..., sympy.Expr]
    filter_variance: Callable[..., sympy.Expr]
    weight_multiplicities: Callable[..., dict[tuple[int, ...], int]]

    @staticmethod
    def from_library(max_photons: int, dual_pair: DualPair = BOSONIC_PAIR) -> Implementation:
        """Return the library's own, unmodified functions. Proofs that treat each n separately stop at `max_photons`."""
        return Implementation(
            max_photons=max_photons,
            dual_pair=dual_pair,
            fermionic=None if dual_pair is FERMIONIC_PAIR else Implementation.from_library(max_photons, FERMIONIC_PAIR),
            exterior_polynomial=ExteriorPolynomial,
            apply_lowering=operator_symbols.apply_lowering,
            apply_raising=operator_symbols.apply_raising,
            apply_adjoint_action=operator_symbols.apply_adjoint_action,
            apply_casimir=operator_symbols.apply_casimir,
            dimension=dual_pair.compute_irrep_dimension,
            weyl_dimension=dual_pair.compute_weyl_dimension,
            casimir_value=dual_pair.compute_casimir_value,
            ladder_value=dual_pair.compute_ladder_value,
            grading_value=dual_pair.compute_grading_value,
            projector_term=partial(_compute_projector_term, dual_pair),  # a new cache key for `bilinear_forms`
            mixed_traces=partial(equations.compute_mixed_trace, dual_pair=dual_pair),
            moment_term=partial(equations.compute_moment_term, dual_pair=dual_pair),
            second_moment=equations.compute_second_moment,
            variance=equations.compute_variance,
            gradient_variance=partial(equations.compute_gradient_variance, dual_pair=dual_pair),
            frequency_multiplicity=partial(compute_projector_multiplicity, dual_pair=dual_pair),
            effective_term=compute_effective_term,
            spectral_range=spectral_bounds.compute_spectral_interval,
            expand_term=asymptotic_expansions.expand_hypergeometric_term,
            create_determinant_kernel=Determinants,
            moments=cache(moments),  # several checks read one result
            asymptotics=asymptotics,
            mean_of_product=cache(mean_of_product),
            integrate=cache(integrate),
            lowering=lowering,
            raising=raising,
            decompose=decompose,
            projector=projector,
            harmonics=Polynomial.harmonics,
            create_irrep=Irrep,
            multiply_irreps=Irrep.__mul__,
            branch_irrep=Irrep.branch,
            twirl=twirl,
            twirl_channel=twirl_channel,
            frame_operator=frame_operator,
            shadow_variance=cache(shadow_variance),
            filter_variance=cache(filter_variance),
            weight_multiplicities=weight_multiplicities,
        )

    def compute_gradient_factor(self, k: Argument, m: Argument) -> Coefficient:
        """Return the factor of T_k in Eq. (5), which should be c_k / m^2."""
        return extract_term_factor(lambda total: self.gradient_variance(total, m), k)

    def compute_projector_coefficient(self, k: Argument, r: Argument, n: Argument = N) -> Coefficient:
        """Return the projector coefficient b(k,r) at n photons, for a symbolic m >= 2."""
        return self.projector_term(k, r, M, n) / (self.dual_pair.compute_sector_dimension(M, n) * factorial(n - r) ** 2)


def extract_term_factor(equation: Callable[[equations.WeightedTermSum], Surd], k: Argument) -> Coefficient:
    """Return the factor of T_k in `equation`. A symbolic k is assumed to be in the range of the equation's sum."""

    def select_factor(factor: ComponentFactor, first_component: int) -> Surd:
        return Surd.from_value(0 if isinstance(k, int) and k < first_component else factor(k))

    return get_sole_coefficient(equation(select_factor))


def _compute_projector_term(dual_pair: DualPair, k: Argument, r: Argument, m: Argument, n: Argument) -> Coefficient:
    """Return D (n-r)!^2 b(k,r).

    For integer k and r, the value comes from the code that evaluates component norms, applied to the profile
    that is 1 at level r and 0 elsewhere.
    """
    if not (isinstance(k, int) and isinstance(r, int)):
        return dual_pair.compute_projector_coefficient(k, r, m, n) * dual_pair.compute_sector_dimension(m, n)

    def compute_trace(level: Argument) -> Surd:
        return equations.compute_swap_trace(lambda level: Surd.from_value(int(level == r)), level, n)

    return get_sole_coefficient(
        equations.compute_component_norm(
            lambda k: equations.compute_mixed_trace(compute_trace, k, m, n, dual_pair), k, m, n, dual_pair
        )
        * dual_pair.compute_sector_dimension(m, n)
    )


def get_sole_coefficient(value: Surd) -> Coefficient:
    """Return the coefficient of `value`, which must contain no square root, in the coefficient's own domain."""
    [coefficient] = value.coefficients or [fmpq(0)]
    return coefficient
