"""Quantities derived from the engines' values: moments, scopes, bounds and circuit metrics."""
