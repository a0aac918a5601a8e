"""Code check: the variances of the Fourier coefficients, against explicit matrices."""

from collections.abc import Iterator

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
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference.encoded_costs import compute_fourier_variances
from appendix_checks.reference.rotation_invariants import MonomialSector


def _compute_reference_cases() -> list[tuple[MomentsRequest, int, dict[int, fmpq]]]:
    """Return each request, with the value of m at which it is compared and the reference spectrum there."""
    two_modes = MonomialSector(modes=2, particles=3, is_fermionic=False)
    bosons = MonomialSector(modes=3, particles=2, is_fermionic=False)
    fermions = MonomialSector(modes=4, particles=2, is_fermionic=True)
    return [
        (
            {"state": "3,0", "observable": "n0^3", "modes": "m", "encode": "adag0*a1 + adag1*a0"},
            2,
            compute_fourier_variances(
                two_modes,
                two_modes.build_density({(3, 0): 1}),
                two_modes.build_diagonal(lambda s: s[0] ** 3),
                [1, -1],
                3,
            ),
        ),
        (
            {"state": "|2,0,0> - 2|0,2,0>", "observable": "n1", "postselect": "[2]<1", "encode": "n0 + 3*n1"},
            3,
            compute_fourier_variances(
                bosons,
                bosons.build_density({(2, 0, 0): 1, (0, 2, 0): -2}),
                bosons.build_diagonal(lambda s: s[1] * (s[2] < 1)),
                [1, 3, 0],
                2,
            ),
        ),
        (
            {
                "state": "1,0,1,0",
                "observable": "n0",
                "postselect": "dual_rail",
                "statistics": "fermion",
                "encode": "n0 + n1 - 2*n3",
            },
            4,
            compute_fourier_variances(
                fermions,
                fermions.build_density({(1, 0, 1, 0): 1}),
                fermions.build_diagonal(lambda s: s[0] * (s[0] + s[1] == 1)),
                [1, 1, 0, -2],
                2,
            ),
        ),
    ]


def check_fourier_variances(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the variance at every frequency that either the library or the reference has."""
    for request, modes, expected in get_cached_reference(_compute_reference_cases):
        spectrum = implementation.moments(**request).fourier_spectrum
        actual = {int(w): variance.subs("m", modes) for w, variance in spectrum.variances}
        for w in sorted({*actual, *expected}):
            yield check_equal(
                format_request(request), f"variance at the frequency {w}", actual.get(w, 0), expected.get(w, 0)
            )


CLAIM = make_code_check(
    "The Fourier spectrum",
    "The variances of the Fourier coefficients from the characters are those of the encoded cost, for bosons and"
    " fermions.",
    check_fourier_variances,
    method="Two copies of the state, and of the observable, are projected on the kernel of the Casimir operator. Their"
    " entries are contracted over the pairs of patterns with each frequency, with no use of components or characters.",
    mutants=[
        mutate_argument("the generator is doubled", "encode", lambda text: f"2*({text})"),
        IGNORED_POSTSELECTION,
    ],
)
