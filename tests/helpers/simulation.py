"""Evaluation of a problem's cost on given unitaries, by the Monte Carlo simulator."""

from simulators.monte_carlo.cost_function import build_cost_function


def evaluate_cost(problem, unitaries):
    cost = build_cost_function(problem)
    result = cost.evaluator.evaluate(unitaries, cost.create_kernels(), with_acceptance=True)
    return result._replace(value=result.value * cost.scale, gradient=result.gradient * cost.scale)
