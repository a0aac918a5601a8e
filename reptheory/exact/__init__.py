"""Exact arithmetic. Formulas use the interface in `domains`; the other modules implement and convert its values."""
