"""Haar moments of ideal photons: Eq. (3), (4) and (5), and their expansions for a large n."""
