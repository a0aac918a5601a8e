"""The sample appendix, exit statuses and the output formats of a document."""

import json

import pytest
from bs4 import BeautifulSoup

import reptheory as rt
from appendix_checks import recheck
from tests.helpers.documents import check_body
from tests.helpers.paths import DOCS_DIRECTORY


def test_sample_appendix_has_the_statuses_in_its_header():
    steps = rt.certify(file=DOCS_DIRECTORY / "examples" / "appendix.tex")
    expected = dict.fromkeys(["eq:dimension", "eq:irrep", "eq:casimir"], "definition")
    expected |= {"eq:loss": "refuted", "eq:decomposition": "unread"}
    assert len(steps) == 16
    assert [(step.label, step.status) for step in steps] == [(x.label, expected.get(x.label, "proved")) for x in steps]


@pytest.mark.parametrize(
    ("body", "exit_code"),
    [(r"\[N := 2\] \[N^2 = 4\]", 0), (r"\[x+y=1\] \[1+1=3\]", 1), (r"\[x+y=1\] \[1+1=2\]", 3), ("Only prose.", 2)],
)
def test_exit_status(tmp_path, run_cli, body, exit_code):
    (tmp_path / "paper.tex").write_text(rf"\begin{{document}}{body}\end{{document}}")
    assert run_cli("certify", "--file", "paper.tex").exit_code == exit_code


def test_text_has_one_message_for_each_step(tmp_path):
    lines = check_body(tmp_path, "\\[1+1=2\\]\n\\[\\label{eq:b} 1+1=3\\]").render().splitlines()
    assert lines[1].startswith(f"{tmp_path / 'paper.tex'}:3: refuted: [eq:b] 1 + 1 = 3")
    assert lines[2] == "Steps: 1 proved, 1 refuted, 0 inconclusive, 0 definition, 0 unread."


@pytest.mark.parametrize(("extra", "exit_code"), [("", 0), (r"\[ x + y = 1 \]", 3)])
def test_recheck_opens_the_json(tmp_path, extra, exit_code):
    body = r"\[ N := 2^n \] \[ \sum_{k=0}^n \binom{n}{k} = 2^n, \quad n \ge 1 \]"
    text = check_body(tmp_path, body + extra).render("json")
    assert all({"file", "line", "label", "read_as", "status"} <= entry.keys() for entry in json.loads(text))
    (tmp_path / "out.json").write_text(text)
    assert recheck.main([str(tmp_path / "out.json")]) == exit_code


def test_html_page_typesets_steps_and_keeps_text_as_text(tmp_path):
    body = r"\[ \frac{n}{2} + \frac{n}{2} = n \]"
    body += r"\[ \label{<i>} \text{<b>bold</b>} = \href{x}{y} \style{color:red}{z} \]"
    page = BeautifulSoup(check_body(tmp_path, body).render("html"), "html.parser")
    proved, unread = page.html.body.find_all("section")
    assert (proved.strong.text, len(proved.find_all("mfrac")), proved.code.text[:14]) == ("proved", 2, "n/2 + n/2 == n")
    assert "<b>bold</b>" in unread.math.text
    assert not page.select("b, i, [href], [style]")


@pytest.mark.parametrize("format", ["csv", "markdown", "latex"])
def test_table_formats_have_the_label(tmp_path, format):
    assert "first" in check_body(tmp_path, r"\[ 1+1=2 \label{first} \]").render(format)
