"""Exception types, and helpers that format their messages.

Each message gives the offending value, the rule that it violates, and a hint on how to correct it.
"""

import math
from typing import Never, SupportsInt


class InputError(ValueError):
    """The input is invalid. The command line prints the message and exits with status 2.

    Examples
    --------
    >>> from reptheory import Sector
    >>> try:
    ...     Sector(modes=0, photons=1)
    ... except InputError as error:
    ...     print(type(error).__name__)
    InputError
    """


class TooLargeError(InputError):
    """The input is valid, but the computation would exceed a documented limit.

    Examples
    --------
    >>> from reptheory import Sector
    >>> try:
    ...     Sector(modes=10**9, photons=1)
    ... except TooLargeError as error:
    ...     print(isinstance(error, InputError))
    True
    """


class UnsupportedError(InputError):
    """The input is valid, but no exact method supports it. `simulate` estimates such a problem."""


class PostselectionError(InputError):
    """A postselection rule does not apply to the problem's sizes, state or noise."""


class RunError(RuntimeError):
    """The input is valid, but the computation failed. The command line prints the message and exits with status 4.

    Examples
    --------
    >>> issubclass(RunError, InputError)
    False
    """


def validate_size(size: SupportsInt, limit: int, subject: str, hint: str) -> None:
    """Raise TooLargeError if `size` exceeds `limit`.

    Parameters
    ----------
    size : int
        The size, or an estimate of it.
    limit : int
        The largest accepted size.
    subject : str
        A capitalised noun phrase for what `size` counts. It opens the message.
    hint : str
        A sentence that tells the user how to reduce the size. It ends the message.

    Examples
    --------
    >>> validate_size(12, 10, "The number of terms", "Use fewer.")
    Traceback (most recent call last):
    reptheory.errors.TooLargeError: The number of terms would be 12, and the limit is 10. Use fewer.
    """
    if (size := int(size)) > limit:
        size_text = f"{size:,}" if size < 10**15 else f"about 10^{round(math.log10(size))}"
        raise TooLargeError(f"{subject} would be {size_text}, and the limit is {limit:,}. {hint}")


def quote_value(value: object) -> str:
    """Return `str(value)` in quotes for an error message, truncated to 60 characters."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def format_count(count: object, noun: str) -> str:
    """Return `count` followed by `noun` in the singular or plural, as in '1 mode' or '2 modes'."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def format_option_name(name: str) -> str:
    """Return the option `name` as error messages write it."""
    return f"`{name}`"


def make_unhandled_value_error(value: Never, option_name: str, operation: str) -> UnsupportedError:
    """Return the error for the last case of an exhaustive `match` on an option, which names `value`.

    As with `typing.assert_never`, the type checker reports the call if `value` has a type that no case handles.
    """
    return UnsupportedError(f"{operation} does not support {quote_value(value)} as `{option_name}`. Use its default.")
