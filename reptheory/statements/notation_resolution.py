"""Resolution of the notation whose meaning depends on a whole chain of relations, or on the declarations so far."""

from collections.abc import Sequence

from reptheory.errors import InputError, quote_value
from reptheory.parsing.function_table import SCALAR_FUNCTIONS
from reptheory.parsing.haar_grammar import AVERAGE_FUNCTIONS
from reptheory.parsing.syntax_tree import Node, has_free_name, map_children, validate_expanded_size, walk_tree
from reptheory.parsing.tree_formatting import format_tree
from reptheory.statements.assumptions import Assumptions, get_bound_symbols
from reptheory.statements.context import StatementNamespace
from reptheory.statements.definitions import find_used_definitions
from reptheory.statements.haar_notation import translate_averages
from reptheory.statements.operators.map_notation import MapTranslator
from reptheory.statements.problem_functions import MOMENT_FUNCTION_NAMES
from reptheory.statements.trace_statements import translate_trace_integrals

_SIZE_DEPENDENT_VALUES = ("D", "X", "Y", "L", "R", "H", *MOMENT_FUNCTION_NAMES)


def resolve_notation(
    sides: Sequence[Node], namespace: StatementNamespace, assumptions: Assumptions, parameter_names: Sequence[str] = ()
) -> list[Node]:
    """Return `sides` with averages, norms, conjugates and unapplied maps written as the functions of `namespace`.

    Parameters
    ----------
    sides : sequence of Node
        The sides of one chain of relations.
    namespace, assumptions
        The definitions and declarations so far.
    parameter_names : sequence of str
        The parameters of the enclosing definition.
    """
    variable_names = {*assumptions.declared_names, *namespace.definitions, *parameter_names}
    variable_names |= {node.children[1].name for side in sides for node in walk_tree(side) if node.kind == "range"}
    _validate_subscripted_variables(sides, namespace, assumptions)
    sides = [_translate_evaluations(side, namespace) for side in sides]
    translated_sides = [
        translate_averages(side, lambda: _infer_matrix_size(sides, namespace, assumptions)) for side in sides
    ]
    translated_sides = translate_trace_integrals(translated_sides, variable_names)
    return MapTranslator(variable_names).translate_sides(
        [_translate_conjugates(side, namespace, variable_names) for side in translated_sides]
    )


def _validate_subscripted_variables(
    sides: Sequence[Node], namespace: StatementNamespace, assumptions: Assumptions
) -> None:
    """Reject a variable such as x_j if j is an index, or if j is a variable too and x_j is not declared."""
    nodes = [node for side in sides for node in walk_tree(side)]
    names = {node.name for node in nodes if node.kind == "name"}
    indices = {node.children[1].name for node in nodes if node.kind == "range"}
    for name in sorted(names - namespace.definitions.keys()):
        subscript = name.partition("_")[2]
        if subscript in indices or (subscript in names and name not in assumptions.declared_names):
            raise InputError(
                f"{name} would be one variable, but it may depend on {subscript}, which occurs here too. Define the"
                f" sequence, as in {name} := 2^{subscript}."
            )


def _translate_evaluations(tree: Node, namespace: StatementNamespace) -> Node:
    """Replace each evaluation bar by its formula, with the value in place of the variable."""
    tree = map_children(tree, lambda child: _translate_evaluations(child, namespace))
    if tree[:2] != ("call", "Subs") or "Subs" in namespace.definitions:
        return tree
    body, variable, value = tree.children

    def substitute(node: Node) -> Node:
        if _hides_variable(node, variable.name, namespace) or (
            node.kind == "range" and has_free_name(value, node.children[1].name)
        ):
            raise InputError(
                f"Cannot substitute for {variable.name} in {quote_value(format_tree(node))}. Give the value as a"
                f" condition, as in `for {variable.name} = {format_tree(value)}`."
            )
        return value if node == variable else map_children(node, substitute)

    return validate_expanded_size(substitute(body))


def _hides_variable(node: Node, name: str, namespace: StatementNamespace) -> bool:
    """Return whether `node` binds the variable `name`, or may depend on it other than through its children."""
    if node.kind == "range":
        return node.children[1].name == name
    if node.kind == "text":
        return has_free_name(node, name)
    if node.name in namespace.definitions:
        bodies = [definition.body for definition in find_used_definitions([node], namespace.definitions)]
        return name in ("m", "n", node.name) or any(has_free_name(body, name) for body in bodies)
    is_library_function = node.name not in SCALAR_FUNCTIONS or (node.name, len(node.children)) == ("c", 1)
    uses_sizes = node.name in _SIZE_DEPENDENT_VALUES or (node.kind in ("call", "repeat") and is_library_function)
    return uses_sizes and name in ("m", "n")


def _translate_conjugates(tree: Node, namespace: StatementNamespace, variable_names: set[str]) -> Node:
    """Write a star or a bar as conj. Reject it on an undeclared variable, which would be taken for real."""
    if tree[:2] == ("call", "overline"):
        for node in walk_tree(tree):
            if node.kind == "name" and node.name not in {*variable_names, *namespace.named_values}:
                raise InputError(
                    f"{node.name} has a star or a bar, which is read as the complex conjugate, but variables are real."
                    f" Define it, as in {node.name} := u + i v, or give the decorated symbol a name of its own."
                )
        if tree.children[0].kind == "name" and tree.children[0].name not in namespace.named_values:
            raise InputError(
                f"{tree.children[0].name} is real, so its star or bar cannot mean the conjugate. Give the decorated"
                " symbol a name of its own."
            )
        tree = tree._replace(name="conj")
    return map_children(tree, lambda child: _translate_conjugates(child, namespace, variable_names))


def _remove_averages(tree: Node) -> Node:
    return Node("text") if tree.name in AVERAGE_FUNCTIONS else map_children(tree, _remove_averages)


def _infer_matrix_size(
    sides: Sequence[Node], namespace: StatementNamespace, assumptions: Assumptions
) -> tuple[Node, ...]:
    """Return () if a U with no written group is m x m, or (d,) if `sides` have the variable d and no m."""
    trees = [*sides, *(definition.body for definition in find_used_definitions(sides, namespace.definitions))]
    nodes = [node for tree in trees for node in walk_tree(tree)]
    names = {node.name for node in nodes if node.kind == "name"}
    has_modes = "m" in names or ("D" in names and "D" not in {*assumptions.declared_names, *namespace.definitions})
    if has_modes or "m" in dict(assumptions.fixed_sizes):
        return ()
    if "d" in names:
        return (Node("name", "d"),)
    averages = [node for node in nodes if node.name in AVERAGE_FUNCTIONS]
    candidates = sorted(
        name
        for name in names - (namespace.named_values.keys() - {"D"} - namespace.definitions.keys())
        if any(has_free_name(_remove_averages(side), name) for side in sides)
        and not any(has_free_name(average, name) for average in averages)
    )
    if candidates and not any({"m"} < get_bound_symbols(bound) for bound in assumptions.bounds):
        raise InputError(
            f"U is m x m unless its group is written, but this statement has {candidates[0]} and no m. If that is the"
            rf" size, write \mathbb{{E}}_{{U({candidates[0]})}}, or `assume='m == {candidates[0]}'`."
        )
    return ()
