"""Code check: each projector matrix is an orthogonal projector on one irreducible component."""

from collections.abc import Iterator
from itertools import product
from types import SimpleNamespace

import sympy
from flint import fmpq_mat, fmpz_mat

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome, check_condition
from appendix_checks.reference import kronecker
from reptheory.exact.surd import Surd
from reptheory.model.sector import Sector, compute_factorial_product
from reptheory.parsing.exact_numbers import parse_exact_number
from reptheory.rendering.document import parse_tex


def _to_monomial_basis(matrix: sympy.Matrix, sector: Sector) -> fmpq_mat | None:
    """Return a matrix in the basis of `kronecker`, where a projector is rational. Return None if it is not."""
    norms = [compute_factorial_product(s + t) for s, t in product(sector, repeat=2)]
    result = fmpq_mat(len(norms), len(norms))
    for (i, j), value in matrix.todok().items():
        if (entry := (parse_exact_number(value) * Surd.sqrt(norms[i] * norms[j]) / norms[i]).rational_value) is None:
            return None
        result[i, j] = entry
    return result


def check_projector_matrices(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check that each projector is idempotent and symmetric, has rank d_k, and has one highest-weight vector."""
    for sector in kronecker.SECTORS:
        m, n, size = sector.modes, sector.photons, sector.dimension**2
        # The lowering generators are the adjoints of these, so a self-adjoint P_k commutes with them too.
        raising_generators = [kronecker.build_commutator_matrix(i, i + 1, sector).tolist() for i in range(m - 1)]
        highest_weight_vectors = fmpz_mat(
            [row for generator in raising_generators for row in generator] or [[0]]
        ).nullspace()[0]
        generators, total = [fmpz_mat(rows) for rows in raising_generators], fmpq_mat(size, size)
        for k in range(n + 1):
            matrix, name = implementation.projector(k, modes=m, photons=n).matrix(), f"on {sector}, P_{k}"
            p, d = _to_monomial_basis(matrix, sector), implementation.dimension(k, m)
            yield check_condition(
                p is not None and p * p == p and matrix == matrix.T, f"{name} is no orthogonal projector"
            )
            if p is not None:
                q = p.numer_denom()[0]  # a multiple of p in integers
                yield check_condition(
                    all(g * q == q * g for g in generators), f"{name} does not commute with the generators"
                )
                yield check_condition((q * highest_weight_vectors).rank() == int(d != 0), f"{name} is not irreducible")
                yield check_condition((rank := q.rank()) == d, f"{name} has rank {rank}, not {d}")
                total += p
        yield check_condition(total == total**0, f"on {sector}, the projectors do not add up to 1", str(sector))


def _merge_lower_components(implementation: Implementation) -> Implementation:
    """Return an implementation in which P_k and d_k include all the components below k."""

    def build_merged_projector(k: int, **sizes: int) -> SimpleNamespace:
        matrices = [implementation.projector(j, **sizes).matrix() for j in range(k + 1)]
        return SimpleNamespace(matrix=lambda: sum(matrices[1:], matrices[0]))

    return mutants.replace_fields(
        "",
        projector=build_merged_projector,
        dimension=lambda k, m: sum(implementation.dimension(j, m) for j in range(k + 1)),
    ).apply(implementation)


CLAIM = Claim(
    title="The library's projector matrices",
    statement=parse_tex(r"P_k^2 = P_k = P_k^\dagger, \quad \sum_k P_k = 1, \quad \mathrm{rank}\, P_k = d_k"),
    kind="code check",
    method="Exact matrix algebra. Each $P_k$ also commutes with generators that are built from Kronecker products, and"
    " its image contains one highest-weight vector, so it is irreducible.",
    assumed_results="the theorem of the highest weight.",
    check=check_projector_matrices,
    mutants=[
        mutants.FULL_SPACE_DIMENSION,
        mutants.Mutant("$P_k$ includes the lower components", _merge_lower_components),
    ],
)
