"""Code check: moments over the orthogonal group, against the kernel of the Casimir operator."""

from collections.abc import Iterator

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
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference.rotation_invariants import MonomialSector, OrthogonalMoments


def _compute_reference_cases() -> list[tuple[MomentsRequest, int, OrthogonalMoments]]:
    """Return each request, with the value of m at which it is compared and the reference values there."""
    two_modes = MonomialSector(modes=2, particles=3, is_fermionic=False)
    bosons = MonomialSector(modes=3, particles=2, is_fermionic=False)
    fermions = MonomialSector(modes=4, particles=2, is_fermionic=True)
    boson_projector = bosons.build_diagonal(lambda s: s[2] < 2)
    fermion_projector = fermions.build_diagonal(lambda s: s[0] + s[2] > 0)
    fermion_observable = fermions.build_hopping(0, 0) + fermions.build_hopping(1, 2) + fermions.build_hopping(2, 1)
    return [
        (
            {"state": "2,1", "observable": "n0^2", "modes": "m"},
            2,
            two_modes.compute_moments(
                two_modes.build_density({(2, 1): 1}), two_modes.build_diagonal(lambda s: s[0] ** 2)
            ),
        ),
        (
            {"state": "|2,0,0> - 2|0,2,0>", "observable": "adag0*a2 + adag2*a0 + n1", "postselect": "[2]<2"},
            3,
            bosons.compute_moments(
                bosons.build_density({(2, 0, 0): 1, (0, 2, 0): -2}),
                boson_projector
                * (bosons.build_hopping(0, 2) + bosons.build_hopping(2, 0) + bosons.build_hopping(1, 1))
                * boson_projector,
            ),
        ),
        (
            {
                "state": "|1,1,0,0> + 2|0,1,1,0> + |0,0,1,1>",
                "observable": "n0 + adag1*a2 + adag2*a1",
                "postselect": "[0,2]>0",
                "statistics": "fermion",
            },
            4,
            fermions.compute_moments(
                fermions.build_density({(1, 1, 0, 0): 1, (0, 1, 1, 0): 2, (0, 0, 1, 1): 1}),
                fermion_projector * fermion_observable * fermion_projector,
            ),
        ),
    ]


def check_orthogonal_moments(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the moments of bosons and fermions over O(m) with those from explicit matrices."""
    for options, modes, expected in get_cached_reference(_compute_reference_cases):
        request = {**options, "ensemble": "orthogonal"}
        result = implementation.moments(**request)
        for name, value in expected._asdict().items():
            yield check_equal(
                format_request(request), name.replace("_", " "), getattr(result, name).subs("m", modes), value
            )


CLAIM = make_code_check(
    "Moments over the orthogonal group",
    "The mean, the second moment, the gradient variance and the shot variance from the zonal pairing are those over"
    " $O(m)$, for bosons and fermions.",
    check_orthogonal_moments,
    method="Two copies of the density matrix are projected on the kernel of the Casimir operator of so(m), and"
    " averaged with their image under a reflection. The derivatives are commutators with each generator.",
    mutants=[
        mutate_argument("the unitary group stands for the orthogonal one", "ensemble", lambda text: "haar"),
        IGNORED_POSTSELECTION,
    ],
)
