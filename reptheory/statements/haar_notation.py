"""Translation of the averages of `parsing.haar_grammar` into `integrate` and the moments of the cost."""

from collections.abc import Callable

from flint import fmpq

from reptheory.errors import InputError, quote_value
from reptheory.parsing.haar_grammar import AVERAGE_FUNCTIONS, COST_GRADIENT_NAME, COST_NAME, depends_on_unitary
from reptheory.parsing.syntax_tree import Node, join_trees, make_call_node, map_children, walk_tree
from reptheory.parsing.tree_formatting import format_tree

_COST, _COST_GRADIENT = make_call_node(COST_NAME), make_call_node(COST_GRADIENT_NAME)
_WHOLE_MATRICES = (Node("name", "U"), Node("name", "Ubar"))
_TWO = Node("number", number=fmpq(2))
_MOMENT_NAMES = {
    ("expectation", _COST): "mean",
    ("expectation", Node("power", "", (_COST, _TWO))): "second_moment",
    ("Var", _COST): "variance",
    ("Var", _COST_GRADIENT): "gradient_variance",
}

type SizeResolver = Callable[[], tuple[Node, ...]]
"""Returns the size of a U whose group is not written, as the arguments of `integrate` after the integrand."""


def translate_averages(tree: Node, resolve_size: SizeResolver) -> Node:
    """Return `tree` with each average replaced by a function of statements. Reject an entry of U outside them."""
    if tree.kind == "call" and tree.name == "U" and len(tree.children) == 2:
        raise InputError(
            r"An entry of U is random, so it must be inside an average, as in \mathbb{E}[|U_{11}|^2]. If it is a"
            " variable, declare U or that entry with `assume`."
        )
    if tree.kind != "call" or tree.name not in AVERAGE_FUNCTIONS:
        return map_children(tree, lambda child: translate_averages(child, resolve_size))
    operand, *size = tree.children
    if any(node in (_COST, _COST_GRADIENT) for node in walk_tree(operand)):
        if (tree.name, operand) not in _MOMENT_NAMES or size not in ([], [Node("name", "m")]):
            raise InputError(
                r"The averages of the cost are E[f], E[f^2], Var[f] and Var[\partial f], over U(m), but this one has"
                f" {quote_value(format_tree(operand))}. Write it in terms of those."
            )
        return make_call_node(_MOMENT_NAMES[tree.name, operand])

    def integrate(integrand: Node) -> Node:
        return _build_integral(integrand, tuple(size) or resolve_size(), resolve_size)

    if tree.name == "expectation":
        return integrate(operand)
    conjugate = make_call_node("overline", operand)
    squared_mean = Node("multiply", "", (integrate(operand), integrate(conjugate)))
    second_moment = integrate(Node("power", "", (make_call_node("abs", operand), _TWO)))
    return Node("add", "", (second_moment, Node("negative", "", (squared_mean,))))


def _build_integral(tree: Node, size: tuple[Node, ...], resolve_size: SizeResolver) -> Node:
    """Return the mean of `tree`. Sums and constant factors stay outside `integrate`, where all notation works."""
    if not depends_on_unitary(tree):
        return translate_averages(tree, resolve_size)
    if any(node in _WHOLE_MATRICES for node in walk_tree(tree)):  # the factors may be matrices, which do not commute
        reject_starred_matrices(tree)
        return make_call_node("integrate", Node("text", format_tree(_convert_entries(tree))), *size)
    is_linear = (
        tree.kind in ("add", "negative")
        or (tree[:2] == ("range", "Sum") and not any(map(depends_on_unitary, tree.children[1:])))
        or (tree.kind == "multiply" and sum(map(depends_on_unitary, tree.children)) == 1)
    )
    if is_linear:
        return map_children(tree, lambda child: _build_integral(child, size, resolve_size))
    factors = tree.children if tree.kind == "multiply" else (tree,)
    integrand = join_trees("multiply", [factor for factor in factors if depends_on_unitary(factor)])
    constants = [translate_averages(factor, resolve_size) for factor in factors if not depends_on_unitary(factor)]
    integral = make_call_node("integrate", Node("text", format_tree(_convert_entries(integrand))), *size)
    return join_trees("multiply", [integral, *constants])


def reject_starred_matrices(tree: Node) -> None:
    """Reject a star or a bar on a matrix in `tree`: authors use a star for the adjoint and for the conjugate."""

    def has_matrix(node: Node) -> bool:
        if node.kind == "name":
            return node.name[0].isupper() or node.name.startswith(("rho", "sigma"))
        return node.name not in ("tr", "Tr", "trace", "det", "U") and any(map(has_matrix, node.children))

    for node in walk_tree(tree):
        if node[:2] == ("call", "overline") and has_matrix(node.children[0]):
            raise InputError(
                f"The star or bar on {quote_value(format_tree(node.children[0]))} could be the adjoint or the entrywise"
                r" conjugate. Write ^\dagger or conj(...)."
            )


def _convert_entries(tree: Node) -> Node:
    """Return `tree` in the notation of integrands, whose indices count from 0."""
    if tree.kind == "call" and tree.name in AVERAGE_FUNCTIONS:
        raise InputError("An average inside a power or a function of U is not supported. Expand the outer average.")
    if tree == Node("name", "Ubar"):
        return make_call_node("conj", Node("name", "U"))
    if tree.kind == "call" and tree.name == "U":
        indices = (
            str(index.number - 1) if index.number is not None else f"{format_tree(index)} - 1"
            for index in tree.children
        )
        return Node("text", f"U[{','.join(indices)}]")
    return map_children(tree._replace(name="conj") if tree.name == "overline" else tree, _convert_entries)
