"""Noisy problems whose cost is a multiple of an ideal cost.

If only shots without a lost photon are accepted, a uniform transmittance eta multiplies the cost by eta^n. All
formulas and size limits of the ideal engine then apply.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from reptheory.engines.detector_model import (
    DetectedPostselection,
    build_detected_postselection,
    compute_uniform_transmittance,
    to_measured_observable,
)
from reptheory.engines.haar import equations
from reptheory.engines.haar.haar_engine import HaarEngine
from reptheory.engines.protocol import IDENTITY_OBSERVABLE, ComponentDecomposition, Engine
from reptheory.exact.domains import Argument, Surd, power
from reptheory.model.measurement import Measurement
from reptheory.model.noise import Source
from reptheory.model.observables import Observable, OperatorExpression
from reptheory.model.postselection_conditions import CountComparison, split_conjuncts
from reptheory.model.problem import Problem
from reptheory.model.states import State, SymbolicFockState


class UniformLossEngine(Engine):
    """Moments of a noisy problem that accepts only shots without a lost photon: eta^n times an ideal cost."""

    def __init__(self, problem: Problem, ideal_problem: Problem, engine_class: type[HaarEngine]) -> None:
        self.ideal_problem, self.ideal_engine = ideal_problem, engine_class(ideal_problem)
        self.m = self.ideal_engine.m
        self.n = self.ideal_engine.n
        self.transmittance = compute_uniform_transmittance(problem)
        self.to_measured: Callable[[Observable], Observable] = cache(
            lambda x: to_measured_observable(x, problem.measurement.detectors)
        )
        self._scale, self._problem = power(self.transmittance, self.n), problem

    @staticmethod
    def try_from_problem(problem: Problem, engine_class: type[HaarEngine] = HaarEngine) -> UniformLossEngine | None:
        """Return the engine for `problem`, or None if its cost is not a multiple of one of `engine_class`."""
        source, n = problem.source, problem.photons
        if not isinstance(problem.state, State | SymbolicFockState) or source.g2 or source.input_losses:
            return None
        selection, eta = build_detected_postselection(problem), compute_uniform_transmittance(problem)
        if selection.click_modes or problem.measurement.detectors.unequal_efficiencies or eta == 0:
            return None
        if selection.total_condition is not True and not (
            selection.accepts_total(n) if isinstance(n, int) else selection.requires_at_least(n)
        ):
            return None
        rejects_losses = selection.requires_at_least(n) or (
            isinstance(n, int) and _compute_min_accepted_photons(selection) >= n
        )
        if not (eta == 1 or selection.rule.rails or rejects_losses):
            return None
        observable = to_measured_observable(problem.observable, problem.measurement.detectors)
        if isinstance(observable, OperatorExpression):
            observable = replace(observable, ket_patterns=frozenset())  # kets with fewer photons contribute zero
        return UniformLossEngine(
            problem,
            replace(problem, source=Source(), measurement=Measurement(observable, selection.rule)),
            engine_class,
        )

    @property
    def acceptance(self) -> Surd:
        """The mean probability that an outcome is accepted."""
        return self.ideal_engine.acceptance * self._scale

    @property
    def components(self) -> ComponentDecomposition:
        """The terms of Eq. (3), with the loss absorbed into the observable."""
        return self

    @property
    def ideal_reduction(self) -> UniformLossEngine:
        """The ideal problem and the transmittance that rescales its cost."""
        return self

    def validate_limits(self, *observables: Observable) -> None:
        """Raise TooLargeError if the ideal problem exceeds a size limit for `observables`."""
        self.ideal_engine.validate_limits(*map(self.to_measured, observables))

    def get_max_component(self, *observables: Observable) -> Argument:
        """Return the highest k at which every one of `observables` can have a nonzero component."""
        return self.ideal_engine.get_max_component(*map(self.to_measured, observables))

    def compute_mean(self, x: Observable, y: Observable = IDENTITY_OBSERVABLE) -> Surd:
        """Return the mean cost of X, or for Y = X the single-shot mean square."""
        return self.ideal_engine.compute_mean(self.to_measured(x), self.to_measured(y)) * self._scale

    def compute_covariance(self, x: Observable, y: Observable) -> Surd:
        """Return the covariance of the costs of `x` and `y`."""
        return self._scale_second_moment(self.ideal_engine.compute_covariance(self.to_measured(x), self.to_measured(y)))

    def compute_gradient_variance(self, x: Observable) -> Surd:
        """Return the gradient variance of the cost of `x`, Eq. (5)."""
        return self._scale_second_moment(self.ideal_engine.compute_gradient_variance(self.to_measured(x)))

    def compute_generator_factor(self, generator: Observable) -> Surd:
        """Return Eq. (5) for `generator`, divided by its average over an orthonormal basis of generators."""
        return self.ideal_engine.compute_generator_factor(generator)

    def compute_anticoncentration(self) -> Surd:
        """Raise an InputError, because P2 is defined for ideal sources and detectors only."""
        self._problem.validate_ideal("The anticoncentration P2")
        return self.ideal_engine.compute_anticoncentration()

    def get_state_norms(self, *observables: Observable) -> equations.IndexedValues:
        """Return |P_k rho|^2 of the state before the loss."""
        return self.ideal_engine.get_state_norms(*map(self.to_measured, observables))

    def get_inner_products(self, x: Observable, y: Observable) -> equations.IndexedValues:
        """Return <P_k X, P_k Y> as a function of k, with the loss absorbed into both observables."""
        return lambda k: self._scale_second_moment(
            self.ideal_engine.get_inner_products(self.to_measured(x), self.to_measured(y))(k)
        )

    def get_moment_terms(self, x: Observable, y: Observable) -> equations.IndexedValues:
        """Return T_k as a function of k."""
        return lambda k: self._scale_second_moment(
            self.ideal_engine.get_moment_terms(self.to_measured(x), self.to_measured(y))(k)
        )

    def _scale_second_moment(self, value: Surd) -> Surd:
        return value * self._scale * self._scale


def _compute_min_accepted_photons(selection: DetectedPostselection) -> int:
    """Return a lower bound on the photons of an accepted outcome, from comparisons on disjoint modes."""
    min_photons, used_modes = 0, set[int]()
    for part in split_conjuncts(selection.rule.condition):
        if (
            isinstance(part, CountComparison)
            and part.comparison in ("==", ">=", ">")
            and used_modes.isdisjoint(part.modes)
        ):
            min_photons += part.value + (part.comparison == ">")
            used_modes.update(part.modes)
    return min_photons
