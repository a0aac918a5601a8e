"""The common macros of LaTeX, amsmath, mathtools, physics and braket, as replacement texts in basic notation.

A document's own definition of a name takes precedence.
"""

_BRAKET = (r"\langle #1\rangle", r"\langle #1|#2\rangle")
_EXPECTATION = (r"\langle #1\rangle", r"\langle #2|#1|#2\rangle")
_REPLACEMENTS_BY_NAMES: dict[str, tuple[str, ...]] = {
    "ket Ket": (r"|#1\rangle",),
    "bra Bra": (r"\langle #1|",),
    "braket Braket": _BRAKET,
    "ip innerproduct": (r"\langle #1|#1\rangle", _BRAKET[1]),
    "ketbra dyad op outerproduct": (r"|#1\rangle\langle #1|", r"|#1\rangle\langle #2|"),
    "ev expval expectationvalue": _EXPECTATION,
    "mel matrixel matrixelement": (r"\langle #1|#2|#3\rangle",),
    "set Set Bqty": (r"\{#1\}",),
    "abs absolutevalue vqty": (r"\lvert #1\rvert",),
    "norm": (r"\lVert #1\rVert",),
    "comm commutator": ("[#1,#2]",),
    "acomm anticommutator pb poissonbracket": (r"\{#1,#2\}",),
    "pqty": ("(#1)",),
    "bqty": ("[#1]",),
    "qty quantity": ("", "(#1)", r"#1\,\text{#2}"),  # with two arguments, it is the quantity of siunitx
    "order": ("O(#1)",),
    "dd differential": (r"\,d", r"\,d#1"),
    "dv derivative": (r"\frac{d}{d#1}", r"\frac{d#1}{d#2}"),
    "pdv partialderivative": (r"\frac{\partial}{\partial #1}", r"\frac{\partial #1}{\partial #2}"),
    "flatfrac": ("(#1)/(#2)",),
    "nicefrac sfrac": (r"\frac{#1}{#2}",),
    "vb vectorbold": (r"\mathbf{#1}",),
    "Tr Trace": (r"\operatorname{Tr}",),
    "tr trace": (r"\operatorname{tr}",),
    "qq qqtext": (r"\quad\text{#1}\quad",),
    "qc qcomma": (r",\quad",),
    "qand": (r"\quad\text{and}\quad",),
    "qfor": (r"\quad\text{for}\quad",),
    "qif": (r"\quad\text{if}\quad",),
    "qotherwise qelse": (r"\quad\text{otherwise}\quad",),
    "coloneqq coloneq Coloneqq triangleq": (":=",),
    "eqqcolon eqcolon": ("=:",),
    "vcentcolon colon": (":",),
    "boxed Aboxed ensuremath smash mathclap mathllap mathrlap cramped shoveleft shoveright lefteqn mathop mathrel"
    " mathbin mathord mathopen mathclose mathinner": ("#1",),
    "splitfrac splitdfrac": ("#1 #2",),
    "textcolor": (r"\relax #2",),
    "color phantom hphantom vphantom vspace intertext shortintertext noalign index": (r"\relax",),
    "hspace": (r"\quad",),
}
_ARGUMENT_COUNT_OF_DROPPED = {r"\relax": 1, r"\quad": 1}


def _count_arguments(replacement: str) -> int:
    return max(
        (number for number in range(1, 10) if f"#{number}" in replacement),
        default=_ARGUMENT_COUNT_OF_DROPPED.get(replacement, 0),
    )


STANDARD_MACROS = {
    name: {_count_arguments(replacement): replacement for replacement in replacements}
    for names, replacements in _REPLACEMENTS_BY_NAMES.items()
    for name in names.split()
}
"""For each macro, its replacement by the number of arguments. Those past the smallest number must be in braces."""
