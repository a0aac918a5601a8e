r"""Merging of the tokens of a decorated symbol into one name: \tilde{N} is Ntilde, and N_{\mathrm{eff}} is N_eff.

The suffixes are those that SymPy's LaTeX printer turns back into accents, fonts and primes.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from reptheory.parsing.notation_tables import GREEK_LETTERS
from reptheory.parsing.tokenizer import Token, normalize_text, tokenize

_SUFFIX_BY_COMMAND = {
    **{f"\\{accent}": accent for accent in ("hat", "tilde", "bar", "vec", "dot", "ddot", "check", "breve")},
    r"\widehat": "hat",
    r"\widetilde": "tilde",
    r"\overline": "bar",
    r"\mathcal": "cal",
    r"\mathscr": "scr",
    r"\mathfrak": "frak",
    r"\mathsf": "sf",
    **dict.fromkeys((r"\mathbf", r"\boldsymbol", r"\bm"), "bm"),
}
_DECORATED_NAME = re.compile(
    rf"(?:[A-Za-z]|{'|'.join(sorted(GREEK_LETTERS))})(?:{'|'.join(sorted({*_SUFFIX_BY_COMMAND.values(), 'prime'}))})+"
)
EXPECTATION_SYMBOL = r"\mathbb{E}"
_RESERVED_SYMBOLS: dict[tuple[str, str], Token] = {
    **{(font, "E"): Token("operator", EXPECTATION_SYMBOL, 0, 0) for font in (r"\mathbb", r"\mathds")},
    **{
        (font, letter): Token("greek", "Id", 0, 0)
        for font in (r"\mathbb", r"\mathds", r"\mathbbm", r"\hat")
        for letter in "I1"
    },
    (r"\mathbb", "U"): Token("greek", "Ucal", 0, 0),
}
_LABEL_COMMANDS = (r"\max", r"\min")
_UPRIGHT_SWITCH = r"\rm"


def merge_symbol_tokens(tokens: Iterable[Token]) -> list[Token]:
    r"""Return `tokens` with each decorated symbol as one token of the kind "greek", which is never split into letters.

    >>> [token.text for token in merge_symbol_tokens(tokenize(r"\hat{x} + kN_{\rm eff} y''"))]
    ['xhat', '+', 'k', 'N_eff', 'yprimeprime']
    """
    pending, merged = list(_merge_upright_words(list(tokens)))[::-1], list[Token]()
    is_quoted = False  # within a quoted argument, such as 'n0', an apostrophe is no prime
    while pending:  # a stack, so that a merged token can be pushed back and take further decorations
        token = pending.pop()
        if token.text == "'" and token.kind == "operator":
            is_quoted = not is_quoted
        if is_quoted or (not _merge_prefix(token, pending, merged) and not _merge_suffix(token, pending, merged)):
            merged.append(token)
    return merged


def normalize_symbols(source: str) -> tuple[str, list[int]]:
    r"""Return the result of `normalize_text`, with each decorated symbol as its name.

    >>> normalize_symbols(r"\bar{n} := 2")[0].split()
    ['nbar', ':=', '2']
    """
    return normalize_text(source, merge_symbol_tokens(tokenize(source)))


def is_decorated_name(name: str) -> bool:
    """Return whether `name` is a letter with the suffixes of accents, fonts or primes."""
    return _DECORATED_NAME.fullmatch(name) is not None


def _peek_texts(pending: Sequence[Token], count: int) -> list[str]:
    """Return the texts of the next `count` tokens of the stack `pending`, padded with empty strings."""
    texts = [token.text for token in pending[: -count - 1 : -1]]
    return texts + [""] * (count - len(texts))


def _split_token(token: Token, offset: int) -> tuple[Token, Token]:
    """Return the run of letters or digits `token` as two tokens, the second of which starts at `offset`."""
    middle = token.start + offset
    return token._replace(text=token.text[:offset], end=middle), Token(
        token.kind, token.text[offset:], middle, token.end
    )


def _merge_upright_words(tokens: list[Token]) -> Iterator[Token]:
    r"""Yield `tokens` with {\rm Tr} and \mathrm{T r} as the word Tr."""
    index = 0
    while index < len(tokens):
        token, group = tokens[index], tokens[index : index + 4]
        if [part.text for part in (*group[:2], *group[3:])] == ["{", _UPRIGHT_SWITCH, "}"] and group[
            2
        ].kind == "letters":
            token, index = token._replace(kind="upright", text=group[2].text, end=group[3].end), index + 3
        elif token.kind == "upright" and re.fullmatch("[A-Za-z]( [A-Za-z])+", token.text):
            token = token._replace(text=token.text.replace(" ", ""))
        index += 1
        yield token


def _merge_prefix(command: Token, pending: list[Token], merged: list[Token]) -> bool:
    """If `command` is an accent or a font on one symbol, push the merged token on `pending`, and return True."""
    if command.text not in _SUFFIX_BY_COMMAND and not any(command.text == font for font, _ in _RESERVED_SYMBOLS):
        return False
    is_braced = _peek_texts(pending, 1) == ["{"]
    if len(pending) < (3 if is_braced else 1) or (is_braced and pending[-3].text != "}"):
        return False
    argument, remainder = pending[-2 if is_braced else -1], None
    if argument.kind in ("letters", "number") and len(argument.text) > 1:
        if is_braced:
            return False
        argument, remainder = _split_token(argument, 1)
    if reserved := _RESERVED_SYMBOLS.get((command.text, argument.text)):
        symbol = command._replace(kind=reserved.kind, text=reserved.text)
    elif command.text in _SUFFIX_BY_COMMAND and argument.kind in ("letters", "greek") and "_" not in argument.text:
        symbol = command._replace(kind="greek", text=argument.text + _SUFFIX_BY_COMMAND[command.text])
    else:
        return False
    symbol = symbol._replace(end=pending[-3].end if is_braced else argument.end)
    del pending[-3 if is_braced else -1 :]
    pending += [remainder, symbol] if remainder else [symbol]
    if len(merged) > 1 and merged[-1].text == "{" and merged[-2].text in _SUFFIX_BY_COMMAND:  # \hat{\mathbf{x}}
        pending += merged.pop(), merged.pop()
    return True


def _merge_suffix(token: Token, pending: list[Token], merged: list[Token]) -> bool:
    """If a prime or an upright subscript follows the name `token`, push the merged token, and return True."""
    if token.kind not in ("letters", "greek") or "_" in token.text:
        return False
    is_subscript = bool(merged) and merged[-1].text == "_"  # in x_i', the prime belongs to x
    suffix, count = _match_suffix(pending)
    if not count or is_subscript:
        return False
    if token.kind == "letters" and len(token.text) > 1:
        head, token = _split_token(token, len(token.text) - 1)
        merged.append(head)
    pending[-count:] = [token._replace(kind="greek", text=token.text + suffix, end=pending[-count].end)]
    return True


def _match_suffix(pending: list[Token]) -> tuple[str, int]:
    """Return the suffix that the next tokens of the stack `pending` add to a name, and their number, or ('', 0)."""
    match _peek_texts(pending, 4):
        case ["'", *_]:
            return "prime", 1
        case ["^", r"\prime", *_]:
            return "prime", 2
        case ["^", "{", r"\prime", "}"]:
            return "prime", 4
        case ["_", "{", _, "}"]:
            label, count = pending[-3], 4
        case ["_", text, *_] if text:
            label, count = pending[-2], 2
        case _:
            return "", 0
    if label.text in _LABEL_COMMANDS or (label.kind == "upright" and label.text.isalpha()):
        word = label.text.removeprefix("\\")
        return f"_{word}" + "rm" * (len(word) == 1), count  # an upright s differs from the index s
    return "", 0
