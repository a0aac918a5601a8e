"""The claims of arXiv:2605.11879, each with its proof or with a check against a reference implementation."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
