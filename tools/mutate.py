"""Mutation testing: apply each fault to a copy of the library, and check that `certify` fails.

    python tools/mutate.py                        the faults in tools/faults.toml
    python tools/mutate.py more.toml              those in other files of that form
    python tools/mutate.py --sample 8 --seed 1    a reproducible random sample

The exit status is 1 if a fault is missed or times out, and 2 if an edit does not apply or a claim fails without one.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Literal, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
FAULTS = ROOT / "tools" / "faults.toml"
PACKAGES = ("reptheory", "simulators", "appendix_checks")
# Runs the checks of `certify` at its default bound, and prints each title before its check, up to the first failure.
# The claims named in argv[2:] come first. If argv[1] is "all", the code checks and then the theorems follow.
_CERTIFY_SCRIPT = """
import pathlib, sys
import reptheory
from appendix_checks import claims
from appendix_checks.outcomes import PROVED, combine_outcomes
from appendix_checks.implementation import Implementation
if pathlib.Path.cwd().resolve() not in pathlib.Path(reptheory.__file__).resolve().parents:
    sys.exit("the imported library is not the copy")
implementation, titles = Implementation.from_library(12), sys.argv[2:]
for claim in sorted(claims.CLAIMS, key=lambda claim: (claim.title not in titles, claim.kind == "theorem")):
    if sys.argv[1] == "all" or claim.title in titles:
        print(claim.title, flush=True)
        if (status := combine_outcomes(claim.check(implementation)).status) != PROVED:
            sys.exit(status)
"""


class Fault(NamedTuple):
    """One edit: in `file`, the text `old`, which occurs exactly once, becomes `new`."""

    name: str
    file: str
    old: str
    new: str
    claim: str = ""
    """The title of the claim to run first. It affects only the running time."""

    def apply_edit(self) -> str:
        """Return the source of the file with the fault in it."""
        if self.file not in {x.relative_to(ROOT).as_posix() for name in PACKAGES for x in (ROOT / name).rglob("*.py")}:
            raise ValueError(f"{self.name}: {self.file} is no source file of {', '.join(PACKAGES)}.")
        source = (ROOT / self.file).read_text(encoding="utf-8")
        if (count := source.count(self.old)) != 1 or self.old == self.new:
            raise ValueError(
                f"{self.name}: the old text must differ from the new, and occur once. It occurs {count} times."
            )
        source = source.replace(self.old, self.new)
        compile(source, self.file, "exec")
        return source


class CheckRun(NamedTuple):
    """The result of one run of the checks. A failure has the title of its claim, and its status or exception."""

    status: Literal["passed", "failed", "timeout"]
    claim: str = ""
    detail: str = ""


def read_faults(path: Path) -> list[Fault]:
    """Return the [[fault]] tables of a TOML file."""
    return [Fault(**table) for table in tomllib.loads(path.read_text(encoding="utf-8"))["fault"]]


def run_checks(edits: dict[str, str], titles: list[str], scope: Literal["all", "named"], timeout: float) -> CheckRun:
    """Run the claims with these `titles`, and in the scope "all" the others too, in a copy with the `edits`."""
    with tempfile.TemporaryDirectory() as directory:
        for package in PACKAGES:  # the copy keeps modification times, so the bytecode of unedited files stays valid
            shutil.copytree(ROOT / package, Path(directory, package))
        for name, source in edits.items():
            Path(directory, name).write_text(source, encoding="utf-8")
        command, environment = (
            [sys.executable, "-c", _CERTIFY_SCRIPT, scope, *titles],
            os.environ | {"PYTHONPATH": directory},
        )
        try:
            process = subprocess.run(
                command, cwd=directory, env=environment, capture_output=True, text=True, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            return CheckRun("timeout", detail=f"no result in {timeout:g} s")
    if process.returncode == 0:
        return CheckRun("passed")
    return CheckRun("failed", *(text.strip().rpartition("\n")[2][:100] for text in (process.stdout, process.stderr)))


def main(argv: list[str] | None = None) -> int:
    """Run the checks under each fault, one process at a time, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", type=Path, default=[FAULTS])
    parser.add_argument("--sample", type=int, metavar="N", help="try only N faults, chosen at random")
    parser.add_argument("--seed", default="0", help="any text that determines the sample (default: 0)")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each fault (default: 300)")
    arguments = parser.parse_args(argv)
    try:
        faults = [(fault, fault.apply_edit()) for path in arguments.tables for fault in read_faults(path)]
    except (OSError, ValueError, SyntaxError, KeyError, TypeError) as error:
        parser.error(f"Each [[fault]] needs a name, a file, an old and a new text that apply: {error}")
    if arguments.sample is not None:
        if not 1 <= arguments.sample <= len(faults):
            parser.error(f"--sample is {arguments.sample}, but it must be from 1 to the {len(faults)} faults.")
        faults = random.Random(arguments.seed).sample(faults, arguments.sample)
    failed_claims = []
    for fault, source in faults:
        run = run_checks({fault.file: source}, [fault.claim], "all", arguments.timeout)
        if run.status == "failed":
            failed_claims.append(run.claim)
            print(f"caught   {fault.name} ({run.claim}: {run.detail})", flush=True)
        else:
            print(f"MISSED   {fault.name}" if run.status == "passed" else f"TIMEOUT  {fault.name}", flush=True)
    # A failure counts only if the same claim passes without the fault.
    if failed_claims and (run := run_checks({}, failed_claims, "named", arguments.timeout)).status != "passed":
        parser.error(f"certify does not pass without any fault: {run.claim}: {run.detail}")
    print(f"certify fails under {len(failed_claims)} of {len(faults)} faults.")
    return int(len(failed_claims) < len(faults))


if __name__ == "__main__":
    sys.exit(main())
