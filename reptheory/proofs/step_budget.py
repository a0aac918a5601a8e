"""The step budget of a proof. It counts steps instead of seconds, so a verdict is the same on every machine."""

from reptheory.limits import MAX_PROOF_STEPS


class UndecidedError(Exception):
    """A proof method does not apply or exceeds its budget. The statement may be true or false."""


class StepBudget:
    """The number of steps that a computation may still take. A step is about one small polynomial operation."""

    def __init__(self, max_steps: int = MAX_PROOF_STEPS) -> None:
        self.remaining_steps = max_steps

    def charge(self, step_count: int = 1) -> None:
        """Subtract the estimated cost `step_count` of the next operation, before that operation runs.

        Raises UndecidedError, and subtracts nothing, if `step_count` exceeds the remaining steps.
        """
        if step_count > self.remaining_steps:
            raise UndecidedError("it needs more steps than the limit allows")
        self.remaining_steps -= step_count
