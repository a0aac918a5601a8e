"""The adapter that runs a claim's check and its mutants on the fermionic implementation."""

from collections.abc import Iterator
from dataclasses import replace

from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation
from appendix_checks.mutants import Mutant
from appendix_checks.outcomes import CheckOutcome

FERMIONIC_SCOPE = "all m and n <= m"


def bind_to_fermions(claim: Claim) -> Claim:
    """Return `claim` with its check and its mutants applied to `Implementation.fermionic`."""

    def check(implementation: Implementation) -> Iterator[CheckOutcome]:
        yield from claim.check(implementation.fermionic or implementation)

    def bind_mutant(mutant: Mutant) -> Mutant:
        return Mutant(mutant.name, lambda implementation: mutant.apply(implementation.fermionic or implementation))

    mutants = [bind_mutant(mutant) for mutant in claim.mutants]
    return replace(claim, title=f"Fermions: {claim.title}", check=check, mutants=mutants)
