"""Code check: the moments of parametrised circuits, against direct integration of the cost over the angles."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import sympy
from flint import fmpq

from appendix_checks.claims.code.comparison import (
    IGNORED_POSTSELECTION,
    MomentsRequest,
    check_equal,
    format_request,
    get_cached_reference,
    make_code_check,
    mutate_argument,
)
from appendix_checks.implementation import Implementation
from appendix_checks.mutants import Mutant
from appendix_checks.outcomes import CheckOutcome, check_condition
from appendix_checks.reference.angle_integration import CircuitState
from appendix_checks.reference.optical_model import LabelledPhoton, compute_counting_moments
from reptheory.exact.surd import IMAGINARY, ONE
from reptheory.model.circuits import Circuit, Fixed, HaarBlock, Loss, Permutation, Phase, Splitter

type CircuitCase = tuple[MomentsRequest, Callable[[], list[sympy.Expr]]]
FIXED_UNITARY = ((ONE * 3 / 5, IMAGINARY * -4 / 5), (ONE * 4 / 5, IMAGINARY * 3 / 5))
_FIXED_COMPONENT = Fixed((0, 1), FIXED_UNITARY)
_CYCLIC_SHIFT = Permutation((0, 1, 2), (1, 2, 0))
_MIXED_CIRCUIT = Circuit(
    3, (Splitter((1, 2), "a"), _FIXED_COMPONENT, _CYCLIC_SHIFT, Splitter((0, 1), "b"), Splitter((1, 2), "c", 2))
)
_PHASE_CIRCUIT = Circuit(3, (Splitter((0, 1), "a", 2), Phase(0, "b"), _FIXED_COMPONENT), "circuit with a phase")


def _compute_mesh_moments() -> list[sympy.Expr]:
    state = CircuitState({(1, 0, 1): 1}, angle_count=4)
    for first_mode in (0, 1):
        state.apply_splitter([first_mode, first_mode + 1])
        state.apply_phase(first_mode)
    return state.compute_moments(lambda s, t: (s == t and max(s) == 1) * (s[0] + 3 * s[2]))


def apply_fixed_unitary(state: CircuitState, modes: list[int]) -> None:
    """Apply the matrix `FIXED_UNITARY` to two `modes` of `state`."""
    state.apply_matrix(modes, [[fmpq(3, 5), state.i * fmpq(-4, 5)], [fmpq(4, 5), state.i * fmpq(3, 5)]])


def _compute_mixed_circuit_moments() -> list[sympy.Expr]:
    state = CircuitState({(1, 0, 0): 1, (0, 0, 1): 2}, angle_count=3)
    state.apply_splitter([1, 2])
    apply_fixed_unitary(state, [0, 1])
    state.apply_matrix([0, 1, 2], [[0, 0, 1], [1, 0, 0], [0, 1, 0]])
    state.apply_splitter([0, 1])
    state.apply_splitter([1, 2], turns=2)
    return state.compute_moments(lambda s, t: s[1] * t[2] + s[2] * t[1] + s[0] * t[0])


def _compute_phase_circuit_moments() -> list[sympy.Expr]:
    state = CircuitState({(1, 1, 0): 1}, angle_count=2)
    state.apply_splitter([0, 1], turns=2)
    state.apply_phase(0)
    apply_fixed_unitary(state, [0, 1])
    return state.compute_moments(lambda s, t: 2 * (s == t == (1, 1, 0)))


def _compute_lossy_circuit_moments() -> list[sympy.Expr]:
    """Model the loss as a fixed unitary that couples mode 0 to an environment, mode 2."""
    state = CircuitState({(1, 1, 0): 1}, angle_count=2)
    state.apply_splitter([0, 1])
    apply_fixed_unitary(state, [0, 2])
    state.apply_splitter([0, 1])
    return state.compute_moments(lambda s, t: (s == t and max(s) == 1) * s[0])


_LOSSY_CIRCUIT = Circuit(2, (Splitter((0, 1), "a"), Loss(0, ONE * 9 / 25), Splitter((0, 1), "b")), "lossy circuit")
CASES: list[CircuitCase] = [
    (
        {"state": "1,1", "observable": "n0", "postselect": "unbunched & total>=1", "ensemble": _LOSSY_CIRCUIT},
        _compute_lossy_circuit_moments,
    ),
    (
        {"state": "1,0,1", "observable": "n0 + 3*n2", "postselect": "unbunched", "ensemble": "mesh", "depth": 2},
        _compute_mesh_moments,
    ),
    (
        {"state": "|1,0,0> + 2|0,0,1>", "observable": "adag1*a2 + adag2*a1 + n0", "ensemble": _MIXED_CIRCUIT},
        _compute_mixed_circuit_moments,
    ),
    (
        {"state": "1,1,0", "observable": "8*click(0)*click(1)", "transmittance": "1/2", "ensemble": _PHASE_CIRCUIT},
        _compute_phase_circuit_moments,
    ),
]
_HAAR_BLOCK_REQUEST: MomentsRequest = {
    "state": "1,1,0",
    "observable": "n0^2",
    "ensemble": Circuit(3, (HaarBlock((0, 1, 2)),), "Haar block"),
}


def compare_circuit_moments(implementation: Implementation, cases: list[CircuitCase]) -> Iterator[CheckOutcome]:
    """Compare the mean, the variance and every gradient variance of each of `cases` with its reference values."""
    for request, compute_reference in cases:
        result, case = implementation.moments(**request), format_request(request)
        gradient_variances = {f"gradient variance of {name}": x for name, x in result.gradient_variances.items()}
        actual = {"mean": result.mean, "variance": result.variance, **gradient_variances}
        for (name, value), expected in zip(actual.items(), get_cached_reference(compute_reference), strict=True):
            yield check_condition(
                sympy.expand(value) == expected, f"for {case}, the {name} is {value} in place of {expected}", case
            )


def check_circuit_moments(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the moments of `CASES`, and the variance of a Haar block."""
    yield from compare_circuit_moments(implementation, CASES)
    haar_moments = compute_counting_moments(
        [(1, [[LabelledPhoton(0), LabelledPhoton(1)]])], [1] * 3, lambda a, b, c: a * a
    )
    yield check_equal(
        format_request(_HAAR_BLOCK_REQUEST),
        "variance",
        implementation.moments(**_HAAR_BLOCK_REQUEST).variance,
        haar_moments.variance,
    )


def _double_splitter_range(implementation: Implementation) -> Implementation:
    """Return an implementation in which every beam splitter's angle is uniform on [0, 4 pi)."""

    def double_range(circuit: object) -> object:
        if not isinstance(circuit, Circuit):
            return circuit
        components = (replace(x, turns=2) if isinstance(x, Splitter) else x for x in circuit.components)
        return replace(circuit, components=tuple(components))

    return replace(
        implementation,
        moments=lambda ensemble, **options: implementation.moments(ensemble=double_range(ensemble), **options),
    )


CLAIM = make_code_check(
    "The library's moments of circuits",
    "The mean, the variance and the gradient variance of each angle are the integrals over the circuit's angles.",
    check_circuit_moments,
    method="The cost is expanded in the cosines and sines of the angles, differentiated, squared, and"
    " integrated term by term. A Haar block is integrated with the Weingarten function.",
    assumed_results="Weingarten's formula.",
    mutants=[
        IGNORED_POSTSELECTION,
        Mutant("every splitter's angle makes two turns", _double_splitter_range),
        mutate_argument("a photon enters another mode", "state", lambda text: text.replace("|0,0,1>", "|0,1,0>")),
    ],
)
