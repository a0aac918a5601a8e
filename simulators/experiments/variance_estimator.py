"""The estimator of the gradient variance V: the sample variance of each derivative, averaged over parameters.

Samples are drawn in chunks, each with its own seeded random stream, so V does not depend on the number
of workers or on interruptions.
"""

import json
import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from simulators.kernels.lanes import Array
from simulators.sample_statistics import MomentAccumulator

MIN_SCAN_SAMPLES = 10
_TARGET_CHUNK_COST = 10**8
_CHUNK_SIZE_RANGE = (32, 1024)

type ScanFields = dict[str, str | int | float]
"""Values of a row of a scan, keyed by column name."""


class GradientExperiment(Protocol):
    """An experiment that samples random circuits and returns the gradients of a loss."""

    @property
    def row_key(self) -> ScanFields: ...
    @property
    def settings(self) -> ScanFields: ...
    @property
    def cost_per_sample(self) -> int: ...
    @property
    def bytes_per_worker(self) -> int: ...
    def gradients(self, random: np.random.Generator, samples: int) -> Array: ...


class RowEstimate(NamedTuple):
    """The estimate of the gradient variance V in one row of a scan, with its standard error."""

    variance: float
    standard_error: float


@dataclass(frozen=True)
class VarianceAccumulator:
    """The sufficient statistics of a set of gradients for V and its standard error. `+` merges two sets.

    V is the sample average of y, the squared deviation of the gradient averaged over the parameters. The
    standard error of V follows from the variance of y, which accounts for correlations between parameters.
    """

    gradient_moments: MomentAccumulator
    y_sum_of_squares: float
    """The sum of the squared deviations of y within each chunk."""
    y_degrees_of_freedom: int
    """The degrees of freedom of that sum."""

    @staticmethod
    def from_gradients(gradients: Array) -> VarianceAccumulator:
        """Return the accumulator of one chunk of `gradients`, with shape (samples, parameters)."""
        sample_count, mean = len(gradients), gradients.mean(axis=0)
        deviations = gradients - mean
        y = np.einsum("sp,sp->s", deviations, deviations) / gradients.shape[1]
        moments = MomentAccumulator(sample_count, mean, {2: float(y.sum())})
        if sample_count < 3:
            return VarianceAccumulator(moments, 0.0, 0)
        # Each sample is part of the chunk's mean, which scales its y by (1 - 1 / sample_count)^2.
        return VarianceAccumulator(
            moments, float(y.var() * sample_count * (sample_count / (sample_count - 1)) ** 4), sample_count - 1
        )

    def __add__(self, other: VarianceAccumulator) -> VarianceAccumulator:
        return VarianceAccumulator(
            self.gradient_moments + other.gradient_moments,
            self.y_sum_of_squares + other.y_sum_of_squares,
            self.y_degrees_of_freedom + other.y_degrees_of_freedom,
        )

    @property
    def sample_count(self) -> int:
        """The number of accumulated samples."""
        return self.gradient_moments.sample_count

    @property
    def estimate(self) -> RowEstimate:
        """The estimate of V from the accumulated samples."""
        return RowEstimate(
            self.gradient_moments.variance,
            math.sqrt(self.y_sum_of_squares / self.y_degrees_of_freedom / self.sample_count),
        )


def compute_chunk_size(experiment: GradientExperiment) -> int:
    """Return the number of samples per chunk. It depends only on `experiment`, never on the machine."""
    min_size, max_size = _CHUNK_SIZE_RANGE
    samples_in_budget = _TARGET_CHUNK_COST // experiment.cost_per_sample
    power_of_two = 2 ** samples_in_budget.bit_length() // 2  # rounded down
    return min(max(power_of_two, min_size), max_size)


def run_chunk(experiment: GradientExperiment, seed: int, start_index: int, sample_count: int) -> VarianceAccumulator:
    """Sample one chunk, from a random stream that is determined by `seed`, `start_index` and the experiment's row key.

    `start_index` is the index of the chunk's first sample within its row.
    """
    row_entropy = int.from_bytes(json.dumps(experiment.row_key, sort_keys=True).encode(), "big")
    return VarianceAccumulator.from_gradients(
        experiment.gradients(np.random.default_rng([seed, start_index, row_entropy]), sample_count)
    )
