"""Conversion of Markdown with dollar math to LaTeX that has the same mathematics on the same lines."""

import re

from markdown_it import MarkdownIt

_FRAGMENT = re.compile(
    r"(?:<!--\s*|^[ \t]*%\s*)reptheory:(?P<directive>.*?)(?:-->|$)"
    r"|<!--(?s:.*?)-->|(?P<ticks>`+)[^\n]*?(?P=ticks)"
    r"|\$\$(?P<display>(?s:.*?))\$\$(?:[ \t]*\{#(?P<label>[\w:-]+)\})?"
    r"|^[ \t]*\\\[[ \t]*$(?P<bracketed>(?s:.*?))\\\]"
    r"|(?P<environment>\\begin\{(?P<name>(?:equation|align|gather|multline|eqnarray)\*?)\}(?s:.*?)\\end\{(?P=name)\})"
    r"|(?P<inline>\$(?:[^$\n\\]|\\.)+\$)|^(?P<heading>#+ )|\\.|(?P<word>\w+|[=<>])|.",
    re.MULTILINE,
)


def convert_markdown(text: str) -> str:
    r"""Return the formulas, words, headings and directives of the Markdown `text` as LaTeX, without its code.

    >>> convert_markdown("50% `$x$` $$a=b$$").split()
    ['50', '\\[a=b\\]']
    """
    lines = re.split(r"\r\n?|\n", text)
    for block in MarkdownIt().disable("inline").parse("\n".join(lines)):
        if block.type == "fence" and block.map:
            start, end = block.map
            is_math = block.info.strip() in ("math", "{math}")
            lines[start:end] = ["$$", *lines[start + 1 : end - 1], "$$"] if is_math else [""] * (end - start)
    return _FRAGMENT.sub(_convert_fragment, "\n".join(lines))


def _convert_fragment(match: re.Match[str]) -> str:
    if match["directive"] is not None:
        return f"% reptheory:{match['directive']}"
    if (formula := match["display"] or match["bracketed"]) is not None:
        line_start = match.string.rfind("\n", 0, match.start()) + 1
        if match.string[line_start : match.start()].lstrip().startswith(">"):
            formula = re.sub(r"\n[ \t>]*", "\n", formula)  # the markers of a block quote
        label = rf"\label{{{match['label']}}}" if match["label"] else ""
        return r"\[" + label + re.sub(r"\n(?=\s*\n)", "\n%", formula) + r"\]"
    if match["heading"]:
        return r"\section "
    return match["environment"] or match["inline"] or match["word"] or " " + "\n" * match[0].count("\n")
