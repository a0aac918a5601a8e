r"""Expansion of a document's macros and `\input` files, with the tokenizer and the macro classes of plasTeX.

plasTeX starts with an empty context, so none of its commands exists: no package is loaded, no program is started and
no file is written. Only the definitions listed in `MacroExpander` are interpreted. Every other command is passed on.
"""

import logging
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from reptheory.documents.standard_macros import STANDARD_MACROS
from reptheory.errors import InputError, validate_size
from reptheory.limits import MAX_DOCUMENT_TOKENS, MAX_MACRO_EXPANSION_TOKENS
from reptheory.parsing.text_files import read_text_file

_logger_class = logging.getLoggerClass()
from plasTeX import Definition, NewCommand, TeXDocument, expandDef, log  # noqa: E402
from plasTeX.Context import Context  # noqa: E402
from plasTeX.TeX import TeX  # noqa: E402
from plasTeX.Tokenizer import EscapeSequence, Token, Tokenizer  # noqa: E402

logging.setLoggerClass(_logger_class)  # importing plasTeX replaces it for the whole process
log.setLevel(logging.CRITICAL)  # plasTeX's private logger, which would print about malformed calls

type _Macro = Callable[[], Iterable[Token] | None]
DIRECTIVE, MISSING_FILE = r"\reptheorydirective", r"\reptheorymissingfile"
_VERBATIM_OR_COMMENT = re.compile(
    r"\\begin\{(?P<name>[Vv]erbatim\*?|lstlisting|minted|comment|filecontents\*?)\}(?s:.*?)(?:\\end\{(?P=name)\}|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<delimiter>[^\sA-Za-z{\[]).*?(?P=delimiter)|\\(?:url|href)\{[^{}\n]*\}"
    r"|(?P<escape>\\.)|(?P<comment>%+[ \t]*(?:reptheory:(?P<directive>.*))?.*)"
)
_BINDING_HEAD = re.compile(r"\s*(?:(?:let|define)\b)?(.*?):=")
_CONDITIONAL = re.compile(r"if(?!f$|thenelse$).*")


class SourceLocation(NamedTuple):
    """A line of a file."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class ExpandedToken(NamedTuple):
    """A character or a command with its backslash. `argument` is the text of a DIRECTIVE or MISSING_FILE token."""

    text: str
    location: SourceLocation
    argument: str = ""


def _to_source(token: Token) -> str:
    if token.catcode != Token.CC_ESCAPE:
        return str(token)
    return "~" if token == "active::~" else f"\\{token}"


def _join_source(tokens: Iterable[Token] | None) -> str:
    return "".join(map(_to_source, tokens or ())).strip()


class MacroExpander(TeX):
    """The token stream of the document at `path`, whose LaTeX source is `text`.

    A token that comes from a file has its location as `parentNode`. One from a macro's body has None, and is
    reported at the location of the call.
    """

    def __init__(self, path: Path, text: str) -> None:
        super().__init__(TeXDocument(context=Context()))
        self.context = self.ownerDocument.context
        self.context.catcode("@", Token.CC_LETTER)
        self.directory = path.parent
        self.location = SourceLocation(str(path), 1)
        self.open_files: list[tuple[Path, Iterator[Token], list[Token]]] = []
        """The stack of files, each with its remaining tokens and those pushed back in front of them."""
        self.directives: list[str] = []
        self.token_count = self.pending_expansion_size = 0
        self.macros = ChainMap[str, _Macro | None](self._build_primitives())
        self.macros.update({name: partial(self._expand_standard, forms) for name, forms in STANDARD_MACROS.items()})
        self.predefined_macros = dict(self.macros)
        self._open_file(path, text)

    def _build_primitives(self) -> dict[str, _Macro | None]:
        handlers: dict[str, _Macro] = {
            "newcommand renewcommand DeclareRobustCommand": self._define_command,
            "providecommand": partial(self._define_command, overwrite=False),
            "newenvironment renewenvironment": self._define_environment,
            "NewDocumentCommand RenewDocumentCommand DeclareDocumentCommand": self._define_document_command,
            "def edef": self._define_tex_macro,
            "gdef xdef": partial(self._define_tex_macro, is_global=True),
            "let": self._define_alias,
            "DeclareMathOperator": self._define_operator,
            "DeclarePairedDelimiter": self._define_delimiter,
            "input include subfile": self._include_file,
            "endinput": self._close_file,
            "iffalse": self._skip_false_branch,
        }
        return {name: handler for names, handler in handlers.items() for name in names.split()}

    # The interface through which plasTeX reads arguments

    def itertokens(self) -> Iterator[Token]:
        """Yield the next tokens without expanding them."""
        while self.open_files:
            _, tokens, pushed_tokens = self.open_files[-1]
            if pushed_tokens:
                yield pushed_tokens.pop()
            elif (token := next(tokens, None)) is not None:
                self.pending_expansion_size = 0
                yield token
            else:
                self.open_files.pop()

    def pushToken(self, token: Token) -> None:
        """Put `token` back in front of the stream."""
        if not self.open_files:
            self.open_files.append((Path(), iter(()), []))
        self.open_files[-1][2].append(token)

    def pushTokens(self, tokens: Iterable[Token] | None) -> None:
        """Put `tokens` back in front of the stream."""
        for token in reversed(list(tokens or ())):
            self.pushToken(token)

    # Expansion

    def iter_expanded_tokens(self) -> Iterator[ExpandedToken]:
        """Yield the tokens of the document with all known macros expanded. Raise InputError for a recursion."""
        for token in self.itertokens():
            if token.parentNode and token.catcode != Token.CC_SPACE:
                self.location = token.parentNode
            self.token_count += 1
            validate_size(self.token_count, MAX_DOCUMENT_TOKENS, "The number of TeX tokens", "Split the document.")
            text = _to_source(token)
            if text in (r"\begin", r"\end"):
                name = _join_source(self._read_argument())
                yield from self._expand_environment(text, name)
            elif text == DIRECTIVE:
                yield ExpandedToken(text, self.location, self.directives[int(_join_source(self._read_argument()))])
            elif text == MISSING_FILE:
                yield ExpandedToken(text, self.location, _join_source(self._read_argument()))
            elif token.catcode == Token.CC_ESCAPE and (macro := self.macros.get(str(token))):
                self._invoke_macro(text, macro)
            else:
                if text in ("{", "}", r"\begingroup", r"\endgroup"):
                    self._change_scope(is_opening=text in ("{", r"\begingroup"))
                yield ExpandedToken(text.replace(r"\primitive::", "\\"), self.location)

    def _change_scope(self, *, is_opening: bool) -> None:
        if is_opening:
            self.macros.maps.insert(0, {})
        elif len(self.macros.maps) > 1:
            del self.macros.maps[0]

    def _expand_environment(self, command: str, name: str) -> Iterator[ExpandedToken]:
        r"""Expand the author's environment `name`, or else yield `\begin{name}` or `\end{name}` as one token."""
        text = f"{command}{{{name}}}"
        if macro := self.macros.get(text):
            self._invoke_macro(text, macro)
        else:
            yield ExpandedToken(text, self.location)

    def _invoke_macro(self, name: str, macro: _Macro) -> None:
        try:
            replacement = list(macro() or ())
        except InputError:
            raise
        except ValueError, TypeError, AttributeError:  # plasTeX's errors for a malformed definition or call
            replacement = [self._make_primitive(name.lstrip("\\"))]
        self.pending_expansion_size += len(replacement) + 1
        if self.pending_expansion_size > MAX_MACRO_EXPANSION_TOKENS:
            raise InputError(
                f"{self.location}: the expansion of {name} exceeds {MAX_MACRO_EXPANSION_TOKENS:,} tokens, so a macro"
                " is probably recursive. Define it without referring to itself."
            )
        self.pushTokens(replacement)

    def _expand_standard(self, forms: dict[int, str]) -> list[Token]:
        """Read the arguments of a macro of STANDARD_MACROS, and return the replacement for their number."""
        self._accept("*")
        arguments = [self._read_argument() for _ in range(min(forms))]
        while len(arguments) < max(forms) and self._peek_source() == "{":
            arguments.append(self._read_argument())
        return list(expandDef(self._tokenize(forms[len(arguments)]), [None, *arguments]))

    # Reading

    def _tokenize(self, text: str) -> list[Token]:
        return self._clear_locations(Tokenizer(text, self.context))

    def _make_primitive(self, name: str) -> Token:
        """Return a token that is passed on as the command `name`, however that is redefined."""
        return self._clear_locations([EscapeSequence(f"primitive::{name}")])[0]

    @staticmethod
    def _clear_locations(tokens: Iterable[Token]) -> list[Token]:
        result = list(tokens)
        for token in result:
            token.parentNode = None
        return result

    def _peek_source(self) -> str:
        self.readOptionalSpaces()
        if (token := next(self.itertokens(), None)) is None:
            return ""
        self.pushToken(token)
        return _to_source(token)

    def _accept(self, character: str) -> bool:
        return self._peek_source() == character and next(self.itertokens()) is not None

    def _read_argument(self, brackets: str | None = None) -> Any:
        """Return the tokens of the next argument, or None if `brackets` is "[]" and there is no optional one."""
        self.readOptionalSpaces()
        return self.readGrouping(brackets)[0] if brackets else self.readToken()[0] or []

    def _read_name(self) -> str:
        self._accept("*")
        return _join_source(self._read_argument()).lstrip("\\")

    # Definitions

    def _build_macro(self, base: type, body: list[Token], **attributes: object) -> _Macro | None:
        """Return the plasTeX macro with `body`, or None if that has a conditional, which is not evaluated."""
        if any(token.catcode == Token.CC_ESCAPE and _CONDITIONAL.fullmatch(token) for token in body):
            return None
        macro = type("macro", (base,), {"definition": self._clear_locations(body), **attributes})()
        macro.ownerDocument = self.ownerDocument
        return partial(macro.invoke, self)

    def _read_command_body(self) -> _Macro | None:
        count, default = _join_source(self._read_argument("[]")), self._read_argument("[]")
        return self._build_macro(
            NewCommand, self._read_argument(), nargs=int(count[:1] or 0), opt=default and self._clear_locations(default)
        )

    def _define_command(self, *, overwrite: bool = True) -> None:
        name, macro = self._read_name(), self._read_command_body()
        if overwrite or self.macros.get(name) is self.predefined_macros.get(name):
            self.macros[name] = macro

    def _define_environment(self) -> None:
        name = self._read_name()
        self.macros[rf"\begin{{{name}}}"] = self._read_command_body()
        self.macros[rf"\end{{{name}}}"] = self._build_macro(NewCommand, self._read_argument())

    def _define_document_command(self) -> None:
        """Define a command of xparse whose arguments are all mandatory. Any other one becomes unknown."""
        name, signature = self._read_name(), _join_source(self._read_argument()).replace(" ", "")
        macro = self._build_macro(NewCommand, self._read_argument(), nargs=len(signature))
        self.macros[name] = None if signature.strip("m") else macro

    def _define_tex_macro(self, *, is_global: bool = False) -> None:
        name, parameters = self._read_name(), self.readArgument(type="Args")
        macro = self._build_macro(Definition, self._read_argument(), args=parameters)
        self.macros.maps[-1 if is_global else 0][name] = macro

    def _define_alias(self) -> None:
        name = self._read_name()
        self._accept("=")
        self.readOptionalSpaces()
        if (target := next(self.itertokens(), None)) is None:
            return
        is_command = target.catcode == Token.CC_ESCAPE
        replacement = [self._make_primitive(target)] if is_command else self._clear_locations([target])
        self.macros[name] = (is_command and self.macros.get(str(target))) or (lambda: replacement)

    def _define_operator(self) -> None:
        name, body = self._read_name(), self._read_argument()
        self.macros[name] = self._build_macro(NewCommand, expandDef(self._tokenize(r"\operatorname{#1}"), [None, body]))

    def _define_delimiter(self) -> None:
        name = self._read_name()
        opening, closing = (self._clear_locations(self._read_argument()) for _ in range(2))

        def expand_delimiter() -> list[Token]:
            self._accept("*")
            self._read_argument("[]")
            return [*opening, *self._read_argument(), *closing]

        self.macros[name] = expand_delimiter

    def _skip_false_branch(self) -> None:
        depth = 1
        for token in self.itertokens():
            if token.catcode == Token.CC_ESCAPE:
                depth += bool(_CONDITIONAL.fullmatch(token)) - (token == "fi" or (token == "else" and depth == 1))
                if not depth:
                    return

    # Files

    def _open_file(self, path: Path, text: str) -> None:
        if path.resolve() in [open_path for open_path, *_ in self.open_files]:
            raise InputError(f"{self.location}: the file {path} includes itself. Remove the recursive \\input.")
        source = _VERBATIM_OR_COMMENT.sub(self._replace_non_latex, re.sub(r"\r\n?", "\n", text))
        tokenizer = Tokenizer(source.replace("^^", "^ ^") + "\n", self.context)

        def iter_located_tokens() -> Iterator[Token]:
            location = SourceLocation(str(path), 1)
            for token in tokenizer:
                if tokenizer.lineNumber != location.line:
                    location = SourceLocation(str(path), tokenizer.lineNumber)
                token.parentNode = location
                yield token

        self.open_files.append((path.resolve(), iter_located_tokens(), []))

    def _replace_non_latex(self, match: re.Match[str]) -> str:
        """Blank out verbatim text. Turn a directive into DIRECTIVE, followed by the notation that it binds."""
        if (directive := match["directive"]) is not None:
            self.directives.append(directive.strip())
            head = _BINDING_HEAD.match(directive)
            return f"{DIRECTIVE}{{{len(self.directives) - 1}}}{{{head[1].replace('$', '') if head else ''}}}%"
        return match["escape"] or ("%" if match["comment"] else "%\n" * match[0].count("\n") + " ")

    def _close_file(self) -> None:
        del self.open_files[-1:]

    def _include_file(self) -> list[Token]:
        """Open the named file, relative to the main file as in LaTeX. Return MISSING_FILE if there is none."""
        if self._peek_source() == "{":
            tokens = self._read_argument()
        else:
            tokens = list(iter(partial(next, self.itertokens(), " "), " "))
        name = _join_source(tokens).strip('"')
        for path in (self.directory / f"{name}.tex", self.directory / name):
            if path.is_file():
                self._open_file(path, read_text_file(path, "Split the file."))
                return []
        return list(expandDef(self._tokenize(MISSING_FILE + "{#1}"), [None, tokens]))
