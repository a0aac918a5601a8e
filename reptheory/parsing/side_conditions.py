"""Classification of the relation chains of one derivation entry into statements and their side conditions."""

from typing import NamedTuple

from reptheory.errors import InputError, quote_value
from reptheory.parsing.arithmetic_grammar import RelationChain
from reptheory.parsing.syntax_tree import Node, walk_tree


class ConditionalChain(NamedTuple):
    """A chain to check, and the side conditions under which it is stated."""

    chain: RelationChain
    conditions: list[RelationChain]


def attach_conditions(chains: list[RelationChain], source: str) -> list[ConditionalChain]:
    r"""Pair each statement with its side conditions.

    A chain is a condition if a keyword introduces it, or if it is a linear bound on a variable after a wide space. A
    run of conditions applies to all statements since the previous run. A chain that could be either is an error.

    Parameters
    ----------
    chains
        The result of `parse_relation_chains`.
    source
        The text that was parsed.

    Returns
    -------
    list of ConditionalChain
        The statements, in their order.

    Examples
    --------
    >>> from reptheory.parsing.name_grammar import SymbolTable
    >>> from reptheory.parsing.statement_grammar import parse_relation_chains
    >>> source = r"n^2 \ge 2n \qquad n \ge 2"
    >>> [statement] = attach_conditions(parse_relation_chains(source, SymbolTable({}, {"n"})), source)
    >>> len(statement.conditions)
    1
    """
    statements, conditions = list[ConditionalChain](), list[RelationChain]()
    for chain in chains:
        text = source[chain.spans[0][0] : chain.spans[-1][1]]
        if statements and _is_condition(chain, text, statements[-1].chain, follows_condition=bool(conditions)):
            if not chain.relations or "\n" in text or "\\\\" in text:
                raise InputError(
                    f"The condition {quote_value(' '.join(text.split()))} must be a comparison on one line, such as n"
                    " >= 1. Put it after the last step of the chain."
                )
            conditions.append(chain)
        else:
            conditions = [] if conditions else conditions  # statements share one list until a condition ends the run
            statements.append(ConditionalChain(chain, conditions))
    return statements


def _is_condition(chain: RelationChain, text: str, statement: RelationChain, *, follows_condition: bool) -> bool:
    """Return whether `chain`, with the source `text`, is a side condition of `statement`. Raise if ambiguous."""
    if chain.separator == "keyword" or (chain.relations == ["->"] and chain.sides[0].kind == "name"):
        return True
    if not chain.relations or (chain.separator == "and" and not follows_condition):
        return False
    is_spaced = chain.separator == "space" or follows_condition
    if not is_spaced:
        is_ambiguous = _is_variable_bound(chain) and not _is_variable_bound(statement)
    elif _is_variable_bound(chain) and not _is_variable_bound(statement):
        return True
    else:
        is_ambiguous = _could_be_constraint(chain) or _is_variable_bound(statement)
    if is_ambiguous:
        raise InputError(
            f"{quote_value(text)} could be a separate statement, or one of two formulas of which the other is a"
            " condition."
            r" Put `for` or \text{for} before a condition, after its statement, and `and` between two statements."
        )
    return False


def _has_variable(tree: Node) -> bool:
    return any(node.kind == "name" for node in walk_tree(tree))


def _is_linear(tree: Node) -> bool:
    if tree.kind in ("add", "negative", "multiply"):
        has_product = tree.kind == "multiply" and sum(map(_has_variable, tree.children)) > 1
        return not has_product and all(map(_is_linear, tree.children))
    return tree.kind in ("name", "number") or (tree.kind == "inverse" and tree.children[0].kind == "number")


def _is_variable_bound(chain: RelationChain) -> bool:
    """Return whether `chain` compares a variable with linear expressions in other variables, as 0 <= 2k <= n does."""
    if chain.sides[0][:2] == ("call", "abs") and chain.relations in (["<"], ["<="]):  # as in |z| < 1
        chain = chain._replace(sides=[*chain.sides[0].children, chain.sides[1]])
    names = [node.name for side in chain.sides for node in walk_tree(side) if node.kind == "name"]
    return all(map(_is_linear, chain.sides)) and any(
        side.kind == "name" and names.count(side.name) == 1 for side in chain.sides
    )


def _could_be_constraint(chain: RelationChain) -> bool:
    """Return whether `chain` has the form of a constraint on variables, as p + q = 1 and n >= m^2 do."""
    if any(side.kind == "name" and side.name.islower() for side in chain.sides):
        return True
    kinds = {node.kind for side in chain.sides for node in walk_tree(side)}
    if "name" not in kinds or kinds & {"call", "repeat", "range"}:
        return False
    is_identity = set(chain.relations) == {"=="} and all(map(_has_variable, chain.sides))
    return not is_identity or all(map(_is_linear, chain.sides))
