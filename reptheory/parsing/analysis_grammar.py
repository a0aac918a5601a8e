"""The grammar of integrals, limits, elementary functions and asymptotic relations in statements."""

import re
from itertools import groupby

from reptheory.parsing.arithmetic_grammar import BIG_OPERATORS, RELATIONS
from reptheory.parsing.name_grammar import NameParser, SymbolTable
from reptheory.parsing.notation_tables import WIDE_SPACE
from reptheory.parsing.syntax_tree import INFINITY_NAMES, Node, join_trees, make_call_node, make_quotient
from reptheory.parsing.tokenizer import OPENING_BRACKETS, Token, TokenKind

_TRIGONOMETRIC_COMMANDS = (r"\sin", r"\cos", r"\tan", r"\cot", r"\sinh", r"\cosh", r"\tanh", r"\coth")
_FUNCTION_COMMANDS = (*_TRIGONOMETRIC_COMMANDS, r"\exp", r"\log", r"\ln")
_DIFFERENTIAL = "differential"
_CANONICAL_TOKENS: dict[str, tuple[TokenKind, str]] = {
    **dict.fromkeys((r"\infty", "∞"), ("greek", "oo")),
    **dict.fromkeys((r"\sim", "\u223c"), ("operator", "~")),
    **dict.fromkeys((r"\to", r"\rightarrow", r"\longrightarrow", "→"), ("operator", "->")),
    "∫": ("operator", r"\int"),
}
_ORDER_SYMBOL = re.compile(r"(?:\\mathcal\s*(?:\{\s*O\s*\}|O)|(?P<theta>\\Theta|Θ))(?=\s*(?:\\[A-Za-z!]+\s*)*\()")


class AnalysisParser(NameParser):
    r"""The grammar of names with the notation of analysis.

    An integral is a `range` node named Integral. A limit is one named Limit, with oo as its only limit.
    """

    def __init__(self, source: str, symbol_table: SymbolTable) -> None:
        super().__init__(source, symbol_table)
        self.canonicalize_tokens()
        self.differentials: dict[int, tuple[str, bool]] = {}
        r"""For the offset of each \int: its variable, and whether its differential ends the integrand."""
        if any(token.text == r"\int" for token in self.tokens):
            segments = groupby(self.tokens, lambda token: token.kind == "operator" and token.text in RELATIONS)
            self.tokens = [token for _, segment in segments for token in self.extract_differentials(list(segment))]
        self.current = self.tokens[0]

    # Tokens

    def canonicalize_tokens(self) -> None:
        """Give each of infinity, the arrow, the tilde and the order symbols one spelling."""
        tokens: list[Token] = []
        for token in self.tokens:
            previous = tokens[-1] if tokens else Token("end", "", 0, 0)
            if previous.kind == "letters" and previous.text in ("O", "Theta") and token.start < previous.end:
                continue
            if not self.is_latex and (offset := self.source.find("~", previous.end, token.start)) >= 0:
                tokens.append(Token("operator", "~", offset, offset + 1))
                token = token._replace(space_width=0)
            if match := _ORDER_SYMBOL.match(self.source, token.start):
                token = token._replace(kind="letters", text="Theta" if match["theta"] else "O", end=match.end())
            elif token.kind == "operator" and token.text in _CANONICAL_TOKENS:
                token = token._replace(kind=_CANONICAL_TOKENS[token.text][0], text=_CANONICAL_TOKENS[token.text][1])
            elif self.source[previous.start : token.end] == "->" and tokens:
                token = tokens.pop()._replace(text="->", end=token.end)
            if token.text == "->" and len(tokens) > 2 and tokens[-2].text == "as":
                tokens[-2] = tokens[-2]._replace(kind="keyword")
            tokens.append(token)
        self.tokens = tokens

    def extract_differentials(self, tokens: list[Token]) -> list[Token]:
        r"""Pair each \int among `tokens` with its differential, and replace that by one token or remove it."""
        result: list[Token] = []
        pending: list[tuple[Token, int]] = []  # each unpaired \int with its depth
        depth, index, has_integral = 0, 0, False
        while index < len(tokens):
            token = tokens[index]
            prefix, variable, length = _match_differential(tokens, index) if has_integral else ("", "", 0)
            if not length:
                depth += (token.text in OPENING_BRACKETS) - (token.text in OPENING_BRACKETS.values())
                if token.text == r"\int":
                    pending.append((token, depth))
                    has_integral = True
                result.append(token)
                index += 1
                continue
            if not pending:
                self.raise_error(f"d{variable} could be a differential or a product; write d*{variable}", token)
            integral, integral_depth = pending.pop()
            index += length
            if prefix:
                result.append(token._replace(text=prefix, end=token.start + len(prefix)))
            is_leading = _skip_scripts(result, result.index(integral) + 1) == len(result)
            following = tokens[index] if index < len(tokens) else Token("end", "", 0, 0)
            starts_factor = following.kind in self.operand_kinds or following.text.startswith(("\\", "(", "[", "|"))
            is_terminator = depth == integral_depth and not (is_leading and starts_factor)
            if depth != integral_depth and not (depth == integral_depth + 1 and _ends_numerator(result, following)):
                self.raise_error(f"the differential d{variable} must follow the integrand or the limits", token)
            if (is_leading and is_terminator) or result[-1].text == "{":
                result.append(Token("number", "1", token.start, token.start))
            if is_terminator:
                result.append(Token("operator", _DIFFERENTIAL, token.start, tokens[index - 1].end))
            self.differentials[integral.start] = variable, is_terminator
            self.names = {*self.names, variable}
        return result

    def is_at_factor(self) -> bool:
        token = self.current
        return super().is_at_factor() or (self.is_at_analysis_command() and token.space_width < WIDE_SPACE)

    def is_at_analysis_command(self) -> bool:
        return self.is_at(r"\int", r"\lim", *_FUNCTION_COMMANDS)

    # Rules

    def parse_atom(self) -> Node:
        if self.is_at(r"\sqrt") and self.peek().text == "[":
            self.advance()
            degree = Node("inverse", "", (self.parse_brackets(),))
            return Node("power", "", (self.parse_group(), degree))
        if self.is_at_analysis_command():
            with self.track_depth():
                if self.is_at(r"\int", r"\lim"):
                    return self.parse_integral() if self.is_at(r"\int") else self.parse_limit()
                return self.parse_function_command()
        if self.current.text in ("Integral", "Limit", "limit") and self.peek().text in ("(", "["):
            return self.parse_binder_call()
        return super().parse_atom()

    def parse_function_command(self) -> Node:
        r"""Parse \sin, \log and the like, with any base and power. An argument without brackets is one factor."""
        command = self.advance().text
        base = self.parse_group() if command == r"\log" and self.accept("_") else None
        power = None
        if self.accept("^"):
            self.reject_label()
            if (power := self.parse_group()).kind == "negative":
                self.raise_error(f"a negative power of {command} could be the inverse function; write 1/{command}(...)")
        if self.is_at("(", "[") or (self.is_at("{") and self.peek().text == "("):
            argument = self.parse_brackets()
            if self.is_at("!") or (self.is_at("^") and command not in _TRIGONOMETRIC_COMMANDS):
                self.raise_error(f"{self.current.text} could apply to the argument or to {command}; add brackets")
        else:
            factors = [self.parse_factor()]
            if command in _TRIGONOMETRIC_COMMANDS and factors[0].kind == "number" and self.is_at_plain_factor():
                factors.append(self.parse_factor())
            if self.is_at("/") or self.is_at_plain_factor():
                self.raise_error(f"the extent of the argument of {command} is ambiguous; put it in parentheses")
            argument = join_trees("multiply", factors)
        tree = make_call_node(command[1:], argument)
        if base is not None:
            tree = make_quotient(make_call_node("ln", argument), make_call_node("ln", base))
        return tree if power is None else Node("power", "", (tree, power))

    def is_at_plain_factor(self) -> bool:
        return self.is_at_factor() and not self.is_at_analysis_command() and not self.is_at(*BIG_OPERATORS)

    def parse_integral(self) -> Node:
        r"""Parse \int_a^b f dx. If the differential comes first or is in a numerator, f ends at the next + or -."""
        operator, limits = self.advance(), dict[str, Node]()
        while script := self.accept(*{"_", "^"} - limits.keys()):
            limits[script] = self.parse_group()
        if len(limits) < 2 or operator.start not in self.differentials:
            self.raise_error(r"\int needs both limits and a differential, as in \int_0^1 x^n \, dx", operator)
        variable, is_terminated = self.differentials[operator.start]
        if is_terminated:
            integrand = self.parse_expression()
            self.expect(_DIFFERENTIAL)
        else:
            integrand = self.parse_term()
            self.open_indices += (variable,)
        return self.make_range("Integral", integrand, Node("name", variable), limits["_"], limits["^"])

    def parse_limit(self) -> Node:
        r"""Parse \lim_{n \to \infty} f, where f ends at the next + or -."""
        operator = self.advance()
        chain = self.parse_chain() if self.accept("_") and self.accept("{") else None
        if chain is None or chain.relations != ["->"] or not self.accept("}"):
            self.raise_error(r"a limit looks like \lim_{n \to \infty}", operator)
        tree = self.make_limit(self.parse_term(), chain.sides, operator)
        self.open_indices += (chain.sides[0].name,)
        return tree

    def parse_binder_call(self) -> Node:
        """Parse Integral(f, (x, a, b)), Limit(f, n, oo) or Limit(f, (n, oo))."""
        name = self.advance()
        closing = OPENING_BRACKETS[self.advance().text]
        body = self.parse_expression()
        self.expect(",")
        opening = self.accept(*OPENING_BRACKETS)
        arguments = self.parse_list(OPENING_BRACKETS[opening] if opening else closing)
        if opening:
            self.expect(closing)
        if name.text == "Integral":
            return self.make_range("Integral", body, *arguments)
        return self.make_limit(body, arguments, name)

    def make_limit(self, body: Node, arguments: list[Node], token: Token) -> Node:
        if [x.kind for x in arguments] != ["name", "name"] or arguments[1].name not in INFINITY_NAMES:
            self.raise_error("only the limit of one variable at +infinity is supported", token)
        return Node("range", "Limit", (body, *arguments))


def _match_differential(tokens: list[Token], index: int) -> tuple[str, str, int]:
    """Return any letter before a differential at `index`, its variable, and its token count, which is 0 for none."""
    token, second, third = [*tokens[index : index + 3], *[Token("end", "", 0, 0)] * 2][:3]
    match = re.fullmatch("([A-Za-z]?)d([A-Za-z]?)", token.text) if token.kind in ("letters", "upright") else None
    if match is None or (not match[1] and tokens[index - 1].text in ("^", "_")):
        return "", "", 0
    if match[2]:
        return match[1], match[2], int(second.text not in ("^", "_"))
    is_variable = (second.kind == "greek" and second.text != "oo") or (
        second.kind == "letters" and len(second.text) == 1
    )
    return match[1], second.text, 2 * (is_variable and third.text not in ("^", "_"))


def _skip_scripts(tokens: list[Token], index: int) -> int:
    """Return the index after the subscript and the superscript that start at `index`, or -1 if a token is split."""
    while index < len(tokens) and tokens[index].text in ("_", "^"):
        depth, index = 0, index + 1
        if index < len(tokens) and tokens[index].kind in ("letters", "number") and len(tokens[index].text) > 1:
            return -1
        while index < len(tokens):
            depth += (tokens[index].text == "{") - (tokens[index].text == "}")
            index += 1
            if depth <= 0:
                break
    return index


def _ends_numerator(preceding: list[Token], following: Token) -> bool:
    r"""Return whether the group that is open at the end of `preceding` is the numerator of a \frac, and closes next."""
    depth = 0
    for index in reversed(range(1, len(preceding))):
        depth += (preceding[index].text == "}") - (preceding[index].text == "{")
        if depth < 0:
            return following.text == "}" and preceding[index - 1].text == r"\frac"
    return False
