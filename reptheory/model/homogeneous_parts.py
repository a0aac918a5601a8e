"""The decomposition of an observable into normal-ordered parts that each act on a fixed number of particles."""

from collections import defaultdict

from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.mode_polynomials import ModePolynomial
from reptheory.model.observables import OperatorExpression


def split_by_degree(
    observable: OperatorExpression | FockMatrix, photons: int
) -> dict[int, ModePolynomial | FockMatrix]:
    """Return the X_r, keyed by r, such that `observable` is sum_r R^(n-r) X_r / (n-r)! on n = `photons` particles.

    Each X_r is to be restricted to r particles. For a polynomial of degree below n it consists of the terms of degree
    r in normal order. Any other observable is the single part X_n.
    """
    if isinstance(observable, FockMatrix):
        return {photons: observable}
    polynomial = observable.polynomial
    if polynomial.degree is None or polynomial.degree >= photons:
        return {photons: polynomial}
    polynomial_class = type(polynomial)
    monomials: dict[int, list[ModePolynomial]] = defaultdict(list)
    for word, coefficient in polynomial.expand_words().items():
        degree = sum(letter.creation_power for _, letter in word)
        monomials[degree].append(polynomial_class.from_word(dict(word), coefficient))
    return {degree: polynomial_class.sum(terms) for degree, terms in monomials.items()}
