"""Code checks: the library's public results against independent reference implementations, on listed cases."""

from appendix_checks.claims.code import (
    circuit_moments,
    combinations,
    decay_laws,
    derived_quantities,
    exported_values,
    haar_integrals,
    harmonics,
    higher_moments,
    map_matrices,
    noisy_moments,
    numeric_moments,
    projector_matrices,
    public_maps,
    second_moments,
    spectral_bounds,
    symbolic_formulas,
)

CHECKS = [
    *numeric_moments.CLAIMS,
    *symbolic_formulas.CLAIMS,
    *derived_quantities.CLAIMS,
    spectral_bounds.CLAIM,
    *exported_values.CLAIMS,
    *public_maps.CLAIMS,
    *decay_laws.CLAIMS,
    map_matrices.CLAIM,
    projector_matrices.CLAIM,
    second_moments.CLAIM,
    higher_moments.CLAIM,
    *noisy_moments.CLAIMS,
    haar_integrals.CLAIM,
    circuit_moments.CLAIM,
    harmonics.CLAIM,
    combinations.CLAIM,
]
