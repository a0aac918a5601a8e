"""Time creative telescoping beside Maxima's Zeilberger. Usage: python benchmarks/telescoping.py

Both find the recurrence of least order and its certificate. The ratio in brackets includes reptheory's check of it.
"""

import re
import shutil
import subprocess
import time
from collections.abc import Callable

from timing import format_speedup, print_row

from reptheory.exact.domains import binomial as C
from reptheory.exact.domains import make_symbol, power
from reptheory.exact.hypergeometric_sums import Coefficient, build_finite_sum
from reptheory.proofs.certificates import TelescopingCertificate, format_sympy_syntax
from reptheory.proofs.cones import Cone
from reptheory.proofs.gamma_sums import expand_into_gamma_sums
from reptheory.proofs.step_budget import StepBudget
from reptheory.proofs.zeilberger import find_telescoper

REPEAT_COUNT = 10
RAYS = ({"a": 1}, {"b": 1}, {"n": 1})
a, b, k, n = map(make_symbol, "abkn")
SUMMANDS = {
    "Vandermonde": C(a, k) * C(b, n - k),
    "Franel": C(n, k) ** 3,
    "C(n,k)^2 C(2k,k)": C(n, k) ** 2 * C(2 * k, k),
    "Strehl": C(n, k) ** 2 * C(2 * k, n),
    "Apery": C(n, k) ** 2 * C(n + k, k) ** 2,
    "Dixon": power(-1, k) * C(n + a, n + k) * C(a + b, a + k) * C(b + n, b + k),
    "C(n,k)^4": C(n, k) ** 4,
    "C(n,k)^6": C(n, k) ** 6,
}


def measure_cpu_seconds(operation: Callable[[], object]) -> float:
    """Return the mean processor time of `operation`."""
    start = time.process_time()
    for _ in range(REPEAT_COUNT):
        operation()
    return (time.process_time() - start) / REPEAT_COUNT


def time_reptheory(summand: Coefficient) -> tuple[int, float, float]:
    """Return the order, the time to find a certificate, and the time to find and check it."""
    value, cone, step = build_finite_sum(lambda _: summand, k, 0, n), Cone({"a": 0, "b": 0, "n": 0}, RAYS), {"n": 1}

    def find_certificate() -> TelescopingCertificate:
        step_budget = StepBudget()
        piece = expand_into_gamma_sums(value, cone, "k", step_budget)[0]
        return TelescopingCertificate(piece, "k", step, *find_telescoper(piece.term, "k", step, step_budget))

    def find_and_check() -> None:
        if not find_certificate().is_valid(StepBudget()):
            raise RuntimeError("A certificate failed its check.")

    return (
        len(find_certificate().coefficients) - 1,
        measure_cpu_seconds(find_certificate),
        measure_cpu_seconds(find_and_check),
    )


def time_maxima(summand: Coefficient) -> tuple[int, float]:
    """Return Maxima's order and time, after a first call has loaded its package."""
    call = f"Zeilberger({format_sympy_syntax(summand).replace('**', '^')}, k, n)"
    program = (
        f"load(zeilberger)$ found: {call}$ start: elapsed_run_time()$ thru {REPEAT_COUNT} do {call}$"
        f' print("result", length(found[1][2]) - 1, float((elapsed_run_time() - start)/{REPEAT_COUNT}))$'
    )
    command = ["maxima", "--very-quiet", f"--batch-string={program}"]
    output = subprocess.run(command, capture_output=True, text=True, check=True, timeout=600).stdout
    [(order, seconds)] = re.findall(r"^result (\d+) (\S+)", output, re.MULTILINE)
    return int(order), float(seconds)


def main() -> None:
    """Print the rows."""
    if shutil.which("maxima") is None:
        raise SystemExit("Maxima is not installed. On Debian, install maxima and maxima-share.")
    for name, summand in SUMMANDS.items():
        (order, search_seconds, total_seconds), (peer_order, peer_seconds) = (
            time_reptheory(summand),
            time_maxima(summand),
        )
        if order != peer_order:
            raise SystemExit(f"The orders for {name} differ: {order} and {peer_order}.")
        print_row(
            f"A recurrence by telescoping: {name}",
            search_seconds,
            0,
            "Maxima",
            peer_seconds,
            f" ({format_speedup(peer_seconds, total_seconds)})",
        )


if __name__ == "__main__":
    main()
