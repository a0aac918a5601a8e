"""Integrals of traces and generic matrices in statements and documents."""

import pytest

import reptheory as rt
from tests.helpers.documents import check_body


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("integrate(abs(tr(U))^8, 3) == 23", "proved"),
        ("integrate(abs(tr(U))^8, 3) == 24", "refuted"),
        ("Sum(integrate(abs(tr(U))^4, j), (j, 1, m)) == 2m", "refuted"),
        ("integrate(tr(U*A*dagger(U)*B)) == tr(B)*tr(A)/m", "proved"),
        ("integrate(tr(U*A*dagger(U)*B)) == tr(A*B)/m", "refuted"),
        ("integrate(tr(U*A*dagger(U)*B)) <= tr(A)*tr(B)", "inconclusive"),
        ("integrate(U*A*conj(U)) == transpose(A)/m", "proved"),
        ("integrate(U*A*conj(U)) == A/m", "refuted"),
        ("integrate(U*A*conj(U), 1) == A", "inconclusive"),  # true, since a 1 x 1 matrix is symmetric
        ("integrate(tr(U A U^T B), group=orthogonal) == tr(A) tr(B)/m", "proved"),
        ("integrate(tr(ptr(U*ketbra(0,0)*dagger(U), a, b)^2), a*b) == (a + b)/(a*b + 1)", "proved"),
        (r"\mathbb{E}[A U B U^\dagger C] = \frac{\operatorname{tr}(B)}{d} A C", "proved"),
        (r"\mathbb{E}[A U B U^\dagger C] = \frac{\operatorname{tr}(B)}{d} C A", "refuted"),
        (r"\mathbb{E}[|\operatorname{tr}(AU)|^2] = \operatorname{tr}(AA^\dagger)/m", "proved"),
        (r"\mathbb{E}[|\det(I - U)|^2] = m + 1", "proved"),
        (r"\mathbb{E}[U \rho U^\dagger] = I/d", "inconclusive"),  # true for a state
    ],
)
def test_statement_status(statement, status):
    assert [step.status for step in rt.certify(statement)] == [status]


@pytest.mark.parametrize(
    "statement",
    [
        r"\mathbb{E}[U^* A U] = \operatorname{tr}(A) I/d",
        r"\mathbb{E}[|\operatorname{tr}(UA)|^2] = \operatorname{tr}(A A^*)/d",
    ],
)
def test_rejects_a_star_on_a_matrix(statement):
    with pytest.raises(rt.InputError, match="could be the adjoint"):
        rt.certify(statement)


def test_scope_excludes_sizes_below_the_degree():
    [step] = rt.certify("integrate(abs(tr(U))^8) == 24")
    assert (step.status, step.scope) == ("proved", "integers m with m >= 4")


@pytest.mark.parametrize(
    ("right_side", "status"),
    [
        (r"\frac{\operatorname{tr}(A) \operatorname{tr}(B)}{d}", "proved"),
        (r"\frac{\operatorname{tr}(A) \operatorname{tr}(B)}{d + 1}", "refuted"),
        (r"\frac{\operatorname{tr}(B)}{d}", "unread"),  # true if A has unit trace
    ],
)
def test_document_status(tmp_path, right_side, status):
    body = rf"\[ \int_{{U(d)}} \operatorname{{tr}}(U A U^\dagger B) \, dU = {right_side} \]"
    assert [step.status for step in check_body(tmp_path, body)] == [status]
