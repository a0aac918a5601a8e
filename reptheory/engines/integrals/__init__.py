"""Haar integrals of polynomials in the entries of a matrix."""
