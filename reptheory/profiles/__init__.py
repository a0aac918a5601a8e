"""Profiles: the inner products of the reduced operators of two operators X and Y on n photons.

Level r of a profile is h_r(X, Y) = <L^(n-r) X, L^(n-r) Y> / (n-r)!^2 for r = 0..n, where L is the lowering
map and <,> the Hilbert-Schmidt inner product. For X = Y these are the squared norms of the r-photon
reduced operators. The Haar mean and variances depend on a state and an observable only through profiles.
"""
