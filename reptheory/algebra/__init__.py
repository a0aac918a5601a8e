"""Explicit operators on Fock sectors, the sl2 ladder between sectors, and the projectors on irreducible components."""
