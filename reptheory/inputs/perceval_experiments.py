"""Conversion of Perceval's NoiseModel, tagged photons, Processor and Experiment to plain problem options.

Each is recognised by its class, and Perceval is never imported. A feature that is not modelled raises InputError.
"""

from dataclasses import replace
from typing import Any, NamedTuple, cast

from reptheory.errors import InputError
from reptheory.inputs.ensemble_input import parse_unsized_ensemble
from reptheory.inputs.perceval_phase_noise import validate_phase_noise
from reptheory.interop.perceval_circuits import convert_perceval_circuit
from reptheory.interop.perceval_ports import apply_ports, get_qubit_modes
from reptheory.model.ensembles import Ensemble, Haar
from reptheory.model.postselection_conditions import CountComparison, combine_conditions, split_conjuncts
from reptheory.model.postselection_rules import PostselectionRule
from reptheory.parsing.foreign_types import get_foreign_type_name, make_type_error
from reptheory.parsing.input_types import StateLike
from reptheory.parsing.postselection_parser import parse_postselection
from reptheory.parsing.problem_options import ProblemOptions

_EXPERIMENT_TYPE_NAMES = ("Experiment", "Processor", "RemoteProcessor")
_IDEAL_NOISE = {"transmittance": 1, "brightness": 1, "indistinguishability": 1, "g2": 0}
_NO_RENORMALISATION_NOTE = "Its heralds and filters do not renormalise: a rejected shot counts as 0."


class ConvertedInput(NamedTuple):
    """A converted state and options, with report notes on the conversion and the first mode of each qubit."""

    state: StateLike | None
    options: ProblemOptions
    notes: tuple[str, ...] = ()
    qubit_modes: tuple[int, ...] | None = None


def is_experiment(value: object) -> bool:
    """Return whether `value` is a Perceval Processor, RemoteProcessor or Experiment."""
    return get_foreign_type_name(value) in _EXPERIMENT_TYPE_NAMES


def convert_perceval_input(state: StateLike | None, options: ProblemOptions) -> ConvertedInput:
    """Replace an experiment or tagged photons in `state`, and a NoiseModel in `options`, by plain options."""
    plain_options = cast(ProblemOptions, {name: value for name, value in options.items() if name != "noise"})
    if (noise := options.get("noise")) is not None:
        plain_options = _merge_options(plain_options, _convert_noise_model(noise), "The NoiseModel")
    if is_experiment(state):
        converted = _convert_experiment(state, plain_options, noise)
    else:
        converted = ConvertedInput(state, plain_options, validate_phase_noise(noise, plain_options.get("ensemble")))
    if (tagged_state := _find_tagged_state(converted.state)) is None:
        return converted
    tags = [
        tag
        for mode in range(tagged_state.m)
        for tag, part in enumerate(tagged_state.separate_state())
        for _ in range(part[mode])
    ]
    overlaps = {"overlaps": [[int(a == b) for b in tags] for a in tags]} if len(set(tags)) > 1 else {}
    return converted._replace(
        state=list(tagged_state), options=_merge_options(converted.options, overlaps, "The state's tags")
    )


def _merge_options(options: ProblemOptions, derived_options: dict[str, Any], origin: str) -> ProblemOptions:
    """Return `options` with `derived_options` added. Raise InputError, naming `origin`, if both set one option."""
    for name in derived_options:
        if options.get(name) is not None:
            raise InputError(f"{origin} and the option {name} both set {name}. Give it in one place.")
    return cast(ProblemOptions, {**options, **derived_options})


def _convert_noise_model(noise: Any) -> dict[str, object]:
    """Return the values of a NoiseModel that are not ideal, other than its phase noise."""
    if get_foreign_type_name(noise) != "NoiseModel":
        raise make_type_error(noise, "noise", "Give Perceval's NoiseModel, or options such as transmittance='0.7'.")
    values = {name: getattr(noise, name) for name, ideal in _IDEAL_NOISE.items() if getattr(noise, name) != ideal}
    return values | ({} if noise.g2_distinguishable else {"g2_distinguishable": False})


def _find_tagged_state(state: Any) -> Any:
    """Return the NoisyFockState that `state` is, or that is its only term. Return None if there is none."""
    if get_foreign_type_name(state) == "SVDistribution" and len(state) == 1:
        [(vector, probability)] = state.items()
        return _find_tagged_state(vector) if probability == 1 else None
    if get_foreign_type_name(state) == "StateVector" and len(state) == 1:
        [(term, _)] = state.unnormalized_iterator()
        return _find_tagged_state(term)
    return state if get_foreign_type_name(state) == "NoisyFockState" else None


def _convert_experiment(perceval_object: Any, options: ProblemOptions, extra_noise: Any) -> ConvertedInput:
    """Convert a Processor or an Experiment: its input state, noise, detectors, postselection and circuit.

    `extra_noise` is the NoiseModel of the option `noise`, or None. Only its phase noise remains to be validated.
    """
    subject = f"The {get_foreign_type_name(perceval_object)}"
    if get_foreign_type_name(perceval_object) == "RemoteProcessor":
        raise make_type_error(
            perceval_object, "a state", "Its platform has its own noise and detectors. Pass its .experiment with them."
        )
    experiment = (
        perceval_object if get_foreign_type_name(perceval_object) == "Experiment" else perceval_object.experiment
    )
    uses_circuit = options.get("ensemble") is perceval_object or options.get("ensemble") is experiment
    _validate_linear_optics(experiment, subject, allows_loss=uses_circuit)
    state = experiment.input_state
    if state is None:
        raise InputError(f"{subject} has no input state. Call with_input(...) first.")
    if options.get("photons") is not None:
        raise InputError(f"{subject} has its own input state, so it cannot be given with photons. Leave that out.")
    noise = {} if perceval_object.noise is None else _convert_noise_model(perceval_object.noise)
    if get_foreign_type_name(state) == "SVDistribution" and (
        ignored_options := sorted(noise.keys() & _IDEAL_NOISE.keys())
    ):
        raise InputError(
            f"{subject} has noise ({', '.join(ignored_options)}) and a custom input, to which Perceval applies no"
            " noise. Remove the NoiseModel, or give a plain BasicState as the input."
        )
    options = _merge_options(options, {"modes": experiment.circuit_size} | noise, subject)
    photons = state.n_max if get_foreign_type_name(state) == "SVDistribution" else state.n
    max_photons = photons if options.get("g2") in (None, 0, "0") else 2 * photons
    options = _merge_options(options, _convert_detectors(experiment.detectors, subject, max_photons), subject)
    rule = _add_experiment_conditions(
        apply_ports(parse_postselection(options.get("postselect")), experiment, photons), experiment
    )
    circuit = [component for _, component in experiment.components if get_foreign_type_name(component) != "Barrier"]
    if options.get("ensemble") is None and circuit:
        variable = "experiment" if perceval_object is experiment else "processor"
        raise InputError(
            f"{subject} has components, so `ensemble` must say what to average over. To use its circuit, pass it again,"
            f" as in moments({variable}, 'n0', ensemble={variable}). To replace its circuit by a Haar-random"
            " interferometer, pass ensemble='haar'."
        )
    if uses_circuit:
        ensemble: Ensemble | str = convert_perceval_circuit(experiment.circuit_size, experiment.components)
        note = "The Perceval circuit is used as it is. Its modes keep their numbers, heralds included."
    else:
        ensemble = parse_unsized_ensemble(options.get("ensemble"))
        replacement = "a Haar-random interferometer" if ensemble == Haar() else "the given ensemble"
        note = (
            f"The Perceval circuit is replaced by {replacement} on all its modes, which keep their numbers,"
            " heralds included."
        )
    plain_options = cast(ProblemOptions, {**options, "postselect": rule, "ensemble": ensemble})
    notes = [f"{note} {_NO_RENORMALISATION_NOTE}"]
    for noise_model in (perceval_object.noise, extra_noise):
        notes += validate_phase_noise(noise_model, circuit if uses_circuit else options.get("ensemble"))
    qubit_modes = get_qubit_modes(experiment)
    if qubit_modes and qubit_modes != tuple(range(0, 2 * len(qubit_modes), 2)):
        pairs = ", ".join(f"[{mode},{mode + 1}]" for mode in qubit_modes)
        notes.append(f"The indices of X, Y and Z count its dual-rail ports, on the modes {pairs}.")
    return ConvertedInput(state, plain_options, tuple(dict.fromkeys(notes)), qubit_modes)


def _validate_linear_optics(experiment: Any, subject: str, *, allows_loss: bool) -> None:
    """Raise InputError for a component that is not a unitary on the spatial modes, a detector, or an allowed loss."""
    unsupported = ["feed-forward"] * experiment.has_feedforward
    for _, component in experiment.components:
        if allows_loss and get_foreign_type_name(component) == "LC":
            continue
        if not any(cls.__name__ in ("ACircuit", "IDetector") for cls in type(component).__mro__):
            unsupported.append(type(component).__name__)
        elif getattr(component, "requires_polarization", False):
            unsupported.append("polarisation")
    if unsupported:
        raise InputError(
            f"{subject} has {', '.join(dict.fromkeys(unsupported))}, which a unitary on the modes cannot represent."
            " Remove it. An LC needs the processor's own circuit as `ensemble`; for another ensemble, give a loss as"
            " transmittance, input_transmittances or efficiencies."
        )


def _convert_detectors(detectors: list[Any], subject: str, max_photons: int) -> dict[str, object]:
    """Return the options `detectors` and `efficiencies`, if not ideal. A mode with no detector is counted perfectly."""
    kinds = []
    for mode, detector in enumerate(detectors):
        if (kind := _get_detector_kind(detector, max_photons)) is None:
            raise InputError(
                f"{subject} has a pseudo-number-resolving {type(detector).__name__} on mode {mode}, which can miscount"
                f" {max_photons} photons. Use Detector.pnr(), Detector.threshold(), or no n_wires and max_detections"
                f" of at least {max_photons}."
            )
        kinds.append(kind)
    efficiencies = [1 if detector is None else detector.efficiency for detector in detectors]
    options: dict[str, object] = {"detectors": kinds} if "threshold" in kinds else {}
    return options | ({"efficiencies": efficiencies} if set(efficiencies) - {1} else {})


def _get_detector_kind(detector: Any, max_photons: int) -> str | None:
    """Return "pnr" or "threshold" if `detector` acts as that kind on up to `max_photons` photons, or else None."""
    if detector is None:
        return "pnr"
    if not detector.detect.__module__.startswith("perceval."):
        raise InputError(
            f"The detector {type(detector).__name__} has its own detect method, which is not modelled. Use"
            " Detector.pnr() or Detector.threshold()."
        )
    if detector.max_detections == 1:
        return "threshold"
    has_wires = get_foreign_type_name(detector) != "Detector" or detector._wires is not None  # a wire counts one photon
    limit = 1 if has_wires else detector.max_detections
    return "pnr" if limit is None or max_photons <= limit else None


def _add_experiment_conditions(rule: PostselectionRule, experiment: Any) -> PostselectionRule:
    """Return `rule` with the heralds, the PostSelect and the minimum photon count of `experiment` added.

    Perceval's minimum photon count excludes the heralded photons.
    """
    heralds, min_photons = experiment.heralds, experiment.min_photons_filter
    conditions = [
        *split_conjuncts(rule.condition),
        *(CountComparison((mode,), "==", count) for mode, count in sorted(heralds.items())),
        *split_conjuncts(parse_postselection(experiment.post_select_fn).condition),
        *([CountComparison((), ">=", min_photons + sum(heralds.values()))] if min_photons else []),
    ]
    return replace(rule, condition=combine_conditions("&", dict.fromkeys(conditions)))
