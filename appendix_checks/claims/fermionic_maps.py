"""Theorems for fermions: the identities among L, R, H, the generators of gl(m) and the Casimir operator."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

from flint import fmpq_poly

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.claims.fermionic_claim import FERMIONIC_SCOPE, bind_to_fermions
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import PROVED, REFUTED, CheckOutcome, check_condition
from reptheory.algebra.exterior_polynomials import ExteriorPolynomial
from reptheory.algebra.operator_symbols import get_symbol_ring
from reptheory.exact.domains import Argument
from reptheory.rendering.document import parse_tex

_MODE_COUNTS = range(1, 5)


class _UnsignedPolynomial(ExteriorPolynomial):
    """The symbols of hard-core bosons, whose distinct variables commute."""

    def get_preceding_mask(self, variable: int) -> int:
        """Return the empty mask."""
        return 0


NO_EXCHANGE_SIGNS = mutants.replace_fields("distinct modes commute", exterior_polynomial=_UnsignedPolynomial)


def build_generic_operator(implementation: Implementation, modes: int) -> ExteriorPolynomial:
    """Return the sum of all 4^m monomials. The one with the bit mask b has the coefficient x^b, for a formal x."""
    terms = {mask: fmpq_poly([1]).left_shift(mask) for mask in range(4**modes)}
    return implementation.exterior_polynomial(get_symbol_ring(modes), terms)


def check_vanishes(difference: ExteriorPolynomial, identity_name: str) -> CheckOutcome:
    """Return a proof if the image `difference` of the generic operator is 0, else a monomial on which it is not."""
    if not difference.terms:
        return CheckOutcome(PROVED)
    m, mask = difference.ring.nvars() // 2, min(c.degree() for c in difference.terms.values())
    bits = [str(mask >> i & 1) for i in range(2 * m)]
    return CheckOutcome(REFUTED, f"at m = {m}, {identity_name} fails on |{','.join(bits[:m])}><{','.join(bits[m:])}|")


def _scale_by_sector(x: ExteriorPolynomial, get_value: Callable[[int, int], Argument]) -> ExteriorPolynomial:
    """Multiply each |s><t| of `x` by the sum of get_value(m, n) at the particle numbers n of s and of t."""
    m = x.ring.nvars() // 2
    terms = {
        mask: c * sum(get_value(m, half.bit_count()) for half in divmod(mask, 2**m)) for mask, c in x.terms.items()
    }
    return type(x)(x.ring, {mask: c for mask, c in terms.items() if c})


def check_sl2_relations(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check the anticommutation relations of the variables, and apply each commutator to the generic operator."""
    lowering, raising = implementation.apply_lowering, implementation.apply_raising
    doubled_grading = partial(_scale_by_sector, get_value=implementation.grading_value)
    for m in _MODE_COUNTS:
        x, variables = build_generic_operator(implementation, m), get_symbol_ring(m).gens()
        for i, j in product(range(2 * m), repeat=2):
            sign = 1 if i // m == j // m else -1
            bracket = (x * variables[j]).derivative(i) + x.derivative(i) * variables[j] * sign
            yield check_vanishes(bracket - x if i == j else bracket, "an anticommutation relation")
        yield check_vanishes((lowering(raising(x)) - raising(lowering(x))) * 2 - doubled_grading(x), "[L,R] = H")
        yield check_vanishes(doubled_grading(raising(x)) - raising(doubled_grading(x)) + raising(x) * 4, "[H,R] = -2R")
        yield check_vanishes(
            doubled_grading(lowering(x)) - lowering(doubled_grading(x)) - lowering(x) * 4, "[H,L] = 2L"
        )


def check_adjointness(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the matrix of L with the transpose of the matrix of R."""
    for m in _MODE_COUNTS:
        x = build_generic_operator(implementation, m)
        lowering, raising = (
            {(row, column): c for row, tags in apply(x).terms.items() for column, c in enumerate(tags.coeffs()) if c}
            for apply in (implementation.apply_lowering, implementation.apply_raising)
        )
        transpose = {(column, row): c for (row, column), c in raising.items()}
        yield check_condition(lowering == transpose, f"at m = {m}, the matrix of L is not the transpose of that of R")


def check_commutation(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Apply each commutator to the generic operator."""
    act = implementation.apply_adjoint_action
    for m in _MODE_COUNTS:
        x = build_generic_operator(implementation, m)
        for name, ladder in (("L", implementation.apply_lowering), ("R", implementation.apply_raising)):
            image = ladder(x)
            for i, j in product(range(m), repeat=2):
                yield check_vanishes(ladder(act(x, i, j)) - act(image, i, j), f"[{name}, ad E_{i}{j}] = 0")


def check_casimir_identity(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Apply both sides to the generic operator."""
    for m in _MODE_COUNTS:
        x = build_generic_operator(implementation, m)
        ladder_part = implementation.apply_raising(implementation.apply_lowering(x)) * 2
        right = _scale_by_sector(x, lambda m, n: n * (m + 1 - n)) - ladder_part
        yield check_vanishes(implementation.apply_casimir(x) - right, "the identity")


SL2 = bind_to_fermions(
    Claim(
        title="the sl2 relations",
        statement=parse_tex(r"[L,R] = H = m - 2n, \quad [H,R] = -2R, \quad [H,L] = 2L"),
        scope=FERMIONIC_SCOPE,
        method=r"The library's maps run on every $|s\rangle\langle t|$ at $m = 1, \dots, 4$, where its variables are"
        " shown to satisfy the canonical anticommutation relations. That covers all $m$: in normal order the difference"
        " of the two sides treats all free modes alike, each of its terms touches at most three modes, and each"
        " coefficient is at most linear in $m$. Where $s$ and $t$ differ in particle number, a function of $n$ is the"
        " mean of its two values.",
        check=check_sl2_relations,
        mutants=[
            mutants.wrap_result("$H = m + 2n$, as for bosons", "grading_value", lambda value, m, n: value + 4 * n),
            NO_EXCHANGE_SIGNS,
            mutants.UNEVEN_LOWERING,
            mutants.DOUBLE_RAISING,
        ],
    )
)
ADJOINTNESS = bind_to_fermions(
    Claim(
        title="L and R are adjoint",
        statement=parse_tex(r"\mathrm{Tr}[R(X)^\dagger Y] = \mathrm{Tr}[X^\dagger L(Y)]"),
        scope=FERMIONIC_SCOPE,
        method="As for the fermionic sl2 relations. The monomials are orthonormal.",
        check=check_adjointness,
        mutants=[mutants.UNEVEN_LOWERING, mutants.DOUBLE_RAISING],
    )
)
COMMUTATION = bind_to_fermions(
    Claim(
        title="L and R commute with gl(m)",
        statement=parse_tex(r"[L, \mathrm{ad}\, E_{ij}] = [R, \mathrm{ad}\, E_{ij}] = 0"),
        scope=FERMIONIC_SCOPE,
        method="As for the fermionic sl2 relations, for every pair $i, j$.",
        check=check_commutation,
        mutants=[NO_EXCHANGE_SIGNS, mutants.UNEVEN_LOWERING],
    )
)
CASIMIR_IDENTITY = bind_to_fermions(
    Claim(
        title="the Casimir in terms of RL",
        statement=parse_tex(r"\sum_{i,j} \mathrm{ad}\, E_{ij}\, \mathrm{ad}\, E_{ji} = 2n(m+1-n) - 2RL"),
        scope=FERMIONIC_SCOPE,
        method="As for the fermionic sl2 relations. The left side is built from the generators.",
        check=check_casimir_identity,
        mutants=[
            mutants.DOUBLE_RAISING,
            mutants.wrap_result("the Casimir is 1 too large", "apply_casimir", lambda image, x: image + x),
        ],
    )
)
CLAIMS = [SL2, ADJOINTNESS, COMMUTATION, CASIMIR_IDENTITY]
