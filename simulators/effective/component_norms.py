"""The component norms of the effective observable of a loss function.

At one circuit, the gradient of the loss equals the gradient of the linear cost of a diagonal
observable O_eff (see `formula`). This module samples circuits and targets, builds
O_eff in floating point, and computes its norms |P_k O_eff|^2 exactly from those floats.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import sympy
from flint import fmpq

from reptheory.errors import validate_size
from reptheory.exact.surd import Surd
from reptheory.inputs.problem_input import read_problem
from reptheory.limits import MAX_EFFECTIVE_OBSERVABLE_STEPS
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.measurement import Measurement
from reptheory.parsing.exact_numbers import parse_integer
from reptheory.parsing.input_types import PostselectionsLike, SizeLike
from reptheory.parsing.postselection_parser import parse_postselections
from reptheory.rendering.progress import create_weighted_progress_bar
from reptheory.results.moments import Moments
from simulators.effective.formula import compute_effective_term
from simulators.effective.report import EffectiveWeights
from simulators.experiments.mesh_experiment import MeshExperiment
from simulators.kernels.amplitudes import Amplitudes

_LOSS_DERIVATIVES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "squared_error": lambda p, q: 2 * (p - q),
    "kl_divergence": lambda p, q: -q / p,
    "total_variation": lambda p, q: np.sign(p - q) / 2,
}
"""The derivative of each loss in the mixed output distribution p, for the target q."""


def compute_effective_diagonal(
    probabilities: np.ndarray, target_probabilities: np.ndarray, mixing: float, loss_function: str = "bhattacharyya"
) -> np.ndarray:
    """Return the diagonal of O_eff on the accepted outcomes.

    Parameters
    ----------
    probabilities, target_probabilities : numpy.ndarray
        The unnormalised probabilities of the accepted outcomes, for the circuit and for the target.
    mixing : float
        The weight of the uniform distribution that is mixed into both.
    loss_function : str
        The loss, as in `MeshExperiment`.
    """
    p, q = probabilities / probabilities.sum(), target_probabilities / target_probabilities.sum()
    mixed_p, mixed_q = ((1 - mixing) * x + mixing / len(x) for x in (p, q))
    if loss_function != "bhattacharyya":
        derivative = _LOSS_DERIVATIVES[loss_function](mixed_p, mixed_q)
        return (1 - mixing) * (derivative - derivative @ p) / probabilities.sum()
    # Where p = 0, the ratio multiplies the derivative dp = 0, so any finite value is correct.
    ratio = np.sqrt(np.divide(mixed_q, mixed_p, out=np.zeros_like(p), where=mixed_p > 0))
    arguments = {"p": p, "ratio": ratio, "overlap": ratio @ mixed_p, "accepted": probabilities.sum(), "mixing": mixing}
    return compute_effective_term(1, 0, **arguments) + compute_effective_term(0, 1, **arguments).sum()


def effective_weights(
    *,
    photons: SizeLike = 4,
    postselect: PostselectionsLike | None = None,
    init: str = "uniform",
    mixing: float = 1e-3,
    loss_function: str = "bhattacharyya",
    samples: SizeLike = 20,
    seed: SizeLike = 0,
    progress: bool = False,
) -> EffectiveWeights:
    """Return the squared norm of the effective observable O_eff in each component, for random circuits and targets.

    O_eff is the observable whose linear cost has the same gradient as the loss at one circuit.
    It depends on the circuit, so the result is a local diagnostic.

    Parameters
    ----------
    photons : int, default 4
        The photon number N. The mesh has 2N modes.
    postselect : str or sequence of str, optional
        The subspaces to compare. The default is fock, unbunched and dual_rail.
    init : str, default "uniform"
        The distribution of the mesh's angles.
    mixing : float, default 0.001
        The weight of the uniform distribution that is mixed into the output and target distributions.
    loss_function : str, optional
        The loss: bhattacharyya (the default), squared_error, kl_divergence or total_variation.
    samples : int, default 20
        The number of random circuits, at least 2.
    seed : int, default 0
        The seed of the random number generator.
    progress : bool, default False
        Whether to show a progress bar.

    Returns
    -------
    EffectiveWeights
        The norms |P_k O_eff|^2 for each subspace, circuit and component.

    Examples
    --------
    >>> effective_weights(photons=2, postselect="dual_rail", samples=5).weights["dual_rail"].shape
    (5, 3)
    """
    samples, seed = parse_integer(samples, "The number of samples", 2), parse_integer(seed, "The seed")
    photons = parse_integer(photons, "The number of photons", 1)
    experiments = [
        MeshExperiment(photons=photons, postselect=rule, init=init, mixing=mixing, loss_function=loss_function)
        for rule in parse_postselections(postselect)
    ]
    step_counts = [experiment.outcomes * 2**experiment.photons for experiment in experiments]
    validate_size(
        max(step_counts),
        MAX_EFFECTIVE_OBSERVABLE_STEPS,
        "The number of steps for one circuit (accepted outcomes times 2^N)",
        "Reduce `photons`.",
    )
    weights = {}
    with create_weighted_progress_bar(progress, samples * sum(step_counts), "effective") as bar:
        for experiment, step_count in zip(experiments, step_counts, strict=True):
            rng, rows = np.random.default_rng(seed), []
            kernel = Amplitudes(modes=experiment.modes, photons=experiment.photons, postselect=experiment.rule)
            for _ in range(samples):
                rows.append(_sample_component_norms(experiment, kernel, rng))
                bar.update(step_count)
            weights[str(experiment.postselect)] = np.array(rows, dtype=float)
    first_experiment = experiments[0]
    settings: dict[str, object] = {
        "photons": first_experiment.photons,
        "init": first_experiment.init,
        **{name: value for name, value in first_experiment.settings.items() if name != "target"},
        "samples": samples,
        "seed": seed,
    }
    return EffectiveWeights(weights, settings)


def _sample_component_norms(
    experiment: MeshExperiment, kernel: Amplitudes, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Draw one circuit and one target, and return |P_k O_eff|^2 for each component k."""
    unitaries = experiment.mesh.unitaries(experiment.mesh.draw(rng, 2, experiment.init))
    probabilities, target_probabilities = kernel.probabilities(unitaries, experiment.state)
    diagonal = compute_effective_diagonal(
        probabilities, target_probabilities, experiment.mixing, experiment.loss_function
    )
    outcomes = map(tuple, kernel.outcomes.tolist())
    entries = {
        (s, s): Surd.from_value(fmpq(*x.as_integer_ratio()))
        for s, x in zip(outcomes, diagonal.tolist(), strict=True)
        if x
    }
    problem = read_problem(experiment.state, 1, postselect=experiment.rule)
    result = Moments(replace(problem, measurement=Measurement(FockMatrix(problem.sector, entries), problem.rule)))
    return [component.observable_weight for component in result.components]
