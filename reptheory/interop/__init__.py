"""Converters for the objects of Perceval, QuTiP and SymPy. Perceval and QuTiP are never imported."""
