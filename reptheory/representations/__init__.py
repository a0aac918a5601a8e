"""Partitions, characters, dimensions and Casimir values."""
