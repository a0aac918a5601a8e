"""Haar moments of identical photons with losses, imperfect detectors or no fixed photon number."""
