import math
import pickle

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import reptheory as rt

x, y, z = sympy.symbols("x y z")


@st.composite
def polynomials(draw):
    names = draw(st.sampled_from(["x", "x,y", "x,y,z", "u,x,y,z"]))
    basis = rt.monomials(draw(st.integers(0, 5)), names)
    terms = st.tuples(st.sampled_from(basis), st.sampled_from([1, -2, "1/3", "i", "sqrt(2)"]))
    return sum(p * c for p, c in draw(st.lists(terms, min_size=1, max_size=3)))


@settings(max_examples=15)
@given(polynomials())
def test_components_are_orthogonal_multiples_of_harmonics(p):
    names, components = sympy.symbols(p.variables), p.harmonics()
    assert sympy.expand(sum(component.expression() for component in components.values()) - p.expression()) == 0
    for degree, component in components.items():
        radial = sympy.expand(sum(v**2 for v in names) ** ((p.degree - degree) // 2))
        harmonic, remainder = sympy.div(component.expression(), radial, *names, domain="EX")
        assert remainder == 0 == sympy.expand(sum(harmonic.diff(v, 2) for v in names))
        assert all(component.inner(other) == 0 for other in components.values() if other != component)
    assert p.raised().lowered() - p.lowered().raised() == p.graded()
    assert p.raised().inner(p.raised()) == p.inner(p.raised().lowered())
    assert pickle.loads(pickle.dumps(p)) == p == rt.polynomial(repr(p), ",".join(p.variables))


@pytest.mark.parametrize("degree", range(7))
def test_zonal_harmonic_is_legendre_polynomial(degree):
    zonal_harmonic = rt.polynomial(z**degree, "x,y,z").harmonics()[degree].expression()
    legendre = sympy.Poly(sympy.legendre(degree, z), z).monic().as_expr()
    assert sympy.expand(zonal_harmonic.subs({x: sympy.sqrt(1 - z**2), y: 0})) == legendre


def test_harmonic_dimensions_and_norms_match_formulas():
    for k in range(5):
        assert [len(rt.harmonic_basis(k, names)) for names in ("x,y,z", "u,x,y,z")] == [2 * k + 1, (k + 1) ** 2]
        circular = rt.polynomial(f"(x + i*y)^{k}", "x,y")
        assert circular.inner(circular) == 2**k * math.factorial(k)
        assert circular.rotated("x", "y") == circular * (k * sympy.I)


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        ("x + 1", "x", "differ in degree"),
        ("x^2/y", "x,y", "not a polynomial"),
        ("m*x", "x", "not a polynomial"),
        ("w", "x", "'w'"),
        ("1", "", "at least one variable"),
        ("a^100", "a,b,c,d", "limit"),
    ],
)
def test_rejects_invalid_polynomials(text, names, message):
    with pytest.raises(rt.InputError, match=message):
        rt.polynomial(text, names)


@pytest.mark.parametrize(("modes", "k"), [(2, 3), (3, 0), (3, 1), (3, 2), (3, 3), (4, 2)])
def test_weight_multiplicities_are_kostka_numbers(modes, k):
    """Adding k to every entry turns the highest weight (k, 0, ..., 0, -k) into a Young diagram."""
    multiplicities, diagram = rt.weight_multiplicities(k, modes=modes), rt.YoungDiagram([2 * k, *[k] * (modes - 2)])
    assert multiplicities == {
        weight: diagram.multiplicity([entry + k for entry in weight]) for weight in multiplicities
    }
    assert sum(multiplicities.values()) == diagram.dimension(modes)
    assert next(iter(multiplicities)) == (k, *[0] * (modes - 2), -k)


def test_weight_diagram_of_27_has_three_shells_and_highest_weight_label():
    *numbers, label = (text.get_text() for text in rt.pictures.weight_diagrams(photons=2).axes[2].texts)
    assert (sorted(numbers), label) == (["1"] * 12 + ["2"] * 6 + ["3"], "(2, 0, −2)")
