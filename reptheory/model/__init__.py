"""Immutable, self-validating values that describe a problem: sectors, states, measurements, noise and ensembles."""
