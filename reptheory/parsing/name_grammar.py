"""The grammar of names and calls in statements and integrands, which a symbol table defines."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Protocol

from reptheory.parsing.notation_tables import GREEK_LETTERS, UNSUPPORTED_FUNCTIONS
from reptheory.parsing.range_grammar import RANGE_FUNCTIONS, RangeParser
from reptheory.parsing.syntax_tree import Node, make_call_node
from reptheory.parsing.tokenizer import OPENING_BRACKETS, Token, normalize_text, parse_decimal

_TEXT_ARGUMENT_FRAGMENT = re.compile(r"""'[^']*'|"[^"]*"|\|[^|<>=\[]*>(?:<[^|<>=]*\|)?|<[^|<>=\[]*\||.""", re.DOTALL)


class FunctionSignature(Protocol):
    """The properties of a function that the parser uses."""

    @property
    def argument_counts(self) -> Collection[int]:
        """The accepted numbers of arguments."""

    @property
    def is_text_argument(self) -> Callable[[int, str], bool] | None:
        """A predicate of an argument's index and text: whether it stays text for another parser, as a state does."""

    @property
    def script_count(self) -> int:
        """How many leading arguments may be written as scripts: 1 for c_k, and 2 for d_k^{(n)}."""


@dataclass(frozen=True)
class SymbolTable:
    """The functions and variable names that a statement may use, and the `example` that ends each syntax error.

    A function named "a_" is written only with a subscript, as a_i. One named "d" may also be written d(k).
    """

    functions: Mapping[str, FunctionSignature]
    names: Collection[str]
    example: str = "A statement looks like Sum(binomial(n, k), (k, 0, n)) == 2^n."
    definitions: Collection[str] = ()
    """The names that the user has defined, which lose any built-in notation."""


class NameParser(RangeParser):
    """The grammar with case-sensitive names, which are the variables and functions of `symbol_table`."""

    def __init__(self, source: str, symbol_table: SymbolTable) -> None:
        super().__init__(source, symbol_table.example)
        self.functions, self.declared_names = symbol_table.functions, symbol_table.names
        self.definitions = symbol_table.definitions
        self.is_latex = bool(re.search(r"[\\$]|\^\s*\{", source))
        self.names = set(symbol_table.names) | {
            token.text
            for token, following in pairwise(self.tokens)
            if (
                token.kind == "greek"
                or (token.kind == "letters" and (len(token.text) == 1 or token.text in GREEK_LETTERS))
            )
            and following.text not in ("(", "[")
        }
        """The declared names, and the symbols that occur somewhere without a bracket, so are not functions."""
        self.spellings = {name.replace("_", ""): name for name in symbol_table.names}
        """For each name without its underscores, how it was first written: x1 and x_1 are one name."""

    def apply_dagger(self, tree: Node) -> Node:
        if tree.kind == "name" and self.accept("_"):  # a†_0
            tree = self.apply_subscript(tree.name, self.parse_subscript())
        return super().apply_dagger(tree)

    def is_declared(self, name: str) -> bool:
        return name in self.functions or self.spellings.get(name.replace("_", ""), name) in self.declared_names

    def parse_name(self) -> Node:
        """Parse a variable or a call that starts with a name, including its digits and its subscript."""
        token = self.current
        if token.kind == "upright":
            is_call = token.text in self.functions and (len(token.text) > 1 or self.peek().text == "(")
            is_name = token.text in ("e", "i") or (len(token.text) > 1 and token.text in self.names)
            if not (is_call or is_name or token.text in RANGE_FUNCTIONS or token.text + "_" in self.functions):
                self.raise_unsupported(token)
        name, part_count = self.peek_identifier()
        if name in UNSUPPORTED_FUNCTIONS and not self.is_declared(name):
            self.raise_error(f"{name} is not a known function; it is not supported")
        if token.kind == "letters" and not part_count and self.is_letter_product(name):
            return Node("name", self.advance_character().text)
        for _ in range(1 + 2 * part_count):
            self.advance()
        if name in RANGE_FUNCTIONS and self.is_at("(", "["):
            return self.parse_range_call(name)
        if self.current.kind == "number" and self.is_adjacent() and token.kind == "letters":
            if self.is_name_suffix(name):
                return self.parse_numbered_name(name, self.consume_digits(), token, separator="")
        elif self.accept("_"):
            return self.parse_subscripted_name(name, token)
        has_one_argument = self.peek(2).text == ")" and self.peek(3).text != "!"
        if token.kind == "greek" and self.is_at("(") and (name == "gamma" or (name == "pi" and has_one_argument)):
            self.raise_error(rf"\{name}(...) could be a function or a product; write \{name} \cdot (...)", token)
        return self.resolve_name(name, token)

    def peek_identifier(self) -> tuple[str, int]:
        """Return the identifier at the cursor, such as second_moment, and its number of parts after the first."""
        name, count = self.current.text, 0
        while self.current.kind == "letters":
            before, underscore, part = (self.peek(2 * count + distance) for distance in range(3))
            if underscore.text != "_" or part.kind != "letters" or len(part.text) < 2 or part.start != before.end + 1:
                break
            name, count = f"{name}_{part.text}", count + 1
        return (name, count) if not self.is_latex or self.is_declared(name) else (self.current.text, 0)

    def is_letter_product(self, word: str) -> bool:
        """Return whether `word` is a product of one-letter names, as mn is."""
        following = self.peek()
        digits = self.peek(2) if following.text == "_" else following
        if (
            len(word) == 1
            or word in self.names
            or word in GREEK_LETTERS
            or word in RANGE_FUNCTIONS
            or word + "_" in self.functions
        ):
            return False
        if word in self.functions or (digits.kind == "number" and self.is_declared(word + digits.text)):
            return False
        return set(word[:-1]).issubset(self.names) and (
            word[-1] in self.names or (self.is_latex and following.text == "_")
        )

    def is_name_suffix(self, stem: str) -> bool:
        """Return whether the number at the cursor is part of a name, as in x1, and not a factor, as in k2^k."""
        digits = self.current.text.rstrip(".")
        if self.is_declared(stem + digits):
            return True
        is_base = self.peek().text in ("^", "**") and digits not in ("0", "1")
        exponent = self.peek(3 if self.peek(2).text in ("{", "(") else 2)
        has_symbolic_power = is_base and exponent.kind != "number"
        if self.is_latex and (has_symbolic_power or (is_base and stem + "_" not in self.functions)):
            return False
        is_mode_operator = stem + "_" in self.functions and (digits in ("0", "1") or self.peek().text == "†")
        if (has_symbolic_power and stem in self.names) or (self.is_latex and not is_mode_operator):
            self.raise_error(
                f"{stem}{digits} could be one name or a product; write {stem}_{digits} or {stem}*{digits}",
                self.previous,
            )
        return True

    def parse_subscripted_name(self, stem: str, token: Token) -> Node:
        if self.current.kind == "number":
            if self.is_latex and len(self.current.text.rstrip(".")) > 1:
                self.raise_error(f"LaTeX lowers only one character; write {stem}_{{{self.current.text}}}")
            return self.parse_numbered_name(stem, self.consume_digits(), token, separator="_")
        if self.is_at("{") and self.peek().kind == "number" and self.peek(2).text == "}":
            self.advance()
            digits = self.consume_digits()
            self.advance()
            return self.parse_numbered_name(stem, digits, token, separator="_")
        return self.apply_subscript(stem, self.parse_subscript())

    def parse_numbered_name(self, stem: str, digits: str, token: Token, *, separator: str) -> Node:
        """Parse `stem` followed by `digits`: one name such as x_1, or an indexed function such as a_0."""
        name = stem + separator + digits
        if name not in self.functions:
            name = self.spellings.setdefault(name.replace("_", ""), name)
        indexed, function = self.functions.get(stem + "_"), self.functions.get(stem)
        if separator:
            takes_index = indexed is not None or (function is not None and function.script_count > 0)
        else:  # a0 is a_0, but H2 is not H_2, which takes its argument as a script
            takes_index = indexed is not None and not indexed.script_count
        if takes_index and not self.is_declared(name):
            return self.apply_subscript(stem, Node("number", number=parse_decimal(digits)))
        return self.resolve_name(name, token)

    def resolve_name(self, name: str, token: Token) -> Node:
        """Parse a call if `name` is a function and arguments follow. Otherwise return the variable `name`."""
        if name in self.functions:
            if self.is_at("^") and self.is_at_label(1) and self.functions[name].script_count > 1:  # d^{(n)}_k
                self.advance()
                label = self.parse_group()
                self.expect("_")
                return make_call_node(name, self.parse_subscript(), label)
            if self.is_at_arguments():
                return self.parse_call(name)
        if name not in self.names and self.is_at("(", "["):
            self.raise_error(f"{name} is not a known function; define it with :=, or write a product with a *", token)
        return Node("name", name)

    def apply_subscript(self, name: str, index: Node) -> Node:
        """Return the call of the function `name` with the subscript `index`, parsing any further arguments."""
        if name + "_" in self.functions:
            return make_call_node(name + "_", index)
        function = self.functions.get(name)
        if function is None or not function.script_count:
            self.raise_error(f"{name} takes no subscript other than digits; define a function, as in {name}(k) := ...")
        if function.script_count > 1 and self.is_at("^"):
            if self.is_at_label(1):
                self.advance()
                return make_call_node(name, index, self.parse_group())
            if self.peek().text == "(" and self.peek(2).kind == "letters" and self.peek(3).text == ")":
                self.raise_error(f"this could be a label or a power; write {name}_k^{{(n)}} or {name}_k^n")
        if 1 in function.argument_counts:
            return make_call_node(name, index)
        if not self.is_at_arguments():
            self.raise_error(f"{name} needs its further arguments in brackets")
        return self.parse_call(name, index)

    def is_at_arguments(self) -> bool:
        """Return whether an argument list follows, with or without a power before it."""
        distance = 0
        if self.is_at("^", "**"):
            if self.peek().kind == "letters" and len(self.peek().text) > 1:
                return False
            distance = self.find_closing(1) + 1
        token = self.peek(distance) if distance else self.current
        return token.text in ("(", "[") or (token.text == "{" and self.peek(distance + 1).text == "(")

    def parse_call(self, name: str, *scripts: Node) -> Node:
        """Parse an optional power and the arguments of `name`. `scripts` are the subscript arguments."""
        function, power = self.functions[name], None
        if self.accept("^", "**"):
            self.reject_label()
            power = self.parse_atom() if self.current.kind == "number" and not self.is_latex else self.parse_group()
            if power.kind == "negative" and power.children[0].number == 1:
                self.raise_error(f"{name}^{{-1}} could be the inverse function or the reciprocal; write 1/{name}(...)")
        is_braced = self.accept("{")  # as in \Gamma{\left(x \right)}
        opening = self.accept("(", "[") or self.raise_unexpected(f"expected the arguments of {name}")
        arguments = (
            *scripts,
            *self.parse_arguments(OPENING_BRACKETS[opening], function.is_text_argument, len(scripts)),
        )
        if is_braced:
            self.expect("}")
        self.validate_argument_count(name, len(arguments), function.argument_counts)
        return make_call_node(name, *arguments) if power is None else Node("repeat", name, (power, *arguments))

    def parse_arguments(
        self, closing: str, is_text_argument: Callable[[int, str], bool] | None = None, first_index: int = 0
    ) -> list[Node]:
        """Parse arguments up to the bracket `closing`. `first_index` is the index of the first one in the call."""
        arguments: list[Node] = []
        while self.accept(",") if arguments else not self.is_at(closing):
            text, end = self.peek_text_argument() if is_text_argument else ("", 0)
            if is_text_argument and is_text_argument(first_index + len(arguments), text):
                arguments.append(Node("text", text))
                while self.current.start < end:
                    self.advance()
            else:
                arguments.append(self.parse_expression())
        self.expect(closing)
        return arguments

    @cached_property
    def normalized_source(self) -> tuple[str, list[int]]:
        return normalize_text(self.source)

    def peek_text_argument(self) -> tuple[str, int]:
        """Return the text up to the next comma or closing bracket outside brackets, kets and quotes, and its end."""
        text, offsets = self.normalized_source
        start, end, depth = bisect_left(offsets, self.current.start), len(text), 0
        for fragment in _TEXT_ARGUMENT_FRAGMENT.finditer(text, start):
            depth += (fragment[0] in OPENING_BRACKETS) - (fragment[0] in OPENING_BRACKETS.values())
            if depth < 0 or (depth == 0 and fragment[0] == ","):
                end = fragment.start()
                break
        return text[start:end].strip(), offsets[end]
