"""Time `integrate` beside haarpy on monomials with a symbolic m, in each group. Usage: python benchmarks/integrals.py

The time of reptheory runs from text to a SymPy expression; haarpy is given index tuples. Its time is that of its
faster algorithm. Each is stopped after TIMEOUT_SECONDS of CPU time, and then the ratio is a lower bound. Every run
starts with the caches of SymPy, haarpy and reptheory empty. A degree counts the entries and their conjugates.
The script needs a Unix timer. With --verbose it prints each monomial.
"""

import gc
import random
import signal
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from types import FrameType
from typing import NamedTuple

import haarpy
import sympy
from timing import format_duration, format_speedup, print_row

import reptheory as rt

TIMEOUT_SECONDS = {"unitary": 0.8, "orthogonal": 0.8, "symplectic": 0.2, "coe": 0.2, "cse": 0.2}
DEGREE_SETS = ((2, 4, 6), (8, 12, 16))
M, HALF_SIZE = sympy.symbols("m d")
type EntryIndices = list[tuple[int, int]]


class Monomial(NamedTuple):
    """The entries of U, and those of its conjugate."""

    kind: str
    unconjugated: EntryIndices
    conjugated: EntryIndices

    @property
    def text(self) -> str:
        """The monomial in the notation of `integrate`."""

        def format_product(entries: EntryIndices) -> str:
            powers = {f"U[{i},{j}]": entries.count((i, j)) for i, j in entries}
            return "*".join(entry if count == 1 else f"{entry}^{count}" for entry, count in powers.items())

        return f"{format_product(self.unconjugated)} * conj({format_product(self.conjugated)})"


def iter_monomials(degree: int) -> Iterator[Monomial]:
    """Yield the monomials of one degree in U, and the same in its conjugate."""
    indices, rng = range(degree), random.Random(degree)
    for kind, entries in {
        "one entry": [(0, 0)] * degree,
        "one row": [(0, j) for j in indices],
        "diagonal": [(i, i) for i in indices],
    }.items():
        yield Monomial(kind, entries, entries)
    yield Monomial("distinct, one cycle", [(i, i) for i in indices], [(i, (i + 1) % degree) for i in indices])
    for size in (2, 3, 4):
        rows, columns = (rng.sample([index % size for index in indices], degree) for _ in range(2))
        unconjugated, conjugated = (
            list(zip(rows, side, strict=True)) for side in (columns, rng.sample(columns, degree))
        )
        yield Monomial(f"random, {size} x {size}", unconjugated, conjugated)


def list_monomials(group: str, degree: int) -> list[Monomial]:
    """Return the distinct monomials of the total `degree`. The CSE has even indices, as U[2k, 2k+1] is 0."""
    scale = 2 if group == "cse" else 1
    monomials = (
        Monomial(kind, *([(scale * i, scale * j) for i, j in side] for side in sides))
        for kind, *sides in iter_monomials(degree // 2)
    )
    return list({monomial.text: monomial for monomial in monomials}.values())


def list_peer_calls(group: str, monomial: Monomial) -> list[Callable[[], sympy.Expr]]:
    """Return a call of each algorithm of haarpy. With a symplectic form, its value is in HALF_SIZE = m / 2."""
    _, plain, conjugated = monomial
    if group == "unitary":
        axes = [tuple(zip(*side, strict=True)) for side in (plain, conjugated)]
        return [partial(haarpy.haar_integral_unitary, *axes, M, name) for name in ("gorin", "collins")]
    if group == "orthogonal":
        axes = tuple(zip(*plain, *conjugated, strict=True))
        return [partial(haarpy.haar_integral_orthogonal, axes, M, name) for name in ("gorin", "collins")]
    if group == "coe":
        return [partial(haarpy.haar_integral_circular_orthogonal, (sum(plain, ()), sum(conjugated, ())), M)]

    def convert_indices(indices: tuple[int, ...]) -> tuple[int | sympy.Expr, ...]:
        return tuple(HALF_SIZE + i // 2 if i % 2 else i // 2 for i in indices)

    if group == "cse":
        sides = tuple(convert_indices(sum(side, ())) for side in (plain, conjugated))
        return [partial(haarpy.haar_integral_circular_symplectic, sides, HALF_SIZE)]
    sign = (-1) ** sum(chain(*conjugated))  # conj(U) = J U J^T
    axes = tuple(map(convert_indices, zip(*plain, *((i ^ 1, j ^ 1) for i, j in conjugated), strict=True)))
    return [lambda: sign * haarpy.haar_integral_symplectic(axes, HALF_SIZE)]


class _Timeout(BaseException):
    """Not an Exception, so that nothing in the timed code can catch it."""


def _raise_timeout(signal_number: int, frame: FrameType | None) -> None:
    raise _Timeout


@cache
def _list_cache_clearers() -> list[Callable[[], None]]:
    modules = [module for name, module in sys.modules.items() if name.startswith(("haarpy", "reptheory"))]
    members = [member for module in modules for member in vars(module).values()]
    return [sympy.core.cache.clear_cache, *{x.cache_clear for x in members if hasattr(x, "cache_clear")}]


def time_cold_runs(operation: Callable[[], sympy.Expr], timeout: float) -> tuple[float, sympy.Expr | None]:
    """Return the shortest time of up to seven cold runs of `operation`, and its value, or else (timeout, None)."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < 0.03:
        for clear_cache in _list_cache_clearers():
            clear_cache()
        signal.setitimer(signal.ITIMER_VIRTUAL, timeout)
        try:
            start = time.thread_time()
            value = operation()
            times.append(time.thread_time() - start)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except _Timeout:
            return timeout, None
    return min(times), value


def time_monomial(group: str, monomial: Monomial) -> tuple[float, float]:
    """Return the seconds that reptheory and haarpy take, after checking that their values agree."""
    text = monomial.text
    own_seconds, value = time_cold_runs(lambda: rt.integrate(text, group=group).value, 60)
    peer_seconds = timeout = TIMEOUT_SECONDS[group]
    for call_peer in list_peer_calls(group, monomial):
        seconds, peer_value = time_cold_runs(call_peer, min(timeout, peer_seconds + 0.02))
        if peer_value is not None:
            if sympy.cancel((peer_value - value).subs(HALF_SIZE, M / 2)) != 0:
                raise SystemExit(f"The values of {text} for {group} differ: {value} and {peer_value}.")
            peer_seconds = min(peer_seconds, seconds)
    if "--verbose" in sys.argv:
        print(group, text, format_duration(own_seconds), format_duration(peer_seconds), sep=" | ")
    return own_seconds, peer_seconds


def main() -> None:
    """Print the geometric means for each group and set of degrees, with the least ratio of any monomial in brackets."""
    signal.signal(signal.SIGVTALRM, _raise_timeout)
    for group in TIMEOUT_SECONDS:  # imports are timed on neither side
        rt.integrate("abs(perm(U[0:2, 0:2]))^16", group=group)
    gc.freeze()
    for group in TIMEOUT_SECONDS:
        for degrees in DEGREE_SETS:
            times = [time_monomial(group, x) for degree in degrees for x in list_monomials(group, degree)]
            own_seconds, peer_seconds = map(statistics.geometric_mean, zip(*times, strict=True))
            worst = min(times, key=lambda pair: pair[1] / pair[0])
            name = f"`integrate`, {group}: {len(times)} monomials of degrees {degrees[0]} to {degrees[-1]}, symbolic m"
            print_row(name, own_seconds, 0, "haarpy", peer_seconds, f" ({format_speedup(worst[1], worst[0])})")


if __name__ == "__main__":
    main()
