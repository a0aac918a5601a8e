"""The other libraries' side of the benchmarks, each called in the fastest known way. See docs/benchmarks.md."""

import math
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from itertools import permutations, product
from typing import Any

from timing import time_once, time_per_sample


def time_haarpy_permanent(n: int) -> float:
    """Time the fourth moment of a permanent for symbolic m. Only one monomial of each symmetry class is integrated."""
    import haarpy
    import sympy

    orders = list(permutations(range(n)))
    squared = Counter(tuple(map(frozenset, zip(a, b, strict=True))) for a, b in product(orders, repeat=2))
    classes: dict[Any, Any] = {}
    weights: Counter[Any] = Counter()

    def get_class_key(rows: Any, order: Any) -> Any:
        return frozenset(Counter(tuple(frozenset(order[c] for c in side) for side in row) for row in rows).items())

    for left, right in product(squared, repeat=2):
        if (key := get_class_key(zip(left, right, strict=True), orders[0])) not in classes:
            for order, pair in product(orders, [(left, right), (right, left)]):
                classes[get_class_key(zip(*pair, strict=True), order)] = left, right
        weights[classes[key]] += squared[left] * squared[right]

    def get_indices(side: Any) -> Any:
        return tuple(sorted([*range(n)] * 2)), tuple(c for columns in side for c in (min(columns), max(columns)))

    m = sympy.Symbol("m")
    terms = (w * haarpy.haar_integral_unitary(*map(get_indices, pair), m) for pair, w in weights.items())
    return time_once(lambda: sympy.factor(sum(terms)))


def time_piquasso_lxeb(n: int, m: int, squeezed_modes: int) -> float:
    """Time the collision probability of equally squeezed modes, which is one sum of floats."""
    from piquasso.lxeb import lxe_ref_gaussian_boson_sampling

    return time_once(lambda: lxe_ref_gaussian_boson_sampling(n, m, squeezed_modes))


def time_qoptcraft_components(m: int, n: int) -> float:
    """Time the irreducible subspaces, in floats."""
    import qoptcraft

    options = {"invariant_operator": "nested_commutator", "order": 2, "cache": False, "parallelize": False}
    qoptcraft.invariant_subspaces(2, 1, **options)
    return time_once(lambda: qoptcraft.invariant_subspaces(m, n, **options))


def time_fraction_sum(n: int) -> float:
    """Time the component norms of a state and of the dual-rail projector as plain double sums of Fractions."""
    m, factorials = 2 * n, [math.factorial(i) for i in range(4 * n)]

    def compute_norm(k: int, norms: list[int]) -> Fraction:
        total = sum(
            Fraction((-1) ** (k - r) * factorials[k + r + m - 2] * norms[r], factorials[k - r]) for r in range(k + 1)
        )
        return total * Fraction(2 * k + m - 1, factorials[n - k] * factorials[n + k + m - 1])

    profiles = [[math.comb(n, r) * q ** (2 * n - r) * factorials[n - r] ** 2 for r in range(n + 1)] for q in (1, 2)]
    return time_once(lambda: [compute_norm(k, norms) for norms in profiles for k in range(n + 1)])


def time_perceval_distributions(n: int, batch_size: int) -> float:
    """Time Haar output distributions on 2n modes with Perceval's compiled kernel, called directly."""
    import exqalibur
    import numpy as np
    import perceval

    def prepare() -> Callable[[], Any]:
        kernel, state, rng = exqalibur.SLOS_V3(), perceval.BasicState([1, 0] * n), np.random.default_rng()

        def run_batch() -> None:
            q, r = np.linalg.qr(rng.standard_normal((batch_size, 2 * n, 4 * n)).view(complex))
            for unitary in q * np.sign(r.diagonal(0, 1, 2))[:, None]:
                kernel.set_unitary(unitary)
                kernel.set_input_state(state)
                values = kernel.all_probabilities()
                np.fromiter(values, float, len(values))

        return run_batch

    return time_per_sample(prepare, batch_size)


def time_merlin_gradients(n: int, rule: str, batch_size: int) -> float:
    """Time loss gradients in float64 through MerLin's batched core, with a new target for each sample."""
    import merlin
    import perceval
    import torch
    from merlin.pcvl_pytorch import CircuitConverter

    torch.set_num_threads(1)
    m = 2 * n
    names = [f"p{index:05}" for index in range(m * (m - 1))]

    def build_cell(index: int) -> Any:
        first, second = (perceval.PS(perceval.P(name)) for name in names[2 * index : 2 * index + 2])
        return perceval.Circuit(2).add(0, first).add(0, perceval.BS()).add(0, second).add(0, perceval.BS())

    mesh = CircuitConverter(perceval.GenericInterferometer(m, build_cell), names, dtype=torch.float64)
    space = merlin.ComputationSpace(rule)
    graph = merlin.build_slos_distribution_computegraph(m, n, computation_space=space, dtype=torch.float64)

    def compute_mixed_distribution(angles: Any) -> Any:
        _, p = graph.compute_probs(mesh.to_tensor(*angles.split(1, dim=1)), [1, 0] * n)
        return p * (1 - 1e-3) + 1e-3 / p.shape[-1]

    def run_batch() -> None:
        angles, target_angles = math.tau * torch.rand(2, batch_size, len(names), dtype=torch.float64)
        with torch.no_grad():
            target = compute_mixed_distribution(target_angles)
        overlap = (compute_mixed_distribution(angles.requires_grad_()) * target).sqrt().sum(-1)
        torch.autograd.grad((1 - overlap**2).sum(), angles)

    return time_per_sample(lambda: run_batch, batch_size)
