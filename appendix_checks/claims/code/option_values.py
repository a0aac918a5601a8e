"""The values of each option, both as the text that a user types and as the optical model that it means."""

from collections.abc import Callable, Hashable
from functools import cache

from flint import fmpq

from appendix_checks.claims.code.circuit_moments import FIXED_UNITARY, apply_fixed_unitary
from appendix_checks.claims.code.comparison import MomentsRequest
from appendix_checks.covering_array import FactorAssignment, Factors
from appendix_checks.reference.angle_integration import CircuitState
from appendix_checks.reference.fock_space import (
    FockPattern,
    make_click,
    make_hopping,
    make_ket_bra,
    make_number,
    make_parity,
    make_pauli,
)
from appendix_checks.reference.integrators import CircuitIntegrator, HaarIntegrator
from appendix_checks.reference.optical_model import MODES, LabelledPhoton, Mixture, OpticalModel, emit_photons
from reptheory.exact.surd import IMAGINARY, ONE, Surd
from reptheory.model.circuits import Circuit, Fixed, Phase, Splitter

PHOTONS = 2
_A, _B, _C = map(LabelledPhoton, range(3))
FOCK_STATES: dict[str, tuple[MomentsRequest, list[LabelledPhoton]]] = {
    "single photons": ({"state": "1,0,1,0"}, [_A, _C]),
    "bunched": ({"state": "2,0,0,0"}, [_A, _A]),
    "symbolic n": ({"photons": "n"}, [_A, _B]),
}
OTHER_STATES: dict[str, tuple[MomentsRequest, Mixture]] = {
    "superposition": (
        {"state": "|1,1,0,0> + (1+2*i)*sqrt(2)*|2,0,0,0>"},
        [(fmpq(1), {(_A, _B): ONE, (_A, _A): 1 + 2 * IMAGINARY})],
    ),
    "mixture": (
        {"state": "1/3|0,0,1,0><0,0,1,0| + 2/3|1,0,1,0><1,0,1,0|"},
        [(fmpq(1, 3), {(_C,): ONE}), (fmpq(2, 3), {(_A, _C): ONE})],
    ),
    # A pair has the amplitude tanh r = sqrt(N / (N + 1)), for the mean photon number N.
    "squeezed": (
        {"state": "squeezed(1/3),squeezed(1/8),0,0", "photons": PHOTONS},
        [(fmpq(1), {(_A, _A): ONE / 2, (_B, _B): ONE / 3})],
    ),
}
OBSERVABLES = {
    "linear": make_number(0) + 3 * make_number(2),
    "quadratic": make_number(0) ** 2 + 2 * make_number(0) * make_number(2),
    "parity": make_parity(0) + 2 * make_parity(1) * make_number(2),
    "click": make_click(0) * make_click(2) + 3 * make_click(1),
    "projector": make_ket_bra((1, 0, 1, 0), (1, 0, 1, 0)) + 2 * make_ket_bra((0, 2, 0, 0), (0, 2, 0, 0)),
    "one-body": make_pauli("Y", 0) + 2 * make_hopping(0, 1) + make_number(0),
    "two-body": make_hopping(0, 1, 2) + make_pauli("Y", 0) * make_number(2) + make_number(0),
}
CONDITIONS: dict[str, Callable[[FockPattern], bool]] = {
    "none": lambda s: True,
    "[0,3]>=1 & [1]<2": lambda s: s[0] + s[3] >= 1 and s[1] < 2,
    "([0]==1 | [2,3]>1)": lambda s: s[0] == 1 or s[2] + s[3] > 1,
    "total>=1": lambda s: sum(s) >= 1,
}
THRESHOLD_MODES = {
    "pnr": frozenset[int](),
    "threshold": frozenset(range(MODES)),
    "pnr,pnr,threshold,pnr": frozenset({2}),
}
# Losses are listed as amplitudes, so that the reference needs no square roots.
_UNIT_AMPLITUDES = [fmpq(1)] * MODES
_INPUT_AMPLITUDES = {"none": _UNIT_AMPLITUDES, "unequal": [fmpq(1, 2), fmpq(2, 3), fmpq(4, 5), fmpq(1)]}
_DETECTOR_AMPLITUDES = {
    "none": _UNIT_AMPLITUDES,
    "equal": [fmpq(5, 6)] * MODES,
    "unequal": [fmpq(3, 4), fmpq(1, 3), fmpq(1), fmpq(2, 5)],
}
_UNIFORM_AMPLITUDE = {"none": fmpq(1), "lossy": fmpq(2, 3)}
_BRIGHTNESS = {"none": fmpq(1), "dim": fmpq(3, 4)}
_PAIR_PROBABILITY, _SHARED_PROBABILITY, _OVERLAP = fmpq(1, 5), fmpq(3, 5), (1 + 2 * IMAGINARY) / 3

FACTORS: Factors = {
    "state": [*FOCK_STATES, *OTHER_STATES],
    "observable": list(OBSERVABLES),
    "subspace": ["fock", "unbunched", "dual_rail"],
    "condition": list(CONDITIONS),
    "brightness": list(_BRIGHTNESS),
    "distinguishability": ["none", "indistinguishability", "overlaps"],
    "g2": ["none", "distinguishable", "indistinguishable"],
    "input_transmittances": list(_INPUT_AMPLITUDES),
    "transmittance": list(_UNIFORM_AMPLITUDE),
    "efficiencies": list(_DETECTOR_AMPLITUDES),
    "detectors": list(THRESHOLD_MODES),
    "ensemble": ["haar", "circuit"],
    "modes": ["number", "symbol"],
    "parameters": ["none", "coefficient", "noise"],
    "quantity": ["gradient_variance", "covariance", "shot_variance", "first_order_variance", "third_moment"],
}
_CIRCUIT = Circuit(
    MODES,
    (
        Splitter((0, 1), "a"),
        Fixed((2, 3), FIXED_UNITARY),
        Fixed((1, 2), FIXED_UNITARY),
        Phase(1, "b"),
        Fixed((0, 1), FIXED_UNITARY),
    ),
    "circuit with two angles",
)


def _apply_circuit(state: CircuitState) -> None:
    state.apply_splitter([0, 1])
    apply_fixed_unitary(state, [2, 3])
    apply_fixed_unitary(state, [1, 2])
    state.apply_phase(1)
    apply_fixed_unitary(state, [0, 1])


@cache
def get_integrator(ensemble: str) -> HaarIntegrator | CircuitIntegrator:
    """Return the reference average for a value of the factor `ensemble`."""
    return HaarIntegrator() if ensemble == "haar" else CircuitIntegrator(_apply_circuit, angle_count=2)


def build_request(row: FactorAssignment) -> tuple[MomentsRequest, dict[str, fmpq]]:
    """Return the keywords of `moments` for a row, and the value of each symbol at which the result is compared."""
    request = dict((FOCK_STATES.get(row["state"]) or OTHER_STATES[row["state"]])[0])
    point = {"n": fmpq(PHOTONS), "m": fmpq(MODES), "w": fmpq(1)}

    def format_noise(symbol: str, value: fmpq) -> str:
        point[symbol] = value
        return symbol if row["parameters"] == "noise" else str(value)

    def format_losses(symbol: str, amplitudes: list[fmpq]) -> str:
        return ",".join(format_noise(symbol, x**2) if x == amplitudes[0] else str(x**2) for x in amplitudes)

    request["observable"] = OBSERVABLES[row["observable"]].text
    if row["parameters"] == "coefficient":
        request |= {"observable": f"(2*w - 2)*{request['observable']}", "parameters": "w"}
        point["w"] = fmpq(3, 2)
    request["postselect"] = (
        " & ".join(x for x in (row["subspace"], row["condition"]) if x not in ("fock", "none")) or "fock"
    )
    if row["modes"] == "symbol":
        request["modes"] = "m"
    else:
        request["modes"] = "2n" if row["state"] == "symbolic n" else MODES
    brightness = _BRIGHTNESS[row["brightness"]]
    if brightness != 1:
        request["brightness"] = format_noise("B", brightness)
    if row["distinguishability"] == "indistinguishability":
        request["indistinguishability"] = format_noise("V", _SHARED_PROBABILITY**2)
    if row["distinguishability"] == "overlaps":
        request["overlaps"] = f"[[1, {_OVERLAP}], [{_OVERLAP.conjugate()}, 1]]"
    if row["g2"] != "none":  # g2 is <n(n-1)> / <n>^2
        request["g2"] = format_noise("g", 2 * _PAIR_PROBABILITY / (brightness + _PAIR_PROBABILITY) ** 2)
        request["g2_distinguishable"] = row["g2"] == "distinguishable"
    if row["input_transmittances"] != "none":
        request["input_transmittances"] = format_losses("t", _INPUT_AMPLITUDES[row["input_transmittances"]])
    if row["transmittance"] != "none":
        request["transmittance"] = format_noise("eta", _UNIFORM_AMPLITUDE[row["transmittance"]] ** 2)
    if row["efficiencies"] != "none":
        request["efficiencies"] = format_losses("q", _DETECTOR_AMPLITUDES[row["efficiencies"]])
    if row["detectors"] != "pnr":
        request["detectors"] = row["detectors"]
    if row["ensemble"] == "circuit":
        request["ensemble"] = _CIRCUIT
    if row["quantity"] == "third_moment":
        request["order"] = 3
    return request, point


def build_model(row: FactorAssignment) -> OpticalModel:
    """Return the optical model of a row."""

    def accepts(outcome: FockPattern) -> bool:
        if row["subspace"] == "unbunched":
            # A condition on the total replaces the requested photon number, and a mixture has none.
            is_total_free = "total" in row["condition"] or row["state"] == "mixture"
            in_subspace = max(outcome) <= 1 and (is_total_free or sum(outcome) == PHOTONS)
        else:
            in_subspace = row["subspace"] == "fock" or outcome[0] + outcome[1] == outcome[2] + outcome[3] == 1
        return in_subspace and CONDITIONS[row["condition"]](outcome)

    overlaps: dict[tuple[Hashable, Hashable], Surd] = {(0, 1): _OVERLAP, (1, 0): _OVERLAP.conjugate()}
    uniform_amplitude = _UNIFORM_AMPLITUDE[row["transmittance"]]
    return OpticalModel(
        mixture=_build_mixture(row),
        overlaps=overlaps,
        input_amplitudes=_INPUT_AMPLITUDES[row["input_transmittances"]],
        output_amplitudes=[uniform_amplitude * x for x in _DETECTOR_AMPLITUDES[row["efficiencies"]]],
        threshold_modes=THRESHOLD_MODES[row["detectors"]],
        accepts=accepts,
    )


def _build_mixture(row: FactorAssignment) -> Mixture:
    if row["state"] in OTHER_STATES:
        return OTHER_STATES[row["state"]][1]
    photons = FOCK_STATES[row["state"]][1]
    if row["distinguishability"] == "overlaps":
        photons = [LabelledPhoton(photon.mode, index) for index, photon in enumerate(photons)]
    return emit_photons(
        photons,
        brightness=_BRIGHTNESS[row["brightness"]],
        pair_probability=fmpq(0) if row["g2"] == "none" else _PAIR_PROBABILITY,
        shared_probability=_SHARED_PROBABILITY if row["distinguishability"] == "indistinguishability" else fmpq(1),
        second_photon_is_shared=row["g2"] == "indistinguishable",
    )
