"""The grammar of absolute values, norms, inner products, commutators and Kronecker deltas in statements."""

import re
from bisect import bisect_left
from collections.abc import Collection

from reptheory.parsing.analysis_grammar import AnalysisParser
from reptheory.parsing.notation_tables import WIDE_SPACE
from reptheory.parsing.syntax_tree import Node, make_call_node, validate_expanded_size
from reptheory.parsing.tokenizer import Token

_BAR_FUNCTIONS = {"|": "abs", **dict.fromkeys((r"\|", r"\Vert", r"\lVert", r"\rVert", "‖"), "norm")}
_OPENING_BAR = re.compile(r"(?:\\left|\\[Bb]igg?l)\s*(?:\\?\||\\[vV]ert)$|\\l[vV]ert$")
_CLOSING_BAR = re.compile(r"(?:\\right|\\[Bb]igg?r)\s*(?:\\?\||\\[vV]ert)$|\\r[vV]ert$")
_HILBERT_SCHMIDT_LABELS = ("2", "HS", "F")
_SIZED_DELIMITER = re.compile(
    r"(?P<left>\\left(?![A-Za-z])(?P<invisible>\.)?)|\\right(?![A-Za-z])(?P<subscripted_bar>\s*(?:\||\\r?vert)\s*_)?"
)
_EVALUATION = r"\left."
_STARS = (["*"], ["{", "*", "}"])


class BracketParser(AnalysisParser):
    """The grammar of analysis, with the delimiters that denote functions."""

    open_bar = ""
    """The function of the innermost open bar, or '' if there is none or a bracket has opened since."""

    def canonicalize_tokens(self) -> None:
        r"""Add a token for each \left. that a bar with a subscript closes."""
        super().canonicalize_tokens()
        openings = list[re.Match[str]]()
        for match in _SIZED_DELIMITER.finditer(self.source):
            if match["left"]:
                openings.append(match)
            elif openings and (opening := openings.pop())["invisible"] and match["subscripted_bar"]:
                index = bisect_left(self.tokens, opening.start(), key=lambda token: token.start)
                first = self.tokens[index]
                marker = first._replace(kind="operator", text=_EVALUATION, start=opening.start(), end=opening.end())
                self.tokens[index : index + 1] = marker, first._replace(space_width=0, starts_row=False)

    def is_at_factor(self) -> bool:
        token = self.current
        if token.space_width >= WIDE_SPACE:
            return False
        if function := _BAR_FUNCTIONS.get(token.text):
            return self.is_at_bar(_OPENING_BAR) or (function != self.open_bar and not self.is_at_bar(_CLOSING_BAR))
        return (
            (token.kind, token.text) == ("delimiter", "<")
            or self.is_at(r"\{", r"\overline", _EVALUATION)
            or super().is_at_factor()
        )

    def is_at_bar(self, pattern: re.Pattern[str]) -> bool:
        """Return whether the bar at the cursor, with its size command, matches `pattern`."""
        return pattern.search(self.source, max(self.current.start - 12, 0), self.current.end) is not None

    def has_enclosed_token(self, texts: Collection[str], start: int = 0) -> bool:
        """Return whether the bracket at the distance `start` encloses one of `texts` outside inner brackets."""
        distance, end = start + 1, self.find_closing(start)
        while distance < end and self.peek(distance).text not in texts:
            distance = self.find_closing(distance) + 1
        return distance < end

    def is_at_pair(self) -> bool:
        return self.has_enclosed_token((",",))

    def parse_atom(self) -> Node:
        token, outer_bar = self.current, self.open_bar
        if token.kind not in ("operator", "delimiter") or self.is_at_analysis_command():
            return super().parse_atom()
        self.open_bar = _BAR_FUNCTIONS.get(token.text, "")
        if self.open_bar:
            tree = self.parse_bars()
        elif token.text == _EVALUATION:
            tree = self.parse_evaluation()
        elif token.text == "[" and self.is_at_pair():
            tree = self.parse_pair("commutator", "]")
        elif token.text == r"\{":
            tree = self.parse_pair("anticommutator", r"\}")
        elif (token.kind, token.text) == ("delimiter", "<"):
            tree = self.parse_pair("inner", ">")
            self.skip_hilbert_schmidt_label()
        elif token.text == r"\overline" and self.peek().text == "{":
            self.advance()
            tree = make_call_node("overline", self.parse_group())
        else:
            tree = super().parse_atom()
        self.open_bar = outer_bar
        return tree

    def parse_brackets(self) -> Node:
        outer_bar, self.open_bar = self.open_bar, ""
        tree = super().parse_brackets()
        self.open_bar = outer_bar
        return tree

    def parse_pair(self, function: str, closing: str) -> Node:
        """Parse two expressions between the bracket at the cursor and `closing`, as the arguments of `function`."""
        opening = self.advance()
        left = self.parse_expression()
        if not self.accept(","):
            self.raise_unsupported(opening)
        right = self.parse_expression()
        if (self.current.kind, self.current.text) != (opening.kind, closing):
            self.raise_error(f"this bracket is read as {function}(A, B), which takes two operators", opening)
        self.advance()
        return make_call_node(function, left, right)

    def parse_bars(self) -> Node:
        """Parse an absolute value or a Hilbert-Schmidt norm."""
        opening, function = self.advance(), self.open_bar
        tree = self.parse_expression()
        if _BAR_FUNCTIONS.get(self.current.text) != function:
            self.raise_error(
                "this bar opens an absolute value or a norm, and needs a closing bar; a ket belongs inside a function"
                " such as mean",
                opening,
            )
        if function == "abs" and tree[:2] == ("call", "abs"):
            self.raise_error(r"||x|| could be a norm or an absolute value; write \|x\| or |x|", opening)
        self.advance()
        tree = make_call_node(function, tree)
        if function == "norm" and not self.skip_hilbert_schmidt_label() and self.accept("^"):
            tree = Node("power", "", (tree, self.parse_exponent()))
            self.skip_hilbert_schmidt_label()
        return tree

    def parse_evaluation(self) -> Node:
        r"""Parse \left. f \right|_{x=a} as a call of "Subs". With a superscript b, it is f at b minus f at a."""
        self.advance()
        self.open_bar = "abs"
        body = self.parse_expression()
        bar, self.open_bar = self.advance(), ""
        chain = self.parse_chain() if bar.text == "|" and self.accept("_") and self.accept("{") else None
        if chain is None or chain.relations != ["=="] or chain.sides[0].kind != "name" or not self.accept("}"):
            self.raise_error(r"an evaluation bar names one variable and its value, as in \right|_{x=0}", bar)
        tree = make_call_node("Subs", body, *chain.sides)
        if not self.accept("^"):
            return tree
        upper_value = make_call_node("Subs", body, chain.sides[0], self.parse_group())
        return validate_expanded_size(Node("add", "", (upper_value, Node("negative", "", (tree,)))))

    def skip_hilbert_schmidt_label(self) -> bool:
        """Consume the subscript of a norm or an inner product, and return whether there is one."""
        if not self.accept("_"):
            return False
        is_braced = self.accept("{")
        label = self.advance() if is_braced or self.current.kind == "upright" else self.advance_character()
        if label.text not in _HILBERT_SCHMIDT_LABELS or (is_braced and not self.accept("}")):
            self.raise_error("only the Hilbert-Schmidt norm is supported, with the subscript 2, HS, F or none", label)
        return True

    def accept_star(self) -> bool:
        """Consume a superscript star, and return whether there is one."""
        for texts in _STARS if self.is_at("^") else ():
            if [self.peek(distance + 1).text for distance in range(len(texts))] == texts:
                for _ in range(len(texts) + 1):
                    self.advance()
                return True
        return False

    def parse_postfix(self, tree: Node) -> Node:
        if self.accept_star():
            return make_call_node("overline", tree)
        return super().parse_postfix(tree)

    def parse_index_pair(self, symbol: Token) -> list[Node]:
        """Parse the subscript {ij}, {i_1 j_1} or {i, j + 1} of `symbol`."""
        if not self.is_at("{"):
            self.raise_error(f"{symbol.text} needs two indices in braces", symbol)
        has_comma = self.is_at_pair()
        self.advance()
        indices = self.parse_list("}") if has_comma else [self.parse_compact_index(), self.parse_compact_index()]
        if len(indices) != 2 or not (has_comma or self.accept("}")):
            self.raise_error(f"{symbol.text} needs two indices; separate longer ones with a comma", symbol)
        return indices

    def parse_compact_index(self) -> Node:
        """Parse one digit, or one symbol with any numeric subscript."""
        if self.current.kind not in ("letters", "greek", "number"):
            self.raise_error("expected two indices; separate longer ones with a comma")
        index = self.parse_group()
        if index.kind == "name" and self.accept("_"):
            if (number := self.parse_group().number) is None:
                self.raise_error("the subscript of an index must be a number")
            return Node("name", self.spellings.setdefault(f"{index.name}{number}", f"{index.name}_{number}"))
        return index

    def parse_subscripted_name(self, stem: str, token: Token) -> Node:
        if stem != "delta" or stem in self.definitions or not self.is_at("{"):
            return super().parse_subscripted_name(stem, token)
        first, is_one_token = self.peek(), self.peek(2).text == "}"
        if is_one_token and (first.kind == "greek" or len(first.text) == 1 or self.is_declared(stem + first.text)):
            return super().parse_subscripted_name(stem, token)
        if is_one_token and first.kind == "number":
            self.raise_error("this could be a variable or a Kronecker delta; declare it, or add a comma", token)
        return make_call_node("delta", *self.parse_index_pair(token))
