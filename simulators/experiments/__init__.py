"""Scans of the gradient variance against size: the paper's mesh experiment, and its qubit control."""
