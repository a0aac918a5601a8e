"""Translation of maps without arguments, as in [L,R] = H and P_k X, and of norms and traces, into calls."""

from collections.abc import Collection, Sequence

from flint import fmpq

from reptheory.errors import InputError, quote_value
from reptheory.parsing.syntax_tree import (
    Node,
    join_trees,
    make_call_node,
    map_children,
    validate_expanded_size,
    walk_tree,
)
from reptheory.parsing.tree_formatting import format_tree

MAP_NAMES = frozenset("LRH")
_PROBLEM_OPERANDS = {"rho": "state", "rhohat": "state", "O": "observable", "Ohat": "observable"}
_BRACKET_SIGNS = {"commutator": -1, "anticommutator": 1}
_OPERAND_NAMES = ("X", "Y", *_PROBLEM_OPERANDS)


class MapTranslator:
    """Applies the maps of one chain of relations to their operands.

    Parameters
    ----------
    variable_names : collection of str
        The names that the user has declared or defined, which are never maps or parts of the problem.
    """

    def __init__(self, variable_names: Collection[str]) -> None:
        self.variable_names = variable_names
        self.map_names = frozenset[str]()

    def translate_sides(self, sides: Sequence[Node]) -> list[Node]:
        """Return `sides` with every map applied. A relation among maps becomes one among their values at X."""
        nodes = [node for side in sides for node in walk_tree(side)]
        letters = {node.name for node in nodes if node.kind == "name"}.difference(self.variable_names)
        is_about_maps = bool(letters & {"X", "Y"}) or any(
            node.name == "P_" or (node.name in _BRACKET_SIGNS and any(x.name in MAP_NAMES for x in walk_tree(node)))
            for node in nodes
        )
        if is_about_maps:
            self.map_names = MAP_NAMES & letters
        elif {"L", "R"} <= letters:
            raise InputError(
                "L and R could be variables, or the lowering and raising maps. Declare them with `assume='real L, R'`,"
                " or apply them, as in L(R(X))."
            )
        sides = [self._translate_tree(side) for side in sides]
        if len(sides) == 1 or not any(map(self._is_map, sides)):
            return sides
        if letters & {"X", "Y"}:
            raise InputError("A map is compared with an operator. A map needs brackets, as in L(R(X)).")
        return [self._apply_map(side, Node("name", "X")) for side in sides]

    def _is_map(self, tree: Node) -> bool:
        """Return whether `tree` has a map that is not applied."""
        return any(
            node.name in self.map_names if node.kind == "name" else node[:2] == ("call", "P_")
            for node in walk_tree(tree)
        )

    def _is_operand(self, tree: Node) -> bool:
        """Return whether `tree` is built from X, Y or the problem's operators, and is not a scalar function of them."""
        if tree.kind == "name":
            return tree.name in _OPERAND_NAMES and tree.name not in self.variable_names
        return tree.name not in ("Tr", "tr", "trace", "inner", "weight") and any(map(self._is_operand, tree.children))

    def _translate_tree(self, tree: Node) -> Node:
        if tree.kind == "power" and tree.children[0][:2] == ("call", "norm"):
            return self._translate_norm(self._translate_tree(tree.children[0].children[0]), tree.children[1])
        if tree[:2] == ("call", "norm") and "norm" not in self.variable_names:
            raise InputError(r"A norm is supported only at an even power. Square both sides, as in \|X\|^2.")
        tree = map_children(tree, self._translate_tree)
        match tree:
            case Node("power", _, (Node("call", "abs", (value,)), Node(number=2))) if {"X", "Y"} & {
                node.name for node in walk_tree(value)
            } - {*self.variable_names}:
                return validate_expanded_size(Node("multiply", "", (value, make_call_node("conj", value))))
        if tree.kind == "call" and tree.name in ("Tr", "tr", "trace") and tree.name not in self.variable_names:
            match tree.children[0]:
                case Node("multiply", _, (Node("call", "dagger", (left,)), right)) if self._is_operand(left):
                    return make_call_node("inner", left, right)
        if tree.kind != "multiply" or not self._is_map(tree):
            return tree
        factors = list(tree.children)
        first = next(index for index, factor in enumerate(factors) if self._is_map(factor))
        for index in range(first + 1, len(factors)):
            if self._is_operand(factors[index]):
                value = self._apply_map(join_trees("multiply", factors[first:index]), factors[index])
                return self._translate_tree(join_trees("multiply", [*factors[:first], value, *factors[index + 1 :]]))
        return tree

    def _translate_norm(self, operand: Node, exponent: Node) -> Node:
        """Return the Hilbert-Schmidt norm of `operand` to the power `exponent`, which must be even."""
        if exponent.number is None or (half := exponent.number / 2).q != 1:
            raise InputError(f"A norm has the power {quote_value(format_tree(exponent))}, but it must be even.")
        square = validate_expanded_size(make_call_node("inner", operand, operand))
        match operand:
            case Node("call", "P", (index, Node("name", name)) | (index, Node("name", "n"), Node("name", name))):
                if name in _PROBLEM_OPERANDS and name not in self.variable_names:
                    square = make_call_node("weight", index, Node("text", _PROBLEM_OPERANDS[name]))
        return square if half == 1 else Node("power", "", (square, Node("number", number=fmpq(half))))

    def _apply_map(self, tree: Node, operand: Node) -> Node:
        """Return the value of the map `tree` at `operand`. A scalar is that multiple of the identity map."""
        validate_expanded_size(operand)
        if not self._is_map(tree):
            return Node("multiply", "", (tree, operand))
        match tree:
            case Node("name", name):
                return make_call_node(name, operand)
            case Node("call", "P_", scripts):
                return make_call_node("P", *scripts, operand)
            case Node("power", _, (Node("name" | "call") as base, exponent)) if base.name in (*MAP_NAMES, "P_"):
                return Node("repeat", base.name.removesuffix("_"), (exponent, *base.children, operand))
            case Node("add" | "negative"):
                return map_children(tree, lambda child: self._apply_map(child, operand))
            case Node("multiply", _, factors):
                for factor in reversed(factors):
                    operand = self._apply_map(factor, operand)
                return operand
            case Node("range", "Sum", (term, index, *limits)) if index not in walk_tree(operand):
                return tree._replace(children=(self._apply_map(term, operand), index, *limits))
            case Node("call", name, (left, right)) if name in _BRACKET_SIGNS:
                forward, backward = (
                    self._apply_map(outer, self._apply_map(inner, operand))
                    for outer, inner in ((left, right), (right, left))
                )
                second = backward if _BRACKET_SIGNS[name] > 0 else Node("negative", "", (backward,))
                return validate_expanded_size(Node("add", "", (forward, second)))
        raise InputError(f"Cannot apply {quote_value(format_tree(tree))}. A map needs brackets, as in L(R(X)).")
