"""Figures of the exact results. Each function returns a Matplotlib figure."""

from reptheory.pictures.circuit_diagram import circuit
from reptheory.pictures.component_spectra import spectra
from reptheory.pictures.fourier_plot import fourier_spectrum
from reptheory.pictures.ladder_diagram import ladder
from reptheory.pictures.projector_heatmap import projector_blocks
from reptheory.pictures.sweep_plot import table_plot
from reptheory.pictures.weight_diagram import weight_diagrams

__all__ = ["circuit", "fourier_spectrum", "ladder", "projector_blocks", "spectra", "table_plot", "weight_diagrams"]
