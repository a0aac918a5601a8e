"""The effect of each source and detector imperfection on the moments of a problem."""

from contextlib import suppress
from dataclasses import replace

from reptheory.analysis.moment_values import MomentValues
from reptheory.errors import InputError
from reptheory.exact.surd import ONE
from reptheory.model.noise import Detectors, Source
from reptheory.model.problem import Problem


def compute_noise_effects(result: MomentValues) -> dict[str, MomentValues]:
    """Return the moments without noise, with each imperfection alone, and with all of them, keyed by a label.

    The input state is the same in every variant. A variant is omitted if it raises `InputError`, for example
    because the postselection condition accepts no outcome unless a photon is lost.

    Examples
    --------
    >>> from reptheory import moments
    >>> list(compute_noise_effects(moments("1,1", "n0")))
    ['as given']
    """
    problem, results = result.problem, {}
    options = problem.source.nonideal_options + problem.measurement.nonideal_options
    for label, active_option in {
        "no noise": None,
        **{f"{option} alone": option for option in options if len(options) > 1},
    }.items():
        with suppress(InputError):
            if (variant := _isolate_imperfection(problem, active_option)) != problem:
                variant_result = MomentValues(variant)
                variant_result.variance, variant_result.gradient_variance  # noqa: B018  # raise any InputError here
                results[label.replace("_", " ")] = variant_result
    return results | {"as given": result}


def _isolate_imperfection(problem: Problem, option: str | None) -> Problem:
    """Return `problem` with only the imperfection named `option`, or with none if `option` is None."""
    source, measurement = problem.source, problem.measurement
    sources = {
        "brightness": Source(brightness=source.brightness),
        "indistinguishability": Source(indistinguishability=source.indistinguishability),
        "overlaps": Source(overlaps=source.overlaps),
        "input_transmittances": Source(input_losses=source.input_losses),
    }
    if option == "g2":  # built only on demand, since Source rejects a g2 that brightness 1 cannot give
        sources["g2"] = Source(g2=source.g2, g2_distinguishable=source.g2_distinguishable)
    detectors = Detectors(
        measurement.detectors.kind if option == "detectors" else "pnr",
        measurement.detectors.efficiencies if option == "efficiencies" else None,
    )
    transmittance = measurement.transmittance if option == "transmittance" else ONE
    measurement = replace(measurement, transmittance=transmittance, detectors=detectors)
    return replace(problem, source=sources.get(option or "", Source()), measurement=measurement)
