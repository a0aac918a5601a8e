import enum
import json

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import reptheory as rt
from reptheory.parsing.observable_parser import parse_operator_expression
from tests.helpers.problems import DUAL_RAIL_VARIANCE


@pytest.mark.parametrize(
    "state",
    [
        "1,0,1,0", "1 0 1 0", "[1, 0, 1, 0]", "(1,0,1,0)", "|1,0,1,0>", "|1, 0, 1, 0⟩", " 1;0;1;0\n", "1,0,1,0,",
        "-2i|1,0>|1,0>", "|1,0⟩⊗|1,0⟩", "|1,0><1,0| ⊗ |1,0><1,0|", "√2|1,0,1,0⟩",
        [1, 0, 1, 0], np.array([1.0, 0, 1, 0]), rt.density("1,0,1,0"),
    ],
)  # fmt: skip
def test_accepts_state_notations(state):
    assert rt.moments(state, "n0", postselect="dual_rail").variance == DUAL_RAIL_VARIANCE


class ComputationSpace(str, enum.Enum):  # noqa: UP042 - this is how MerLin defines it
    DUAL_RAIL = "dual_rail"


@pytest.mark.parametrize(
    "rule",
    [
        "DUAL-RAIL", "Dual Rail", "rails:2", "ComputationSpace.DUAL_RAIL", ComputationSpace.DUAL_RAIL,
        "[0,1]==1 AND [2, 3] == 1",
        "[0,1]==1 & unbunched", "[0,1]>0 and Unbunched and [2,3]>0", "![0,1]!=1 & unbunched", "dual_rail & fock",
        "collision-free & [0,1]==1",
    ],
)  # fmt: skip
def test_accepts_postselection_notations(rule):
    assert rt.moments("1,0,1,0", "n0", postselect=rule).variance == DUAL_RAIL_VARIANCE


@pytest.mark.parametrize(
    "observable",
    [
        "N0", "n_0", "adag0 a0", "a†0·a0", "n0**2", "n0²", "click(0)", "(1 − parity(0))/2", "0.5 + .5Z0",
        "n_{0}", "n₀", "a0† a0", "a0†a0", "a_0^† a_0", r"a_{0}^{\dagger} a_{0}", "a†₀a₀", "(1 - (-1)^n0)/2",
        "√2n0/√(2)", "n0⊗1", "n0^{2}", "10⁻¹·10n0",
        "|1,0><1,0|", "5e-1*(1+z0)",
        np.diag([2, 1, 1, 1, 0, 0, 0, 0, 0, 0]), sympy.diag(2, 1, 1, 1, *[0] * 6),
        lambda s: np.int64(s[0]), lambda s: np.bool_(s[0]),
    ],
)  # fmt: skip
def test_accepts_observable_notations(observable):
    assert rt.moments("1,0,1,0", observable, postselect="dual_rail").variance == DUAL_RAIL_VARIANCE


def test_accepts_matrices_with_surds_from_text_and_sympy():
    text, root = "[[0, sqrt(2), 0], [sqrt(2), 0, sqrt(2)], [0, sqrt(2), 0]]", sympy.sqrt(2)
    for matrix in (text, sympy.Matrix([[0, root, 0], [root, 0, root], [0, root, 0]])):
        assert rt.operator(matrix, modes=2, photons=2) == rt.operator("X0", modes=2, photons=2)
    assert rt.moments("[[1/2, -i/2], [i/2, 1/2]]", "n0", modes=2).variance == sympy.Rational(1, 12)


@given(st.lists(st.integers(-2, 2), min_size=36, max_size=36), st.integers(0, 2), st.sampled_from([1, sympy.sqrt(2)]))
def test_positivity_check_matches_eigenvalues(entries, shift, scale):
    a = sympy.Matrix(6, 3, lambda i, j: entries[3 * i + j] * (scale if i else 1) + sympy.I * entries[18 + 3 * i + j])
    matrix = (a * a.H + sympy.diag(1, 0, 0, 0, 0, 0) * 3 - sympy.diag(0, shift, 0, 0, 0, 0) / 2).expand()
    rho = (matrix / matrix.trace()).expand()
    if np.linalg.eigvalsh(np.array(rho.tolist(), dtype=complex)).min() > -1e-12:
        assert rt.density(rho, modes=3).trace() == 1
    else:
        with pytest.raises(rt.InputError, match="negative eigenvalue"):
            rt.density(rho, modes=3)


@pytest.mark.parametrize(
    ("typeset", "plain"),
    [
        ("Z0⊗Z1 - 1/2 X0 ⊗ Y1", "Z0*Z1 - X0*Y1/2"),
        ("n0¹²", "n0^12"),
        ("i√2 a0†² a1²", "i*sqrt(2)*adag0^2*a1^2"),
        ("(-1)^(n0 + 2n1 - 3n2 + 1)", "-parity(0)*parity(2)"),
        ("(-1)^{n_0}", "parity(0)"),
    ],
)
def test_typeset_observable_equals_plain_observable(typeset, plain):
    assert rt.operator(typeset, modes=4, photons=3) == rt.operator(plain, modes=4, photons=3)
    assert parse_operator_expression(parse_operator_expression(typeset).label) == parse_operator_expression(typeset)
    assert parse_operator_expression(typeset).label.isascii()


def test_typeset_observables_have_expected_moments():
    parity = rt.moments("1,1", "(-1)^n0")
    assert (parity.mean, parity.variance) == (sympy.Rational(1, 3), sympy.Rational(16, 45))
    assert rt.moments("1,0,1,0", "a0† a1 + a1† a0").variance == sympy.Rational(2, 15)


@pytest.mark.parametrize(
    ("text", "function"), [("n0^128", lambda s: s[0] ** 128), ("Z0^32", lambda s: (s[0] - s[1]) ** 32)]
)
def test_parses_high_powers(text, function):
    assert rt.operator(text, modes=2, photons=5) == rt.operator(function, modes=2, photons=5)


@pytest.mark.parametrize("rule", ["dual_rail & [4]==0 & [5]==0", "[4,5]==0 & dual_rail"])
def test_accepts_herald_modes_after_rails(rule):
    assert rt.moments("1,0,1,0,0,0", "Z0*Z1", postselect=rule).variance == sympy.Rational(22, 2835)
    accepted = rt.operator(lambda s: s[0] + s[1] == s[2] + s[3] == 1, modes=6, photons=2)
    assert rt.operator(1, modes=6, photons=2).postselected(rule) == accepted


INVALID_INPUTS = [
    ({"state": "1,-1,0"}, "'-1'"),
    ({"state": "1010"}, "ambiguous"),
    ({"state": "|1010>"}, "ambiguous"),
    ({"state": "1,0.5"}, "occupations are integers"),
    ({"state": ""}, "not a photon number"),
    ({"state": "|1,0> - |1,0>"}, "cancel"),
    ({"state": "|1,0> + |1,1,0>"}, "differ in modes"),
    ({"state": "|1,0><1,0| + |0,1><0,1|"}, "trace 2"),
    ({"state": "[[1/2, 1], [1, 1/2]]", "modes": "2"}, "negative eigenvalue"),
    ({"state": "[[1, 0], [0, 0]]"}, "--modes"),
    ({"state": "1,1,0", "postselect": "dual_rail"}, "Use --modes 4"),
    ({"state": "2,1", "postselect": "unbunched"}, "accepts no outcome"),
    ({"modes": "3"}, "takes 4 modes"),
    ({"modes": "2^n"}, "polynomial in n"),
    ({"modes": "0"}, "1 or more"),
    ({"photons": "3"}, "only one"),
    ({"observable": "n4"}, "mode 4"),
    ({"observable": "n4 - n4"}, "mode 4"),
    ({"observable": "Z2"}, "mode 5"),
    ({"observable": "adag0*a1"}, "not Hermitian"),
    ({"observable": "i*n0"}, "not Hermitian"),
    ({"observable": "a0 + adag0"}, "changes the photon number"),
    ({"observable": "|1,1,1,0><1,1,1,0|"}, "3 photons"),
    ({"observable": "|1,0,1,0>"}, "vector"),
    ({"observable": "[[1, 0], [0, 1]]"}, "dimension 10"),
    ({"observable": "9^9^9^9"}, "limit"),
    ({"observable": "(9^99999)^99999"}, "limit"),
    ({"observable": "1e999999999"}, "limit"),
    ({"observable": "n0^100000"}, "limit"),
    ({"observable": "(n0+n1+n2+n3)^100"}, "limit"),
    ({"observable": "(" * 5000 + "n0" + ")" * 5000}, "nested"),
    ({"observable": "-" * 5000 + "n0"}, "nested"),
    ({"observable": "n0/0"}, "divides by zero"),
    ({"observable": "1/n0"}, "inverted"),
    ({"observable": "n0^0.5"}, "must be an integer"),
    ({"observable": "0.5*I + Z0"}, "write 1 for the identity"),
    ({"observable": "I⊗Z0⊗I"}, "Write 1 for the identity"),
    ({"observable": "Z0⊗Z0"}, "same mode"),
    ({"observable": "|1><1|⊗|0><0|"}, "same mode"),
    ({"observable": "-1^n0"}, "the base is -1"),
    ({"observable": "2^n0"}, "the base is -1"),
    ({"observable": "(-1)^(n0*n1)"}, "sum of photon numbers"),
    ({"observable": "(-1)^(n0/2)"}, "must be an integer"),
    ({"observable": "1/2√2"}, "add brackets"),
    ({"observable": "[[1]] + [[1]]"}, "plain list of rows"),
    ({"observable": "(10^9)!"}, "limit"),
    ({"postselect": "[0]==1 | [1]==1 & unbunched"}, "put it first"),
    ({"postselect": "([0]==1 & unbunched & [1]==0) | [2]==0"}, "put it first"),
    ({"postselect": "![0]==1 & unbunched & [1]==0"}, "put it first"),
    ({"postselect": "unbunched | [0]==2"}, "joined by &"),
    ({"postselect": "rails:2 & rails:3"}, "two subspaces"),
    ({"postselect": "dual_rail & [4]==0", "modes": "6"}, "dual_rail & [4,5]==0"),
    ({"postselect": "dual_rail & [4]==1", "modes": "5"}, "accepts no outcome"),
    ({"observable": "n0 +"}, "at the end"),
    ({"observable": "__import__('os').getcwd()"}, "expected a number"),
    ({"postselect": "[0,1]==1 & [0,1]==2"}, "accepts no outcome"),
    ({"postselect": "[7]==0"}, "mode 7"),
    ({"postselect": "[0,0]==1"}, "repeat"),
    ({"postselect": "[0]==1 & [1]==1 | [2]==1"}, "brackets"),
    ({"postselect": "!" * 5000 + "[0]==1"}, "nested"),
    ({"postselect": "triple_rail"}, "rails:3"),
    ({"state": None, "photons": "50000", "postselect": "dual_rail"}, "50,000, and the limit is"),
    ({"state": None, "photons": "999999999999"}, "limit"),
    ({"state": None}, "no input state"),
    ({"observable": None}, "no observable"),
]


@pytest.mark.parametrize(("changes", "message"), INVALID_INPUTS, ids=range(len(INVALID_INPUTS)))
def test_invalid_input_exits_with_status_2_and_message(run_cli, changes, message):
    problem = {"state": "1,0,1,0", "observable": "n0"} | changes
    result = run_cli("variance", *(f"--{key}={value}" for key, value in problem.items() if value is not None))
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert len(result.stderr) < 600


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rt.moments("1,0", np.array([[np.nan, 0], [0, 1]])), "not finite"),
        (lambda: rt.moments("1,0", sympy.Matrix([[np.pi, 1e-9], [0, 1]])), "not Hermitian"),
        (lambda: rt.moments("1,0", sympy.Matrix([[sympy.pi, 0], [0, 1]])), "rationals"),
        (lambda: rt.moments("1,0", lambda s: s[0] + np.inf), "not finite"),
        (lambda: rt.moments("1,0", [[0, 1], [0, 0]]), "not Hermitian"),
        (lambda: rt.moments([1, -1], "n0"), "0 or more"),
        (lambda: rt.moments(photons=20, observable=lambda s: 1), "limit"),
        (lambda: rt.moments("1,0", lambda s: 1, modes="m"), "needs a basis"),
        (lambda: rt.moments("1,1", "n0").gradient_variance_for("n0^2"), "not linear optics"),
        (lambda: rt.mixture({"1,0": "1/2", "0,1": "1/3"}), "add up to 1"),
        (lambda: rt.operator("n0", modes=40, photons=20), "limit"),
        (lambda: rt.decompose(rt.density((1,) * 20, modes=40)), "limit"),
        (lambda: rt.projector(1, modes=12, photons=6).matrix(), "limit"),
        (lambda: rt.projector(3, modes=2, photons=2), "from 0 to 2"),
        (lambda: rt.density("1,1").transformed([[1, 1], [1, -1]]), "unitary"),
    ],
)
def test_rejects_invalid_objects(call, message):
    with pytest.raises(rt.InputError, match=message):
        call()


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [
                *"()+-*/^,[]|<>!i. 012",
                "n0",
                "X0",
                "a1",
                "adag1",
                "sqrt",
                "parity",
                "|1,0>",
                "<0,1|",
                "==",
                "&",
                "n",
                *"⊗√†²{}",
            ]
        ),
        max_size=8,
    )
)
def test_arbitrary_text_gives_result_or_input_error(tokens):
    for option in ("state", "observable", "postselect", "modes"):
        try:
            result = rt.moments(**{"state": "1,0", "observable": "n0", option: "".join(tokens)})
        except rt.InputError as error:
            assert str(error).endswith(".")
        else:
            assert json.loads(result.render("json"))["components"]
