"""Numba-compiled kernels for Fock amplitudes, meshes and qubit circuits, with their reverse-mode derivatives."""
