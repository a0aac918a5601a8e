"""Print a syntax tree with every operator and every grouping explicit."""

from reptheory.parsing.syntax_tree import Node

_ADDITIVE, _MULTIPLICATIVE, _POWER, _ATOM = range(4)


def format_tree(tree: Node) -> str:
    """Return `tree` as unambiguous plain text.

    Examples
    --------
    >>> from reptheory.parsing.name_grammar import SymbolTable
    >>> from reptheory.parsing.statement_grammar import parse_relation_chains
    >>> [chain] = parse_relation_chains("Sum(2k (n-k)^2, (k, 0, n)) - 1/(2n)", SymbolTable({}, {"n", "k"}))
    >>> format_tree(chain.sides[0])
    'Sum(2*k*(n - k)^2, (k, 0, n)) - 1/(2*n)'
    """
    return _format_node(tree)[0]


def _format_operand(tree: Node, min_precedence: int) -> str:
    text, precedence = _format_node(tree)
    return text if precedence >= min_precedence else f"({text})"


def _format_node(tree: Node) -> tuple[str, int]:
    """Return the text of a tree and the precedence of its outermost operator."""
    children = tree.children
    match tree.kind:
        case "number":
            text = str(tree.number)
            return text, _ADDITIVE if "-" in text else _MULTIPLICATIVE if "/" in text else _ATOM
        case "add":
            terms = [_format_term(child) for child in children[1:]]
            return " ".join([format_tree(children[0]), *terms]), _ADDITIVE
        case "negative":
            return f"-{_format_operand(children[0], _MULTIPLICATIVE)}", _ADDITIVE
        case "multiply":
            return _format_operand(children[0], _MULTIPLICATIVE) + "".join(
                map(_format_factor, children[1:])
            ), _MULTIPLICATIVE
        case "inverse":
            return f"1{_format_factor(tree)}", _MULTIPLICATIVE
        case "power":
            return "^".join(_format_operand(child, _ATOM) for child in children), _POWER
        case "range":
            return f"{tree.name}({format_tree(children[0])}, ({_format_arguments(children[1:])}))", _ATOM
        case "repeat":
            return f"{tree.name}^({format_tree(children[0])})({_format_arguments(children[1:])})", _POWER
        case "call" if tree.name.endswith("_"):
            return f"{tree.name}{{{_format_arguments(children)}}}", _ATOM
        case "call" if children:
            return f"{tree.name}({_format_arguments(children)})", _ATOM
    return tree.name or tree.kind, _ATOM


def _format_term(tree: Node) -> str:
    if tree.kind == "negative":
        return f"- {_format_operand(tree.children[0], _MULTIPLICATIVE)}"
    return f"+ {_format_operand(tree, _MULTIPLICATIVE)}"


def _format_factor(tree: Node) -> str:
    if tree.kind == "inverse":
        return f"/{_format_operand(tree.children[0], _POWER)}"
    return f"*{_format_operand(tree, _POWER)}"


def _format_arguments(trees: tuple[Node, ...]) -> str:
    return ", ".join(map(format_tree, trees))
