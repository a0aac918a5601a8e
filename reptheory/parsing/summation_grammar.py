r"""The notation of combinatorial sums in statements: ellipses, Iverson brackets, `Sum_{k=0..n}` and {}_pF_q."""

import re
from itertools import count, pairwise

from flint import fmpq

from reptheory.parsing.arithmetic_grammar import RELATIONS
from reptheory.parsing.haar_grammar import HaarParser
from reptheory.parsing.notation_tables import MEDIUM_SPACE, WIDE_SPACE
from reptheory.parsing.syntax_tree import ELLIPSIS, INFINITY, Node, join_trees, make_call_node, make_quotient
from reptheory.parsing.tokenizer import Token

ELLIPSIS_TOKENS = (r"\dots", r"\ldots", r"\cdots", r"\dotsb", r"\dotsm", "...", "…", "⋯")
_DIGIT_SUBSCRIPT = r"_\s*(?:([0-9])|\{\s*([0-9])\s*\})\s*"
_HYPERGEOMETRIC_HEAD = re.compile(rf"(?:\{{\s*\}}\s*)?{_DIGIT_SUBSCRIPT}F\s*{_DIGIT_SUBSCRIPT}")
_ZERO, _ONE = (Node("number", number=fmpq(x)) for x in (0, 1))


def _make_difference(left: Node, right: Node) -> Node:
    return Node("add", "", (left, Node("negative", "", (right,))))


def _make_indicator(left: Node, relation: str, right: Node) -> Node:
    """Return the tree that is 1 if `left relation right`, and 0 otherwise."""
    if complement := {"!=": "==", "<": ">=", ">": "<="}.get(relation):
        return _make_difference(_ONE, _make_indicator(left, complement, right))
    if relation == "==":
        return make_call_node("KroneckerDelta", left, right)
    return make_call_node("UnitStep", _make_difference(*((left, right) if relation == ">=" else (right, left))))


class SummationParser(HaarParser):
    """The grammar of statements' expressions with the notation of combinatorial sums."""

    def make_infinite_limit(self, operator: Token) -> Node:
        return INFINITY if operator.text == r"\sum" else super().make_infinite_limit(operator)

    def is_at_factor(self) -> bool:
        return super().is_at_factor() or (self.is_at(*ELLIPSIS_TOKENS) and self.current.space_width < WIDE_SPACE)

    def parse_atom(self) -> Node:
        if self.accept(*ELLIPSIS_TOKENS):
            return ELLIPSIS
        if self.is_at("[") and self.has_enclosed_token(RELATIONS):
            return self.parse_iverson_bracket()
        if self.is_at("{", "_") and (head := _HYPERGEOMETRIC_HEAD.match(self.source, self.current.start)):
            while self.current.start < head.end():
                self.advance()
            return self.parse_hypergeometric_series(*(int(digit) for digit in head.groups() if digit))
        if self.current.text == "Sum" and [self.peek(i).text for i in (1, 2, 4)] == ["_", "{", "="]:
            return self.parse_dotted_sum()
        return super().parse_atom()

    def make_index_name(self, stem: str) -> str:
        """Return `stem`, with the smallest number after it that gives a name which the statement does not use."""
        used_names = {
            *self.spellings,
            *self.functions,
            *re.findall("[A-Za-z][0-9]*", re.sub(r"\\[A-Za-z]+|[_{}]", "", self.source)),
        }
        return next(name for i in count() if (name := f"{stem}{i or ''}") not in used_names | {*self.names})

    def parse_iverson_bracket(self) -> Node:
        """Parse [a <= b < c], which is 1 if the relations hold and 0 otherwise."""
        if self.current.space_width >= MEDIUM_SPACE and self.previous.text not in (*RELATIONS, "+", "-", "*"):
            self.raise_error(r"this bracket could be a condition or an Iverson bracket; write \text{for} or \cdot")
        self.expect("[")
        sides, relations, *_ = self.parse_chain()
        self.expect("]")
        if not relations:
            return sides[0]
        indicators = [
            _make_indicator(x, relation, y) for (x, y), relation in zip(pairwise(sides), relations, strict=True)
        ]
        return join_trees("multiply", indicators)

    def parse_hypergeometric_series(self, upper_count: int, lower_count: int) -> Node:
        """Parse the arguments (a_1, ..., a_p; b_1, ..., b_q; z) of pFq, and return its series."""
        if not (upper_count and lower_count):
            self.raise_error("a hypergeometric series needs upper and lower parameters; write it as a sum")
        self.expect("(")
        upper, lower, arguments = self.parse_list(";"), self.parse_list(";"), self.parse_list(")")
        if [len(upper), len(lower), len(arguments)] != [upper_count, lower_count, 1]:
            self.raise_error(
                f"this series takes {upper_count} upper and {lower_count} lower parameters, and 1 argument"
            )
        index = Node("name", self.make_index_name("j"))
        numerator, denominator = ([make_call_node("rf", x, index) for x in group] for group in (upper, lower))
        term = make_quotient(
            join_trees("multiply", [*numerator, Node("power", "", (arguments[0], index))]),
            join_trees("multiply", [*denominator, make_call_node("factorial", index)]),
        )
        return self.make_range("Sum", term, index, _ZERO, INFINITY)

    def parse_dotted_sum(self) -> Node:
        """Parse Sum_{k=0..n} with its term, as the OEIS writes it. The term ends at the next + or -."""
        for _ in range(3):
            self.advance()
        index = self.parse_name()
        self.expect("=")
        lower = self.parse_expression()
        self.expect("..")
        upper = self.parse_expression()
        self.expect("}")
        tree = self.make_range("Sum", join_trees("multiply", self.parse_factors()), index, lower, upper)
        self.open_indices += (index.name,)
        return tree
