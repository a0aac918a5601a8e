"""The backward light cone of an observable: the components of a circuit that can affect it.

A wire is a mode that is tracked through the circuit's permutations, so a permutation needs no step.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from reptheory.model.angle_distributions import NonuniformAngles
from reptheory.model.circuits import Circuit, CircuitComponent, Fixed, HaarBlock, Loss, Permutation, Phase

type WireMask = tuple[bool, ...]


class WiredComponent(NamedTuple):
    """A component, with the wire of each of its modes."""

    component: CircuitComponent
    wires: tuple[int, ...]


class NeutralEdges(NamedTuple):
    """The edges on which only keys of charge s + s' - t - t' = 0 can contribute."""

    at_observable: list[bool]
    """For each wire, whether its edge at the observable is neutral."""
    component_masks: list[tuple[WireMask, WireMask]]
    """For each component, the masks on the observable's side and on the state's side."""


@dataclass(frozen=True)
class LightCone:
    """The backward light cone of a set of output modes."""

    wired_components: list[WiredComponent]
    """The components from the observable to the state, without the permutations."""
    input_wires: dict[int, int]
    """The wire of each input mode in the cone."""
    output_wires: dict[int, int]
    """The wire of each of the output modes."""
    distributions: dict[str, NonuniformAngles]
    """The distribution of each angle of the circuit that is not uniform on its period."""
    has_exact_distributions: bool
    """Whether the moments of `distributions` are exact, and not rounded."""

    @staticmethod
    def from_circuit(circuit: Circuit, modes: Iterable[int]) -> LightCone:
        """Traverse `circuit` backwards from the output `modes`, and keep the components that act on a wire."""
        output_wires = {mode: wire for wire, mode in enumerate(sorted(modes))}
        wires, wired_components = dict(output_wires), []
        for component in reversed(circuit.components):
            if isinstance(component, Permutation):
                mode_images = zip(component.modes, component.images, strict=True)
                wires |= {mode: wires.pop(image) for mode, image in mode_images if image in wires}
            elif any(mode in wires for mode in component.modes):
                wired_components.append(
                    WiredComponent(component, tuple(wires.setdefault(mode, len(wires)) for mode in component.modes))
                )
        return LightCone(wired_components, wires, output_wires, circuit.distributions, circuit.has_exact_distributions)

    @property
    def wire_count(self) -> int:
        """The number of wires."""
        return len(self.input_wires)

    @property
    def is_random(self) -> bool:
        """Whether some component is not fixed. If none is, the mean of a product of costs is the product of means."""
        return not all(
            type(component) in (Fixed, Loss) or (isinstance(component, Phase) and component.name is None)
            for component, _ in self.wired_components
        )

    def is_uniform_phase(self, component: CircuitComponent) -> bool:
        """Return whether `component` is a free phase that is uniform on its period, and so removes charged keys."""
        return isinstance(component, Phase) and component.name is not None and component.name not in self.distributions

    def find_neutral_edges(self, charged_outputs: set[int], charged_inputs: set[int]) -> NeutralEdges:
        """Return the neutral edges, given the wires on which the observable and the state are not diagonal.

        A uniform phase and a Haar block make their edges neutral. Every component conserves the total charge, so if
        all its edges but one are neutral, the last is neutral too.
        """
        current_edges, edges_by_component, edge_count = list(range(self.wire_count)), [], self.wire_count
        neutral_edges = set(current_edges) - charged_outputs
        for component, wires in self.wired_components:
            component_edges = [*(current_edges[wire] for wire in wires), *range(edge_count, edge_count + len(wires))]
            for wire in wires:
                current_edges[wire], edge_count = edge_count, edge_count + 1
            edges_by_component.append(component_edges)
            if isinstance(component, HaarBlock) or self.is_uniform_phase(component):
                neutral_edges.update(component_edges)
        neutral_edges.update(edge for wire, edge in enumerate(current_edges) if wire not in charged_inputs)
        incident_components = defaultdict(list)
        for component_edges in edges_by_component:
            for edge in component_edges:
                incident_components[edge].append(component_edges)
        worklist = list(edges_by_component)
        while worklist:
            if len(undecided_edges := [edge for edge in worklist.pop() if edge not in neutral_edges]) == 1:
                neutral_edges.update(undecided_edges)
                worklist += incident_components[undecided_edges[0]]
        masks = (tuple(edge in neutral_edges for edge in component_edges) for component_edges in edges_by_component)
        component_masks = [(mask[: len(mask) // 2], mask[len(mask) // 2 :]) for mask in masks]
        return NeutralEdges([wire in neutral_edges for wire in range(self.wire_count)], component_masks)
