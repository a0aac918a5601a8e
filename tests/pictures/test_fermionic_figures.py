"""Explanations and figures for fermions."""

import pytest

import reptheory as rt
from reptheory import pictures

FERMION = {"statistics": "fermion"}


def test_ladder_has_finite_columns():
    [axes] = pictures.ladder(modes=4, photons=4, **FERMION).axes
    boxes = {text.get_position(): text.get_text() for text in axes.texts if text.get_text().startswith("$d_")}
    assert set(boxes) == {(0, 0), (0, 1), (0, 2), (0, 3), (0, 4), (1, 1), (1, 2), (1, 3), (2, 2)}
    assert boxes[2, 2] == "$d_{2}$ = 20\n$c_{2}$ = 12"
    assert axes.get_xticklabels()[2].get_text() == "2\n(1, 1, −1, −1)"


def test_projector_heatmap_has_the_rank_of_the_component():
    figure = pictures.projector_blocks(2, modes=4, photons=2, **FERMION)
    assert figure.axes[0].images[0].get_array().trace() == pytest.approx(6**2 - 4**2)


def test_spectra_end_at_the_hole_count():
    state_axes = pictures.spectra("1,1,1,0", "n0", **FERMION).axes[0]
    assert [bar.get_height() for bar in state_axes.patches] == pytest.approx([1 / 4, 3 / 4])


def test_explanation_has_the_fermionic_formulas():
    text = rt.explain("1,1,1,0", "n0*n1", postselect="[3]==0", **FERMION).render()
    assert "photon" not in text
    assert all(part in text for part in ("D = C(m, n) = 4", "c_k = 2k(m+1-k)", "no component above k = m - n"))
    assert "the cost is the constant 1" in rt.explain("1,1", "n0", **FERMION).render()


@pytest.mark.parametrize(
    ("state", "options", "formula"),
    [
        ("1,1,0,0", {"transmittance": "1/2", "postselect": "dual_rail"}, "2k(m+1-k)"),
        ("1,1,0,0", {"input_transmittances": "1/2,1/3,1,1"}, "(j-k)(m-j-k+1)"),
        ("1,1,0,0", {"brightness": "1/2", "postselect": "[1]==0"}, ""),
    ],
)
def test_explanation_with_loss_has_no_bosonic_formula(state, options, formula):
    text = " ".join(rt.explain(state, "n0", **options, **FERMION).render().split())
    assert formula in text
    assert "photon" not in text
    assert "k+m-1" not in text
