"""Floating-point simulation: Haar sampling, meshes, gradients and fits. Only `validation` uses exact engines."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
