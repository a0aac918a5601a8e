"""Simplification of formulas for display. Each rewrite preserves a formula's value at every point of its scope."""
