"""Exact representation theory for passive linear optics.

>>> import reptheory as rt
>>> rt.moments("|1,0,1,0>", "n0", postselect="dual_rail").variance
31/2100
"""

import lazy_loader

import appendix_checks
import simulators

# Public names are listed in each package's __init__.pyi and load on first use, so `reptheory --help` needs no SymPy.
_load_own_attribute, _, _own_names = lazy_loader.attach_stub(__name__, __file__)
_PACKAGE_BY_NAME = {name: package for package in (appendix_checks, simulators) for name in package.__all__}
__all__ = sorted([*_own_names, *_PACKAGE_BY_NAME])


def __getattr__(name: str) -> object:
    return getattr(_PACKAGE_BY_NAME[name], name) if name in _PACKAGE_BY_NAME else _load_own_attribute(name)


def __dir__() -> list[str]:
    return __all__
