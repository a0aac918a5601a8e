"""Detection of Perceval, QuTiP and OpenFermion objects by their class, without importing those libraries.

Duck typing would misinterpret many of them: a LogicalState is a list, but not of occupations, and a DensityMatrix
is square, but spans several photon numbers. So each class is either converted explicitly or rejected by name.
"""

import re
from functools import lru_cache

import sympy

from reptheory.errors import InputError, quote_value

_LIBRARY_BY_PACKAGE = {"perceval": "Perceval", "exqalibur": "Perceval", "qutip": "QuTiP", "openfermion": "OpenFermion"}
_PLAIN_MATRIX_CLASSES = ("MatrixN", "MatrixS")  # NumPy and SymPy matrices under Perceval's names
_SERIALIZED_PERCEVAL = re.compile(r'\A[\s"\[]*(:PCVL:|pcvlar\b)|\A\s*\{.*"(:PCVL:|pcvlar")', re.DOTALL)
_SYMPY_QUANTUM_MODULES = ("sympy.physics.quantum", "sympy.physics.secondquant")


def get_foreign_type_name(value: object) -> str | None:
    """Return the name of the class of `value` in one of these libraries, or None for a plain matrix or other value."""
    foreign_class = _get_foreign_class(value)
    return None if foreign_class is None or foreign_class.__name__ in _PLAIN_MATRIX_CLASSES else foreign_class.__name__


def is_openfermion_object(value: object) -> bool:
    """Return whether OpenFermion defines the class of `value`, or one of its base classes."""
    return (foreign_class := _get_foreign_class(value)) is not None and _get_library_name(
        foreign_class
    ) == "OpenFermion"


def make_type_error(value: object, role: str, hint: str) -> InputError:
    """Return the InputError for a `value` whose type cannot be converted.

    Parameters
    ----------
    value : object
        The rejected input. The message names its class and its library.
    role : str
        What the input was given as, such as "a state".
    hint : str
        The last sentence of the message, which says what to pass instead.
    """
    foreign_class = _get_foreign_class(value)
    name = (
        type(value).__name__
        if foreign_class is None
        else f"{_get_library_name(foreign_class)}'s {foreign_class.__name__}"
    )
    return InputError(f"{name} cannot be read as {role}. {hint}")


def reject_serialized(value: object, role: str) -> None:
    """Raise InputError if `value` is output of Perceval's `serialize`. `role` names the input, such as "a circuit"."""
    if isinstance(value, str) and _SERIALIZED_PERCEVAL.search(value):
        raise InputError(
            f"The text given as {role} is in Perceval's serialization format. In Python, load it with"
            " perceval.serialization.deserialize(text), or deserialize_file(path) for a file from serialize_to_file,"
            " and pass the object."
        )


def reject_sympy_quantum(value: object, role: str, hint: str) -> None:
    """Raise InputError if `value` contains SymPy's quantum operators or kets, whose labels are not mode indices.

    `role` and `hint` are as in `make_type_error`.
    """
    for node in sympy.preorder_traversal(value) if isinstance(value, sympy.Expr) else ():
        if type(node).__module__.startswith(_SYMPY_QUANTUM_MODULES) and type(node).__name__ != "Dagger":
            raise InputError(f"SymPy's {type(node).__name__} in {quote_value(value)} cannot be read as {role}. {hint}")


def _get_foreign_class(value: object) -> type | None:
    value_type: type = type(value)
    return _find_foreign_base(value_type)


@lru_cache(maxsize=256)
def _find_foreign_base(value_type: type) -> type | None:
    """Return the first class in the method resolution order of `value_type` that one of the libraries defines."""
    return next((cls for cls in value_type.__mro__ if _get_library_name(cls)), None)


def _get_library_name(cls: type) -> str | None:
    return _LIBRARY_BY_PACKAGE.get(cls.__module__.partition(".")[0])
