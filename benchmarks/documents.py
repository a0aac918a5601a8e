"""Time `certify --file` on a LaTeX document of 200 equations. Usage: python benchmarks/documents.py

The equations are distinct, so no cache helps. A tenth are wrong, and a tenth are no identities.
"""

import sys
import tempfile
from pathlib import Path

from timing import print_row, time_command

TEMPLATES = (
    r"\sum_{k=0}^{n} \C{n}{k} \C{m+@}{k} = \C{m+n+@}{n}",
    r"\sum_{k=0}^{n} (k+@) \C{n}{k} = n 2^{n-1} + @ \cdot 2^n = (n + 2 \cdot @) 2^{n-1}",
    r"\frac{n(2n+m+@)}{m(m+1)} - \frac{n^2}{m^2} = \frac{n(mn + m^2 + @m - n)}{m^2(m+1)}",
    r"\sum_{k=0}^{n} \C{n}{k} \eta^k (1-\eta)^{n-k} (k+@) = n\eta + @, \quad 0 \le \eta \le 1",
    r"\frac{@}{m} \le \frac{@ k(k+m-1)}{m^2}, \qquad 1 \le k \le n",
    r"\prod_{j=1}^{n} \frac{j+@}{j} = \C{n+@}{n}",
    r"\int_0^1 x^{n} (1-x)^{@} \, dx = \frac{n! \, @!}{(n+@+1)!}",
    r"w_{@} := \C{m+n+@}{n}",
    r"\sum_{k=0}^{n} \C{k+@}{k} = \C{n+@}{n}",
    r"(x+@)^2 + xy + y^2 = 1",
)
EQUATION_COUNT = 200


def build_document() -> str:
    """Return the LaTeX source, with each of `TEMPLATES` for several values of the number @."""
    lines = [r"\documentclass{article}", r"\newcommand{\C}[2]{\binom{#1}{#2}}", r"\begin{document}"]
    for index in range(EQUATION_COUNT):
        number, template_index = divmod(index, len(TEMPLATES))
        equation = TEMPLATES[template_index].replace("@", str(number + 1))
        lines += ["It follows that", rf"\begin{{equation}} {equation} \label{{eq:{index}}} \end{{equation}}"]
    return "\n".join([*lines, r"\end{document}"])


def main() -> None:
    """Print the time and the peak memory of the command, including its start-up."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "paper.tex")
        path.write_text(build_document(), encoding="utf-8")
        command = [str(Path(sys.executable).with_name("reptheory")), "certify", "--file", str(path)]
        result = time_command(command, exit_codes=(1,))
    print_row(f"`certify --file`: {EQUATION_COUNT} equations", result.seconds, result.megabytes)


if __name__ == "__main__":
    main()
