"""The grammar of statements: chains of relations, and the separators and conditions between them."""

from reptheory.parsing.arithmetic_grammar import RELATIONS, ChainSeparator, RelationChain
from reptheory.parsing.composition_grammar import CompositionParser
from reptheory.parsing.name_grammar import SymbolTable
from reptheory.parsing.notation_tables import WIDE_SPACE


def parse_relation_chains(text: str, symbol_table: SymbolTable) -> list[RelationChain]:
    r"""Parse `text` into chains such as a == b <= c, with the names in `symbol_table`. One expression is a chain too.

    Examples
    --------
    >>> [chain] = parse_relation_chains(r"\frac{mn}{2} \le m^2", SymbolTable({}, {"m", "n"}))
    >>> chain.relations, [side.kind for side in chain.sides]
    (['<='], ['multiply', 'power'])
    """
    return _StatementParser(text, symbol_table).parse_chains()


class _StatementParser(CompositionParser):
    """The parser of one statement."""

    nesting_hint = "name some parts in a file's definitions"

    def parse_chains(self) -> list[RelationChain]:
        chains = [self.parse_chain()]
        while True:
            separator = self.parse_separator()
            if self.is_at(".") and self.peek().kind == "end":
                self.advance()
            if self.current.kind == "end" and separator != "keyword":
                return chains
            if separator == "none":
                self.expect_end()
            if self.is_at_bracketed_condition():
                self.advance()
                self.parse_separator()
                chains.append(self.parse_chain("keyword"))
                while self.parse_separator() != "none" and not self.is_at(")"):
                    chains.append(self.parse_chain("keyword"))
                self.expect(")")
            else:
                chains.append(self.parse_chain(separator))

    def parse_separator(self) -> ChainSeparator:
        """Consume the commas, semicolons and keywords at the cursor, and classify the separator that they form."""
        texts, is_spaced = set[str](), self.current.space_width >= WIDE_SPACE
        while self.is_at(",", ";") or self.current.kind == "keyword":
            texts.add(self.advance().text)
            is_spaced |= self.current.space_width >= WIDE_SPACE
        if texts - {",", ";", "and"}:
            return "keyword"
        if "and" in texts:
            return "and"
        if is_spaced or (texts and self.is_latex):
            return "space"
        return "comma" if texts else "none"

    def is_at_bracketed_condition(self) -> bool:
        return self.is_at("(") and any(self.peek(index).text in RELATIONS for index in range(self.find_closing(0)))
