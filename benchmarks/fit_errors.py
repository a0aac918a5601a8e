"""Print how often `fit` is right, undecided and wrong, on series of known law."""

from collections import Counter
from collections.abc import Callable
from itertools import product

import numpy as np

import reptheory as rt
from simulators.fitting.decay_tests import Fit, fit_series
from simulators.fitting.variance_series import VarianceSeries

type Curve = Callable[[np.ndarray], np.ndarray]

TRIAL_COUNT = 100
RANGES = (range(2, 11), range(2, 21))
EXACT_RANGES = (range(2, 8), range(2, 11), range(2, 15), range(2, 21), range(2, 41))
EXACT_CASES = list(product(("n0", "n0^2", "Z0", "n0*n2"), ("fock", "unbunched", "dual_rail")))


def make_crossover_curve(crossover_fraction: float, sign: int) -> Curve:
    """Return a curve that changes law at x = 1, where x is n over `crossover_fraction` times the largest size.

    With `sign` 1 it is exp(8 - 8x) + x^-2, which ends as a power law. With `sign` -1 the reciprocals of those
    terms add up to 1/V, and it ends as an exponential.
    """

    def curve(n: np.ndarray) -> np.ndarray:
        x = n / (crossover_fraction * n[-1])
        return (np.exp(8 - 8 * x) ** sign + x ** (-2 * sign)) ** sign

    return curve


SERIES: dict[str, tuple[str, Curve]] = {
    "N^−3": ("polynomial", lambda n: n**-3),
    "N^−3 (1 + 2/N)": ("polynomial", lambda n: n**-3 * (1 + 2 / n)),
    "(N + 1)^−3": ("polynomial", lambda n: (n + 1) ** -3),
    "e^−N/2": ("exponential", lambda n: np.exp(-n / 2)),
    "e^−N/2 / N": ("exponential", lambda n: np.exp(-n / 2) / n),
    "√N e^−N/2": ("exponential", lambda n: np.exp(-n / 2) * np.sqrt(n)),
    "power from 50%": ("polynomial", make_crossover_curve(0.5, 1)),
    "power from 85%": ("polynomial", make_crossover_curve(0.85, 1)),
    "exponential from 50%": ("exponential", make_crossover_curve(0.5, -1)),
    "exponential from 85%": ("exponential", make_crossover_curve(0.85, -1)),
}
NOISES: dict[str, tuple[Curve, bool]] = {
    "2% noise": (lambda n: np.full(len(n), 0.02), True),
    "5%": (lambda n: np.full(len(n), 0.05), True),
    "20%": (lambda n: np.full(len(n), 0.2), True),
    "3%, top quarter 15%": (lambda n: np.where(n > 0.75 * n[-1], 0.15, 0.03), True),
    "5%, no error bars": (lambda n: np.full(len(n), 0.05), False),
}
"""The standard deviation of ln V at each size, and whether the fit receives it as error bars."""


def fit_noisy_series(curve: Curve, sizes: range, noise: Curve, has_error_bars: bool, rng: np.random.Generator) -> Fit:
    """Return the fit of one series with log-normal noise."""
    n = np.array(sizes, dtype=float)
    logs = np.log(curve(n)) + noise(n) * rng.standard_normal(len(n))
    return fit_series(VarianceSeries("", {}, n, logs, noise(n) if has_error_bars else None))


def get_proved_law(observable: str, postselect: str) -> str:
    """Return the law of a variance, which `asymptotics` must have proved."""
    law = rt.asymptotics(observable=observable, postselect=postselect).data()
    if law["status"] != "proved":
        raise ValueError(f"The law of {observable} with {postselect} is not proved.")
    return "polynomial" if str(law["base"]) == "1" else "exponential"


def format_verdict_counts(trials: list[tuple[str, Fit]]) -> str:
    """Count the right, inconclusive and wrong verdicts among pairs of a true law and a fit."""
    counts = Counter("right" if fit.verdict == law else fit.verdict for law, fit in trials)
    return f"{counts['right']} / {counts['inconclusive']} / {counts['polynomial'] + counts['exponential']}"


def count_unanimous_errors(trials: list[tuple[str, Fit]]) -> int:
    """Count the series on which all four tests vote for the wrong law."""
    return sum(set(fit.votes.values()) == {"polynomial", "exponential"} - {law} for law, fit in trials)


def print_synthetic_table() -> None:
    """Print a row for each curve and range, with a cell for each kind of noise, and then the totals."""
    rng, all_trials = np.random.default_rng(0), []
    print("| Series | Sizes |", " | ".join(NOISES), "|\n|" + " --- |" * (2 + len(NOISES)))
    for (name, (law, curve)), sizes in product(SERIES.items(), RANGES):
        cells = [
            [(law, fit_noisy_series(curve, sizes, *noise, rng)) for _ in range(TRIAL_COUNT)]
            for noise in NOISES.values()
        ]
        print(f"| {name} | {sizes[0]}..{sizes[-1]} |", " | ".join(map(format_verdict_counts, cells)), "|")
        all_trials += [trial for cell in cells for trial in cell]
    print(
        f"\nIn all: {format_verdict_counts(all_trials)}."
        f" The four tests alone are wrong on {count_unanimous_errors(all_trials)}.\n"
    )


def print_exact_table() -> None:
    """Print a row for each range of the exact tables."""
    laws = {case: get_proved_law(*case) for case in EXACT_CASES}
    print("| Sizes | Exact tables | Wrong by the four tests alone |\n| --- | --- | --- |")
    for sizes in EXACT_RANGES:
        trials = [
            (law, rt.fit(rt.table(photons=sizes, observable=observable, postselect=postselect))[0])
            for (observable, postselect), law in laws.items()
        ]
        print(f"| {sizes[0]}..{sizes[-1]} | {format_verdict_counts(trials)} | {count_unanimous_errors(trials)} |")


if __name__ == "__main__":
    print_synthetic_table()
    print_exact_table()
