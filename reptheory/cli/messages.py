"""Translation of the library's messages into the terms of the command line.

The library names a Python parameter in backticks, as in `photons` or `ensemble='haar'`. Only this module knows that the
command line writes `--photons` and `--ensemble haar`.
"""

import re
import shlex

import click

_PARAMETER_MENTION = re.compile(r"""`(?P<name>[a-z_0-9]+)(?:=(?P<quote>['"]?)(?P<value>[^`]*)(?P=quote))?`""")


def translate_parameters(message: str, command: click.Command) -> str:
    """Return `message` with each parameter that `command` has as an option written as that option's flag.

    Examples
    --------
    >>> from reptheory.cli.commands import variance
    >>> print(translate_parameters("Give `photons`, `postselect='[0]>1'` or `g2_distinguishable=False`.", variance))
    Give --photons, --postselect '[0]>1' or --g2-indistinguishable.
    """
    options = {option.name: option for option in command.params if isinstance(option, click.Option)}
    options |= {flag.lstrip("-").replace("-", "_"): option for option in options.values() for flag in option.opts}

    def format_flag(mention: re.Match[str]) -> str:
        option, value = options.get(mention["name"]), mention["value"]
        if option is None:
            return mention[0]
        if option.is_flag and value == "False" and option.secondary_opts:
            return option.secondary_opts[0]
        flag = next((name for name in option.opts if name.startswith("--")), option.opts[0])
        return flag if value is None or option.is_flag else f"{flag} {shlex.quote(value)}"

    return _PARAMETER_MENTION.sub(format_flag, message)
