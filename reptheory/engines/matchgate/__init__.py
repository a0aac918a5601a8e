"""Exact moments over matchgate unitaries, the Haar measure on SO(2m)."""
