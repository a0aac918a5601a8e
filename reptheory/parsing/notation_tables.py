"""Tables of LaTeX and Unicode notation: symbols, operators, layout commands, and hints for what is unsupported."""


def _expand_keys(table: dict[str, str]) -> dict[str, str]:
    """Return `table` with each key of space-separated names split into one key per name."""
    return {name: value for names, value in table.items() for name in names.split()}


_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi"
    " omega Gamma varepsilon vartheta varkappa varpi varrho varsigma varphi"
)
GREEK_LETTERS = frozenset(_GREEK.split())

CANONICAL_OPERATORS = _expand_keys(
    {
        r"\le \leq \leqslant \leqq ≤ ⩽": "<=",
        r"\ge \geq \geqslant \geqq ≥ ⩾": ">=",
        r"\lt": "<",
        r"\gt": ">",
        r"\ne \neq ≠": "!=",
        r"\cdot \times \ast · ⋅ ×": "*",
        "− –": "-",
        r"\otimes": "⊗",
        r"\coloneqq": ":=",
        r"\lfloor": "⌊",
        r"\rfloor": "⌋",
        r"\lceil": "⌈",
        r"\rceil": "⌉",
        r"\dfrac \tfrac \cfrac": r"\frac",
        r"\dbinom \tbinom": r"\binom",
        "∑ Σ": r"\sum",
        "∏": r"\prod",
    }
)
"""The canonical spelling of each operator that has several."""

KET_DELIMITERS = _expand_keys(
    {"\\langle ⟨ \u3008 \u2329": "<", "\\rangle ⟩ \u3009 \u232a": ">", "\\vert \\lvert \\rvert \u2223": "|"}
)
"""Delimiters of kets and bras. They are never relations."""

_STYLE_COMMANDS = (
    r"\left \right \big \Big \bigg \Bigg \bigl \bigr \Bigl \Bigr \biggl \biggr \Biggl \Biggr \displaystyle \textstyle"
    r" \limits \nolimits \nonumber \notag \allowbreak \displaybreak \allowdisplaybreaks \addlinespace \!"
    r" \middle \bigm \Bigm \biggm \Biggm \mleft \mright \scriptstyle"
)
WIDE_SPACE = 15
MEDIUM_SPACE = 4
SPACE_WIDTHS = (
    dict.fromkeys(_STYLE_COMMANDS.split(), 0)
    | {r"\,": 3, r"\:": 4, r"\;": 5, "\\ ": 6, "~": 6, r"\enspace": 9}
    | dict.fromkeys((r"\quad", r"\qquad", r"\hfill", "\u2003", "&", "$", r"\[", r"\]", r"\(", r"\)"), WIDE_SPACE)
)
"""Widths in TeX's math units. Column separators and math delimiters count as wide spaces."""

DISPLAY_ENVIRONMENTS = "equation|displaymath|math|align|aligned|flalign|gather|gathered|multline|split|eqnarray"
CONDITION_KEYWORDS = ("for all", "for", "if", "where", "when", "whenever", "with")

_UNSUPPORTED_FUNCTIONS = "sin cos tan cot sinh cosh tanh exp log ln lg min max lim mod gcd lcm sgn sign erf det abs"
UNSUPPORTED_FUNCTIONS = frozenset(_UNSUPPORTED_FUNCTIONS.split())
"""Names that must not be split into a product of one-letter variables."""

UNSUPPORTED_NOTATION_HINTS = _expand_keys(
    {
        r"\dots \ldots \cdots \dotsb \dotsc ... …": r"write the terms as a sum with limits, as in \sum_{k=0}^{n}",
        r"\infty ∞": "sums must be finite here",
        r"\hat \widehat \tilde \widetilde \bar \overline \underline \vec \dot \ddot \check \breve \prime ' \mathcal"
        r" \mathbb \mathbf \mathsf \mathfrak \mathscr \boldsymbol \bm": (
            "an accent, a prime or a font is read only on one letter, in a statement"
        ),
        r"\simeq \approx \propto \equiv \cong \ll \gg \lesssim \gtrsim ≈": (
            r"the relations are =, <, <=, >, >=, \sim and \to"
        ),
        r"\in \notin ∈": r"give a range as inequalities, as in 0 \le k \le n",
        r"\pm \mp ±": "state the two signs separately",
        r"\{ \}": "it can mean a set or a fractional part, so group with ( ) or [ ]",
        r"| \| \vert \lvert \rvert": "an absolute value needs a closing bar; put a ket inside a function such as mean",
        r"\text \textrm \mbox": r"text may only introduce a condition, as in \text{for } n \ge 1",
    }
)
"""What to write in place of common unsupported notation."""
