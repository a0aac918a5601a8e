"""The grammar of arithmetic that all input shares: sums, products, powers, brackets and LaTeX's commands.

`ArithmeticParser` is a recursive-descent parser of the tokens of `tokenizer.py`. `range_grammar.py` adds sums and
products over an index. On top of that, `expression_grammar.py` reads the names and kets of a problem, and
`statement_grammar.py` those of a statement. Notation with two plausible interpretations is an error, and text is never
executed.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Literal, NamedTuple, NoReturn

from flint import fmpq

from reptheory.errors import quote_value
from reptheory.parsing.notation_tables import MEDIUM_SPACE, UNSUPPORTED_NOTATION_HINTS, WIDE_SPACE
from reptheory.parsing.syntax_tree import Node, NodeKind, has_free_name, join_trees, make_call_node, make_quotient
from reptheory.parsing.tokenizer import OPENING_BRACKETS, Token, TokenStream, parse_decimal

type ChainSeparator = Literal["none", "and", "comma", "space", "keyword"]
RELATIONS = ("==", "<=", ">=", "!=", "=", "<", ">", "~", "->")
_ROUNDING_BRACKETS = {"⌊": ("floor", "⌋"), "⌈": ("ceiling", "⌉")}
BIG_OPERATORS = {r"\sum": "Sum", r"\prod": "Product"}
_PREFIX_OPERATORS = {*OPENING_BRACKETS, *_ROUNDING_BRACKETS, *BIG_OPERATORS, r"\frac", r"\binom", r"\sqrt", "√"}
_POSTFIX_OPERATORS = ("^", "**", "!", "†")
_CLOSING_BRACKETS = (*OPENING_BRACKETS.values(), "⌋", "⌉")
_SUPPORTED_OPERATORS = {
    *RELATIONS,
    *_PREFIX_OPERATORS,
    *_POSTFIX_OPERATORS,
    *_CLOSING_BRACKETS,
    *"+-*/_,;.",
    ":=",
    r"\choose",
    r"\over",
}


class RelationChain(NamedTuple):
    """Expressions with a relation between neighbours.

    `spans` has the source range of each side. `separator` is what precedes the chain: `and`, a comma or semicolon,
    a wide space or column separator (in LaTeX, also a comma), or a keyword such as `for`.
    """

    sides: list[Node]
    relations: list[str]
    spans: list[tuple[int, int]]
    separator: ChainSeparator = "none"


def _is_signed_number(tree: Node) -> bool:
    return tree.kind == "number" or (tree.kind == "negative" and _is_signed_number(tree.children[0]))


def _get_quotient_kinds(tree: Node) -> tuple[NodeKind, NodeKind] | None:
    """Return the kinds of the numerator and the denominator, if `tree` is a quotient."""
    if tree.kind == "multiply" and len(tree.children) == 2 and tree.children[1].kind == "inverse":
        return tree.children[0].kind, tree.children[1].children[0].kind
    return None


class ArithmeticParser(TokenStream, ABC):
    """The parser of one text, with a method for each rule of the grammar. Subclasses define what names mean."""

    is_latex = False
    """Whether TeX's rules apply, by which a script is one character and braces are invisible."""
    names: Collection[str] = ()
    """The names that are known to be variables."""
    operand_kinds: Collection[str] = ("number", "letters", "greek", "upright")
    """The kinds of token that start a factor of an implicit product."""
    notation_hints = UNSUPPORTED_NOTATION_HINTS
    has_relation = False
    """Whether a relation precedes the cursor in the current chain."""
    open_indices: tuple[str, ...] = ()
    """The indices of the unbracketed sums and products in the innermost expression, as far as it is parsed."""

    @abstractmethod
    def parse_name(self) -> Node:
        """Parse a variable or a call that starts with a name, including its digits and its subscript."""

    @abstractmethod
    def parse_big_operator(self, *, is_divisor: bool = False) -> list[Node]:
        r"""Parse \sum or \prod with its term. Return it, followed by any factors that are outside its extent."""

    def make_name_node(self, name: str) -> Node:
        """Return the node of the variable `name`."""
        return Node("name", name)

    def ends_divisor(self, factor: Node) -> bool:
        """Return whether c = `factor` cannot belong to the divisor in a/b c."""
        return False

    def apply_dagger(self, tree: Node) -> Node:
        """Return the adjoint of `tree`. The dagger is already consumed."""
        return make_call_node("dagger", tree)

    # Errors

    def raise_unexpected(self, reason: str) -> NoReturn:
        """Name the current token if it is unsupported notation. Otherwise report `reason`."""
        token = self.current
        if token.kind == "delimiter" or (token.kind == "operator" and token.text not in _SUPPORTED_OPERATORS):
            self.raise_unsupported(token)
        self.raise_error(reason)

    def raise_unsupported(self, token: Token) -> NoReturn:
        text = self.source[token.start : token.end]
        command = text.partition("{")[0].strip() if token.kind == "upright" else text
        category = "environment" if text.startswith((r"\begin", r"\end")) else "command"
        description = (
            f"the LaTeX {category} {text[:60]}" if text.startswith("\\") else f"the symbol {quote_value(text)}"
        )
        hint = f"; {self.notation_hints[command]}" if command in self.notation_hints else ""
        self.raise_error(f"{description} is not supported{hint}", token)

    # Chains

    def parse_chain(self, separator: ChainSeparator = "none") -> RelationChain:
        chain = RelationChain([], [], [], separator)
        outer_has_relation = self.has_relation
        while True:
            self.has_relation = bool(chain.relations)
            start = self.current.start
            chain.sides.append(self.parse_expression())
            chain.spans.append(self.extend_span(start, self.previous.end))
            if not (relation := self.accept(*RELATIONS)):
                self.has_relation = outer_has_relation
                return chain
            chain.relations.append("==" if relation == "=" else relation)

    def extend_span(self, start: int, end: int) -> tuple[int, int]:
        r"""Include the \left or other size command that belongs to a bracket at `start`."""
        size = re.search(r"\\(?:left|[Bb]igg?l?)\s*$", self.source[max(start - 12, 0) : start])
        return start - (len(size[0]) if size else 0), end

    # Expressions

    def parse_expression(self) -> Node:
        outer_indices = self.open_indices
        self.open_indices = ()
        terms = [self.parse_term()]
        while self.is_at("+", "-"):
            sign, indices = self.current, list[str](self.open_indices)
            if sign.space_width >= WIDE_SPACE and not sign.starts_row and self.has_relation:
                self.validate_continuation()
            self.advance()
            term = self.parse_term()
            for index in sorted(indices):
                if has_free_name(term, index):
                    self.raise_error(
                        f"the sum or product over {index} ends at this {sign.text}, but {index} occurs after it; put"
                        " the whole term in brackets, or rename the index",
                        sign,
                    )
            terms.append(term if sign.text == "+" else Node("negative", "", (term,)))
        self.open_indices = outer_indices
        return join_trees("add", terms)

    def parse_term(self) -> Node:
        """Parse one term of a sum."""
        return join_trees("multiply", self.parse_factors())

    def validate_continuation(self) -> None:
        """Reject a sign after a wide space if a relation follows in the same row."""
        distance = 1
        while (token := self.peek(distance)).kind != "end" and not token.starts_row:
            if token.text in RELATIONS:
                self.raise_error("a sign after a wide space could continue the formula or start another; add a comma")
            distance = self.find_closing(distance) + 1

    def parse_factors(self, *, is_divisor: bool = False) -> list[Node]:
        """Parse a product. `is_divisor` marks the term of a sum or product that directly follows a slash."""
        factors, operator = list[Node](), "*"
        while True:
            start = self.current
            follows_number = not operator and _is_signed_number(factors[-1]) and self.is_at(r"\frac", "{")
            if start.text in BIG_OPERATORS:
                first, *others = self.parse_big_operator(is_divisor=operator == "/")
            else:
                first, others = self.parse_factor(), []
            if follows_number and _get_quotient_kinds(first) == ("number", "number"):
                self.raise_error(r"a number before a fraction could be a mixed number; write + or \cdot", start)
            if not operator and factors[-1].kind == "inverse" and not self.ends_divisor(first):
                self.raise_error("a/b c could mean (a/b)*c or a/(b*c); add brackets or a *", start)
            factors += Node("inverse", "", (first,)) if operator == "/" else first, *others
            if is_divisor and self.is_at("*", "/", *BIG_OPERATORS):
                self.raise_error("the extent of a sum or product after / is ambiguous; add brackets")
            if not (operator := self.accept("*", "/")):
                if not self.is_at_factor():
                    return factors
                self.validate_juxtaposition()

    def is_at_factor(self) -> bool:
        is_operand = self.current.kind in self.operand_kinds or self.current.text in _PREFIX_OPERATORS
        return is_operand and self.current.space_width < WIDE_SPACE

    def validate_juxtaposition(self) -> None:
        """Raise InputError if the implicit product with the factor at the cursor is ambiguous."""
        token = self.current
        if token.kind == "number" and self.previous.kind == "number":
            self.raise_error("two numbers stand side by side; put a * between them, or braces around one number")
        if token.space_width >= MEDIUM_SPACE and self.has_relation:
            following = self.peek(2 if token.kind == "number" and self.peek().kind == "letters" else 1)
            if following.text in RELATIONS and not following.starts_row:
                self.raise_error(r"this space could be a product or start a condition; write \cdot or \quad")

    def parse_factor(self) -> Node:
        """Parse an atom with its leading signs and its postfix operators."""
        outer_depth = self.depth  # `track_depth` would double the cost of this rule
        self.increment_depth()
        if self.current.text in ("+", "-"):
            tree = self.parse_factor() if self.advance().text == "+" else Node("negative", "", (self.parse_factor(),))
        else:
            tree = self.parse_atom()
            while self.current.text in _POSTFIX_OPERATORS:
                tree = self.parse_postfix(tree)
                self.increment_depth()
            if self.current.text == "!=" and self.source[self.current.start] == "!" and self.is_adjacent():
                self.raise_error("a!=b could be a factorial or 'not equal'; write a! == b, or a != b")
        self.depth = outer_depth
        return tree

    def parse_postfix(self, tree: Node) -> Node:
        """Apply the factorial, dagger or power at the cursor to `tree`."""
        operator = self.advance().text
        if operator != "!":
            return self.apply_dagger(tree) if operator == "†" else Node("power", "", (tree, self.parse_exponent()))
        if self.is_at("!") and (self.is_adjacent() or self.is_latex):
            self.advance()
            if self.is_at("!"):
                self.raise_error("multifactorials beyond !! are not supported; for a factorial of x!!, write (x!!)!")
            return make_call_node("factorial2", tree)
        return make_call_node("factorial", tree)

    def is_at_label(self, distance: int = 0) -> bool:
        """Return whether the group at `distance` is one pair of parentheses in braces, as in ^{(n)}."""
        if (self.peek(distance).text, self.peek(distance + 1).text) != ("{", "("):
            return False
        return self.peek(self.find_closing(distance + 1) + 1).text == "}"

    def reject_label(self) -> None:
        if self.is_at_label():
            self.raise_error(
                "a superscript in parentheses can be a label, a derivative or a rising factorial, and is read only in"
                " d_k^{(n)}; for a power, remove the parentheses"
            )

    def parse_exponent(self) -> Node:
        """Parse the operand of ^ or **. In LaTeX, it is one character or one group."""
        self.reject_label()
        is_tex_script = self.is_latex and self.previous.text == "^" and not self.is_at("(")
        if not is_tex_script and not self.is_at("{"):
            return self.parse_factor()
        is_braced = self.is_at("{")
        if self.current.kind == "letters" and len(self.current.text) > 1 and self.current.text in self.names:
            self.raise_error(f"LaTeX raises only one character; write ^{{{self.current.text}}}")
        exponent = self.parse_group()
        if self.is_at("^", "**") or (self.is_at("!") and not is_braced):
            self.raise_error(f"{self.current.text} could apply to the exponent or to the power; add brackets")
        return exponent

    def parse_atom(self) -> Node:
        token = self.current
        if token.kind == "number":
            if self.is_latex and "e" in token.text.lower():
                self.raise_error(rf"in LaTeX, {token.text} could contain Euler's number; write \cdot 10^{{...}}")
            return Node("number", "", (), parse_decimal(self.advance().text))
        if token.kind in self.operand_kinds:
            return self.parse_name()
        if self.is_at("{"):
            return self.parse_braces()
        if self.is_at("(", "["):
            tree = self.parse_brackets()
            is_simple = tree.kind in ("name", "number") or (_get_quotient_kinds(tree) or ("", ""))[1] == "number"
            if token.text == "[" and self.is_latex and is_simple:
                self.raise_error(r"[x] could mean the integer part; write \lfloor x \rfloor or (x)", token)
            return (
                make_call_node("rf", tree, self.parse_subscript()) if token.text == "(" and self.accept("_") else tree
            )
        if opening := self.accept(*_ROUNDING_BRACKETS):
            name, closing = _ROUNDING_BRACKETS[opening]
            tree = self.parse_expression()
            self.expect(closing)
            return make_call_node(name, tree)
        if self.is_at(*BIG_OPERATORS):
            return join_trees("multiply", self.parse_big_operator())
        return self.parse_command()

    def parse_brackets(self) -> Node:
        closing = OPENING_BRACKETS[self.advance().text]
        tree = self.parse_expression()
        if self.accept(r"\choose"):
            tree = make_call_node("binomial", tree, self.parse_expression())
        elif self.accept(r"\over"):
            tree = make_quotient(tree, self.parse_expression())
        self.expect(closing)
        return tree

    def parse_braces(self) -> Node:
        """Parse braces that are no command's argument. LaTeX does not print them, so they must not change the value."""
        opening, before = self.current, self.previous
        is_bracketed = self.peek().text in ("(", "[") and self.peek(self.find_closing(1) + 1).text == "}"
        tree = self.parse_brackets()
        if self.is_latex and not is_bracketed:
            starts_term = before.kind == "end" or before.text in (
                *RELATIONS,
                *OPENING_BRACKETS,
                *_ROUNDING_BRACKETS,
                "+",
                ",",
            )
            is_whole_term = starts_term and not self.is_at_factor() and not self.is_at("*", "/")
            has_postfix = self.is_at(*_POSTFIX_OPERATORS) and tree.kind in ("add", "multiply", "negative")
            if has_postfix or (tree.kind == "add" and not is_whole_term):
                self.raise_error("LaTeX does not print braces, so they do not group; use parentheses", opening)
        return tree

    def parse_group(self) -> Node:
        """Parse what LaTeX takes as one argument: a group in braces, one character or one command."""
        token = self.current
        if token.kind in ("letters", "greek"):
            return self.make_name_node((self.advance_character() if token.kind == "letters" else self.advance()).text)
        if token.kind == "number" and token.text[0].isdigit():
            if re.fullmatch(r"[0-9]\.", token.text):  # a full stop ends the sentence
                return self.parse_atom()
            if "e" in token.text.lower():
                self.raise_error(f"put braces around the argument in {token.text}")
            return Node("number", number=fmpq(int(self.advance_character().text)))
        if token.kind == "number" or self.is_at("+", "-"):
            self.raise_error("LaTeX takes only one character as an argument; put braces around the argument")
        with self.track_depth():
            return self.parse_brackets() if self.is_at("{", "(") else self.parse_atom()

    def is_at_derivative(self) -> bool:
        """Return whether the two groups at the cursor look like {df}{dx}."""
        start = self.find_closing(0) + 1
        opening, first, second = (self.peek(start + distance) for distance in range(3))
        is_differential = re.fullmatch("d[A-Za-z]", first.text) or (
            first.text == "d" and second.kind in ("letters", "greek")
        )
        return self.peek().text.startswith("d") and opening.text == "{" and bool(is_differential)

    def parse_command(self) -> Node:
        """Parse a LaTeX fraction, binomial or square root."""
        if self.accept(r"\frac"):
            if self.is_at_derivative():
                self.raise_error("derivatives are not supported; if d is a variable, write its products with a *")
            tree = make_quotient(self.parse_group(), self.parse_group())
            if self.is_at("^", "!"):
                self.raise_error(rf"{self.current.text} after \frac is ambiguous; put the fraction in parentheses")
            return tree
        if self.accept(r"\binom"):
            return make_call_node("binomial", self.parse_group(), self.parse_group())
        if not (root := self.accept(r"\sqrt", "√")):
            self.raise_unexpected("expected a number, a name or '('")
        if self.is_at("["):
            self.raise_error(r"\sqrt with an index is not supported; write a power such as x^{1/3}")
        is_bracketed = self.is_at("(", "{")
        radicand = self.parse_atom() if root == "√" and self.current.kind == "number" else self.parse_group()
        if root == "√" and not is_bracketed and self.is_adjacent():
            self.validate_root_extent(radicand)
        return make_call_node("sqrt", radicand)

    def validate_root_extent(self, radicand: Node) -> None:
        """Raise InputError if the text that directly follows the unbracketed `radicand` of √ could belong to it."""
        if self.is_at_factor() or self.is_at("!"):
            self.raise_error("the extent of √ is ambiguous; put the radicand in parentheses")

    # Parts of names and calls

    def parse_subscript(self) -> Node:
        word = self.peek()
        is_word = self.is_at("{") and word.kind == "letters" and len(word.text) > 1 and self.peek(2).text == "}"
        if is_word and word.text not in self.names:
            self.raise_error(f"the subscript {word.text} could be a label, two indices or a product; add a *")
        return self.parse_group()

    def parse_list(self, closing: str) -> list[Node]:
        """Parse comma-separated expressions, and the bracket `closing` after them."""
        items = [self.parse_expression()]
        while self.accept(","):
            items.append(self.parse_expression())
        self.expect(closing)
        return items

    def validate_argument_count(self, name: str, count: int, argument_counts: Collection[int]) -> None:
        if count not in argument_counts:
            expected = " or ".join(map(str, sorted(argument_counts)[:3]))
            self.raise_error(f"{name} has {count} arguments here, and takes {expected}")

    def consume_digits(self) -> str:
        token = self.advance()
        if not (digits := token.text.rstrip(".")).isdigit():
            self.raise_error(f"{token.text} cannot be part of a name; write a product with a *", token)
        return digits
