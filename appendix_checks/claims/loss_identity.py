"""Theorem: the uniform loss channel is a power series in the lowering map L."""

from collections.abc import Iterator

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.claims import adjointness, commutation
from appendix_checks.implementation import Implementation
from appendix_checks.lemmas import build_region
from appendix_checks.outcomes import CheckOutcome, check_lemma
from appendix_checks.reference.generic_monomials import SUFFICIENT_MODE_COUNTS, GenericPolynomial, check_vanishes
from reptheory.algebra.operator_symbols import get_symbol_ring
from reptheory.exact.domains import Argument, Coefficient, binomial, factorial, make_symbol
from reptheory.rendering.document import parse_tex

S, T, LOST = map(make_symbol, "stl")


def _count_loss_pairings(lost_photons: Argument) -> Coefficient:
    """Return q_l: the ways in which ket and bra each send l photons to the loss mode, where the trace pairs them."""
    return binomial(S, lost_photons) * binomial(T, lost_photons) * factorial(lost_photons)


def check_loss_identity(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check what L and R do to a generic monomial, and the step of an induction on the number of lost photons."""
    for m in SUFFICIENT_MODE_COUNTS:
        x = GenericPolynomial.from_exponents(get_symbol_ring(m))
        pairs = [tuple(int(i % m == mode) for i in range(2 * m)) for mode in range(m)]
        lowering_terms = [
            (tuple(-e for e in pair), x.exponents[i] * x.exponents[m + i]) for i, pair in enumerate(pairs)
        ]
        raising_terms = [(pair, x.exponents[0] ** 0) for pair in pairs]
        yield check_vanishes(
            implementation.apply_lowering(x) - GenericPolynomial(get_symbol_ring(m), x.exponents, lowering_terms),
            "the weight s_i t_i of L",
        )
        yield check_vanishes(
            implementation.apply_raising(x) - GenericPolynomial(get_symbol_ring(m), x.exponents, raising_terms),
            "the weight 1 of R",
        )
    yield check_lemma("$q_0 = 1$", _count_loss_pairings(0), "==", 1, build_region(s=0, t=0))
    left_side, region = _count_loss_pairings(LOST) * (S - LOST) * (T - LOST), build_region(l=0, s=LOST + 1, t=LOST + 1)
    yield check_lemma(
        "$(s-l)(t-l)\\, q_l = (l+1)\\, q_{l+1}$", left_side, "==", _count_loss_pairings(LOST + 1) * (LOST + 1), region
    )


CLAIM = Claim(
    title="The ladder generates uniform loss",
    statement=parse_tex(
        r"\rho_{\mathrm{after}} = \sum_j \eta^{n-j} (1-\eta)^j L^j \rho / j!, \quad"
        r" O_{\mathrm{before}} = \sum_j \eta^{n-j} (1-\eta)^j R^j O_{n-j} / j!"
    ),
    scope="every state and observable, every transmittance, all m and n",
    method=r"A beam splitter on each mode, whose other port is traced out, takes $l$ photons from a mode of"
    r" $(a^\dagger)^s |0\rangle \langle 0| a^t$ in $q_l = \binom{s}{l} \binom{t}{l}\, l!$ ways, and $j$ photons in all"
    r" with the factor $\eta^{n-j} (1-\eta)^j$. Call the sum of those terms $A_j$, without that factor. The library's"
    r" $L$, on a monomial with symbolic occupations, takes a photon from each mode in turn with the weight $st$. So by"
    r" the steps below $L A_j = (j+1) A_{j+1}$, and $A_j = L^j \rho / j!$. The second form is the adjoint of the first."
    " Both commute with the interferometer, as $L$ and $R$ do.",
    assumed_results=r"that loss is such a beam splitter, which takes $a^\dagger$ to"
    r" $\sqrt{\eta}\, a^\dagger + \sqrt{1-\eta}\, b^\dagger$; and, as for the sl2 relations, that five"
    " modes stand for all.",
    dependencies=[adjointness.CLAIM, commutation.CLAIM],
    check=check_loss_identity,
    mutants=[mutants.UNEVEN_LOWERING, mutants.DOUBLE_RAISING],
)
