"""Macros, included files, Markdown and the layout of displayed equations."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reptheory as rt
from tests.helpers.documents import check_body, get_statuses


@pytest.mark.parametrize(
    ("preamble", "source", "expected"),
    [
        (r"\newcommand{\sq}[1]{(#1)^2}", r"\sq{n+1}", "(n + 1)^{2}"),
        (r"\newcommand*\pw[2][2]{#2^{#1}}", r"\pw{n} \pw[3]m", "n^{2}m^{3}"),
        (r"\def\ch(#1,#2){\binom{#1}{#2}}", r"\ch(n,2)", r"\binom{n}{2}"),
        (r"\let\old\sqrt\renewcommand{\sqrt}[1]{2\old{#1}}", r"\sqrt3", r"2\sqrt{3}"),
        (r"\newcommand{\z}{1}\providecommand{\z}{2}", r"\z", "1"),
        (r"\def\z{1}{\def\z{2}}", r"\z", "1"),
        (r"\def\z{1}\iffalse\def\z{2}\fi", r"\z", "1"),
        (r"\NewDocumentCommand{\pr}{m m}{#1#2}", r"\pr{n}{m}", "n m"),
        (
            r"\DeclarePairedDelimiter\fl{\lfloor}{\rfloor}",
            r"\fl*{n} + \fl[\big]{m}",
            r"\lfloor n\rfloor + \lfloor m\rfloor",
        ),
        (r"\DeclareMathOperator*{\Var}{Var}", r"\Var", r"\operatorname{Var}"),
        ("", r"\braket{a}{b} \braket{a|b}", r"\langle a|b\rangle\langle a|b\rangle"),
        ("", r"\comm{a}{b} \qty(n) \ev{A}{b}", r"[a,b](n)\langle b|A|b\rangle"),
        (r"\newcommand{\norm}{7}", r"\norm", "7"),
        ("", r"\boxed{\textcolor{red}{n}} + \underbrace{m}_{=2}", "n + m"),
    ],
)
def test_expands_macros(tmp_path, preamble, source, expected):
    [step] = check_body(tmp_path, rf"\[ {source} \cong 0 \]", preamble)
    assert step.source == rf"{expected} \cong 0"


@pytest.mark.parametrize("preamble", [r"\def\a{\a}", r"\def\a{\b\b}\def\b{\a}", r"\def\b#1{\b{#1#1}}\def\a{\b x}"])
def test_rejects_recursive_macro(tmp_path, preamble):
    with pytest.raises(rt.InputError, match=r"paper.tex:2: .* recursive"):
        check_body(tmp_path, r"\[ \a = 1 \]", preamble)


def test_rejects_recursive_input(tmp_path):
    (tmp_path / "part.tex").write_text(r"\input{paper}")
    with pytest.raises(rt.InputError, match=r"part.tex:1: .* includes itself"):
        check_body(tmp_path, r"\input{part}")


def test_reports_file_and_line_of_included_steps(tmp_path):
    (tmp_path / "macros.tex").write_text("\\newcommand{\\eq}[1]{\\begin{align}#1\\end{align}}\n")
    (tmp_path / "part.tex").write_text("Text % comment\n\\eq{1+1 &= 2 \\\\\n &= 1+2}\n")
    steps = check_body(tmp_path, "\\input macros\n\\include{part}\n\\input{absent}\n$$2 \\cdot 2 = 4$$")
    assert [(step.file.removeprefix(f"{tmp_path}/"), step.line, step.status) for step in steps] == [
        ("part.tex", 2, "proved"),
        ("part.tex", 3, "refuted"),
        ("paper.tex", 4, "unread"),
        ("paper.tex", 5, "proved"),
    ]


def test_skips_prose_comments_and_verbatim_text(tmp_path):
    body = r"""It costs \$5, or 50\%, and $1+1=3$$x$ is inline. \verb|\[1+1=3\]| % \[1+1=3\]
\begin{verbatim}
\[1+1=3\]
\end{verbatim}
\begin{myeq} 1+1=2 \end{myeq}"""
    steps = check_body(tmp_path, body, r"\newenvironment{myeq}{\[}{\]}")
    assert [(step.line, step.status) for step in steps] == [(6, "proved")]


def test_loads_no_package_and_writes_no_file(tmp_path):
    (tmp_path / "local.py").write_text("raise SystemExit")
    (tmp_path / "local.sty").write_text(r"\def\z{2}")
    body = r"\newwrite\f\openout\f=out.txt\write\f{x}\[ \z = 1+1 \]"
    assert get_statuses(check_body(tmp_path, body, r"\usepackage{local}")) == "unread"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["local.py", "local.sty", "paper.tex"]


def test_import_keeps_the_logger_class():
    code = "import logging, reptheory.documents.macro_expansion; assert logging.getLoggerClass() is logging.Logger"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_reads_markdown(tmp_path):
    path = tmp_path / "notes.md"
    path.write_text(
        "# 100% true\n```python\n$$1+1=3$$\n```\n`$$1+1=3$$` costs $5.\n<!-- reptheory: assume x > 1 -->\n"
        "$$x^2 > x$$ {#eq-square}\n> $$\n> 1+1\n> = 3\n> $$\n\n```math\n2+2=4\n```\n"
    )
    assert [(step.line, step.label, step.status) for step in rt.certify(file=path)] == [
        (7, "eq-square", "proved"),
        (10, None, "refuted"),
        (14, None, "proved"),
    ]


@pytest.mark.parametrize("name", ["steps.txt", "steps.tex", "steps.md"])
def test_derivation_file_opens_with_any_suffix(tmp_path, name):
    (tmp_path / name).write_text("assume n >= 1\nf(k) := 2k\n\\[ f(n) \\ge 2 \\]\nn == 1\n")
    assert get_statuses(rt.certify(file=tmp_path / name)) == "proved refuted"


@pytest.mark.parametrize(
    ("environment", "content", "expected"),
    [
        ("align", r"2n &= n+n & 3n &= 2n+n \\ &= 4n-2n & &= 4n-n", "proved proved proved proved"),
        ("eqnarray", r"(n+1)^2 &=& n^2 \nonumber \\[2pt] && {} + 2n + 1 .", "proved"),
        ("multline", r"(n-1)^2 = n^2 + 1 \\ - 2n = (1-n)^2", "proved proved"),
        ("gather", r"1+1 = 2 \\ -1-1 = -2", "proved proved"),
        ("align*", r"5-2 &= 5 - \\ & - 2 = \\ &= 3 && \text{by Lemma 2}", "proved proved"),
        ("alignat", r"{2} 2n &= n+n &\quad 3n &= 2n+n", "proved proved"),
        ("equation", r"\begin{split} 2 \cdot 3 &= 6 \\ &\overset{(a)}{\le} 2+3 \end{split}", "proved refuted"),
        ("equation", r"x^2 \le 1 \quad (|x| < 1)", "proved"),
        ("equation", r"xy \ge 0 \text{ for all $x, y \ge 0$}", "proved"),
        ("equation", r"j^2 \le nj, \qquad j = 0, 1, \dots, n", "proved"),
        ("equation", r"x^2 \le x \quad \forall x \in [0, 1]", "proved"),
        ("equation", r"2^n = 1 + n \quad \text{for small } n", "unread"),
        ("equation", r"2M = n^2+n \quad \text{where } M = \binom{n+1}{2}", "definition proved"),
        ("equation", r"2 + 3 = 5, 6", "unread"),
        ("equation", r"2 + 5 \equiv 1 \pmod 3", "unread"),
        ("equation", r"\frac{1}{ = 2", "unread"),
    ],
)
def test_splits_display_into_steps(tmp_path, environment, content, expected):
    steps = check_body(tmp_path, rf"\begin{{{environment}}}{content}\end{{{environment}}} \[ 1+1=2 \]")
    assert get_statuses(steps) == f"{expected} proved"


@pytest.mark.parametrize(("value", "expected"), [("0", "proved proved"), ("2^n", "proved refuted")])
@pytest.mark.parametrize("template", [r"\begin{cases} @ \end{cases}", r"\left\{\begin{array}{ll} @ \end{array}\right."])
def test_checks_each_case_under_its_condition(tmp_path, template, value, expected):
    cases = template.replace("@", rf"1, & \text{{if }} n = 0, \\ {value} & \text{{otherwise.}}")
    assert get_statuses(check_body(tmp_path, rf"\[ \sum_{{k=0}}^n (-1)^k \binom nk = {cases} \]")) == expected


def test_step_has_the_label_of_its_row_or_chain(tmp_path):
    body = r"""\begin{align} 2 &= 1+1 \nonumber \\
        &= 3-1 \label{a} \\
        3 &= 1+2 \\
        4 &= 2+2 \label{b} \end{align}"""
    assert [(step.line, step.label) for step in check_body(tmp_path, body)] == [(2, "a"), (3, "a"), (4, None), (5, "b")]


FRAGMENTS = (
    r"n x N 2 = := + - ^ _ { } ( ) [ ] & \\ , . | ' # \le \in \frac \sum \quad \left \right \text{if} \text \label \hat"
    r" \begin{cases} \end{cases} \begin{array} \end{array} \{ \overset \underbrace \abs \def \let \newcommand \equiv"
)


@settings(max_examples=150)
@given(st.lists(st.sampled_from(FRAGMENTS.split()), max_size=12))
def test_malformed_equation_does_not_stop_the_run(tmp_path_factory, fragments):
    steps = check_body(tmp_path_factory.getbasetemp(), f"\\[ 1+1=2 \\] \\[ {' '.join(fragments)} \\]")
    assert steps[0].status == "proved"
    assert not any("checker failed" in step.detail for step in steps)


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs /dev/fd")
def test_derivation_is_read_from_a_pipe():
    read_descriptor, write_descriptor = os.pipe()
    with open(read_descriptor):
        with open(write_descriptor, "w") as pipe:
            pipe.write("2n == n + n\n2n == n\n")
        assert [step.status for step in rt.certify(file=f"/dev/fd/{read_descriptor}")] == ["proved", "refuted"]
