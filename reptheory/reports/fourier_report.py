"""The document blocks and JSON fields of a Fourier spectrum."""

from collections.abc import Callable

import sympy

from reptheory.analysis.fourier_spectrum import FourierSpectrum, choose_symbol_name
from reptheory.model.problem import Problem
from reptheory.rendering.document import Block, Code, Math, Paragraph, Table, format_prose, truncate_text
from reptheory.rendering.number_formatting import exact_text


def serialise_spectrum(spectrum: FourierSpectrum, problem: Problem) -> dict[str, object]:
    """Return the JSON fields of `spectrum`. The covariance is a function of the difference of two data points."""
    difference = sympy.Symbol(choose_symbol_name("delta", problem))
    fields: dict[str, object] = {
        "encode": spectrum.generator_label,
        "fourier_variances": [
            {"frequency": int(w) if w.is_Integer else exact_text(w), "variance": exact_text(variance)}
            for w, variance in spectrum.variances
        ],
        "fourier_status": "approximate" if spectrum.is_approximate else "exact",
        "data_covariance": exact_text(spectrum.covariance(difference, 0)),
        "data_difference": difference.name,
    }
    return fields | _serialise_range(spectrum)


def list_spectrum_records(spectrum: FourierSpectrum) -> list[dict[str, object]]:
    """Return the CSV cells of each frequency of `spectrum`."""
    return [
        {"encode": spectrum.generator_label, "frequency": exact_text(w), "fourier_variance": exact_text(variance)}
        | _serialise_range(spectrum)
        for w, variance in spectrum.variances
    ]


def _serialise_range(spectrum: FourierSpectrum) -> dict[str, object]:
    if spectrum.frequency_range is None:
        return {}
    index, first, last = spectrum.frequency_range
    return {"frequency_range": f"{first} <= {index} <= {exact_text(last)}"}


def build_spectrum_blocks(spectrum: FourierSpectrum, format_cell: Callable[[sympy.Expr], Math]) -> list[Block]:
    """Return the introduction and the table of `spectrum`. `format_cell` formats a variance."""
    blocks: list[Block] = [
        format_prose(
            r"With the generator $G$ = @ between two Haar-random unitaries, the cost is $f(x) = \sum_w c_w e^{iwx}$."
            r" The coefficients are uncorrelated, so the covariance of $f(x)$ and $f(y)$ is the sum of"
            r" $\mathrm{Var}\, c_w \cdot \cos(w(x - y))$ over the frequencies of both signs.",
            Code(truncate_text(spectrum.generator_label)),
        ),
        Table(
            ["frequency", "variance of the Fourier coefficient"],
            [[w, format_cell(variance)] for w, variance in spectrum.variances],
        ),
    ]
    if spectrum.frequency_range:
        index, first, last = spectrum.frequency_range
        blocks.append(Paragraph("Here ", index, f" is any integer from {first} to ", last, "."))
    if spectrum.is_approximate:
        blocks.append(Paragraph("The spectrum is approximate, since the input has measured floats."))
    return blocks
