"""Code check: the moments over matchgates, from text input, against integration over Hurwitz's angles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from appendix_checks.claims.code import comparison
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference.matchgate_rotations import MatchgateMoments, Matrix, build_majoranas, compute_moments


@dataclass(frozen=True)
class _Case:
    """A problem as text, and as vectors and a function of the Majorana matrices that no parser reads."""

    modes: int
    state: str
    vectors: tuple[tuple[complex, ...], ...]
    """Vectors whose outer products sum to a multiple of the state."""
    observable: str
    build_observable: Callable[[list[Matrix]], Matrix]
    postselect: str = "fock"
    accepted_indices: tuple[int, ...] | None = None
    is_symbolic: bool = False

    def compute_reference(self) -> MatchgateMoments:
        vectors, projector = np.array(self.vectors, complex), np.eye(2**self.modes)
        if self.accepted_indices is not None:
            projector *= np.isin(range(len(projector)), self.accepted_indices)
        observable = projector @ self.build_observable(build_majoranas(self.modes)) @ projector
        return compute_moments(vectors.T @ vectors.conj(), observable)


def _build_annihilator(g: list[Matrix], mode: int) -> Matrix:
    return (g[2 * mode] + 1j * g[2 * mode + 1]) / 2


def _build_number(g: list[Matrix], mode: int) -> Matrix:
    return _build_annihilator(g, mode).T @ _build_annihilator(g, mode)


def _build_pairing(g: list[Matrix]) -> Matrix:
    pair = _build_annihilator(g, 1) @ _build_annihilator(g, 0)
    return pair + pair.T


CASES = [
    _Case(1, "|0> + 2i|1>", ((1, 2j),), "gamma0 + n0", lambda g: g[0] + _build_number(g, 0)),
    _Case(
        2,
        "|0,0> + 2|1,1>",
        ((1, 0, 0, 2),),
        "n0 + 2*n1 + adag0*adag1 + a1*a0",
        lambda g: _build_number(g, 0) + 2 * _build_number(g, 1) + _build_pairing(g),
    ),
    _Case(
        3,
        # The parity term of an odd degree is zero for every pure state of three modes.
        "((|0,0,0> + |1,0,0>)(<0,0,0| + <1,0,0|) + (|0,1,0> + 2i|1,1,0>)(<0,1,0| - 2i<1,1,0|))/7",
        ((1, 0, 0, 0, 1, 0, 0, 0), (0, 0, 1, 0, 0, 0, 2j, 0)),
        "gamma0 + gamma1*gamma2*gamma3*gamma4*gamma5 + i*gamma0*gamma2*gamma5 + 2*i*gamma1*gamma3*gamma4",
        lambda g: g[0] + g[1] @ g[2] @ g[3] @ g[4] @ g[5] + 1j * g[0] @ g[2] @ g[5] + 2j * g[1] @ g[3] @ g[4],
    ),
    _Case(
        3,
        "|0,0,0> + 2|0,1,0> + |1,0,0> + i|1,0,1> + 3|1,1,1>",
        ((1, 0, 2, 0, 1, 1j, 0, 3),),
        "n0 + gamma4 + adag0*adag1 + a1*a0",
        lambda g: _build_number(g, 0) + g[4] + _build_pairing(g),
        "total!=1",
        (0, 3, 5, 6, 7),
    ),
    _Case(
        3,
        "|0,0> + |1,0> + 2|1,1>",
        ((1, 0, 0, 0, 1, 0, 2, 0),),
        "n0*n1 + gamma3",
        lambda g: _build_number(g, 0) @ _build_number(g, 1) + g[3],
        is_symbolic=True,
    ),
]


def check_matchgate_moments(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the mean, the second moment, the variance and the gradient variance of each case."""
    for case in CASES:
        request: comparison.MomentsRequest = {
            "state": case.state,
            "observable": case.observable,
            "postselect": case.postselect,
            "modes": "m" if case.is_symbolic else case.modes,
        }
        label = comparison.format_request(request) + (f"; at m = {case.modes}" if case.is_symbolic else "")
        result = implementation.moments(**request, statistics="fermion", ensemble="matchgate")
        for name, expected in comparison.get_cached_reference(case.compute_reference)._asdict().items():
            actual = getattr(result, name).subs("m", case.modes)
            yield comparison.check_equal(label, name.replace("_", " "), actual, expected)


CLAIM = comparison.make_code_check(
    "Matchgate moments",
    "The moments of the matchgate ensemble are those of the Haar measure on $SO(2m)$.",
    check_matchgate_moments,
    method="The state and the observable are Jordan-Wigner matrices, built without the parser. Two copies of the state"
    " are averaged exactly over each of Hurwitz's angles in turn, with no representation theory. The cases have mixed"
    " parity, odd Majorana degrees, the middle degree and postselection.",
    assumed_results="Hurwitz's parametrisation of the Haar measure.",
    mutants=[
        comparison.DOUBLED_OBSERVABLE,
        comparison.IGNORED_POSTSELECTION,
        comparison.mutate_argument(
            "a Majorana index is off by one", "observable", lambda text: text.replace("gamma0 +", "gamma1 +")
        ),
    ],
)
