"""Python expressions as a graph in which equal ones are one node, and the statements that compute each once."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from derive.render.code.names import Identifiers

COMPARISON, EITHER, BOTH, SUM, PRODUCT, SIGN, POWER, ATOM = range(8)
MAX_INLINE = 72  # characters of an expression inside another
INDENT = "    "


@dataclass(eq=False)
class Node:
    """`template` holds `{0}` for each argument, or `{0:4}` if it needs brackets below that precedence.

    `op` and `detail` say what it computes, for rules that look for a stabler form. `loose` are the loop indices that it
    depends on. A `plain` node may be a Python number, which PyTorch's functions refuse.
    """

    template: str
    args: tuple["Node", ...]
    op: str
    precedence: int
    loose: frozenset[str]
    plain: bool
    detail: object = None
    name: str = ""
    function: "Function | None" = None  # that it calls


@dataclass(eq=False)
class Function:
    """A family whose members are worked out on demand. `warming` is a range over which to work them out in order."""

    name: str
    parameters: list[str]
    branches: list[tuple[Node | None, Node]] = field(default_factory=list)
    warming: Node | None = None


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[tuple[str, tuple[Node, ...]], Node] = {}

    def node(
        self,
        template: str,
        *args: Node,
        op: str = "",
        precedence: int = ATOM,
        detail: object = None,
        plain: bool | None = None,
        binds: str = "",
    ) -> Node:
        key = (template, args)
        if key not in self._nodes:
            loose = frozenset().union(*(arg.loose for arg in args)) - {binds}
            is_plain = all(arg.plain for arg in args) if plain is None else plain
            self._nodes[key] = Node(template, args, op, precedence, loose, is_plain, detail)
        return self._nodes[key]

    def index(self, identifier: str) -> Node:
        node = self.node(identifier, op="index")
        node.loose = frozenset({identifier})
        return node


def _below(node: Node) -> Sequence[Node]:
    if node.function is None:
        return node.args
    parts = [part for branch in node.function.branches for part in branch] + [node.function.warming]
    return (*node.args, *(part for part in parts if part is not None))


def in_order(roots: Sequence[Node]) -> Iterator[Node]:
    """Each node after its arguments, without recursion, since a network may be a thousand layers deep."""
    seen: set[Node] = set()
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            yield node
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            pending.extend((part, False) for part in reversed(_below(node)))


class Statements:
    """A node gets a line if it has a name, or is used twice, or is long, unless it changes within a loop."""

    def __init__(self, roots: Sequence[Node], identifiers: Identifiers) -> None:
        self.texts: dict[Node, tuple[str, int]] = {}
        self.lines: list[str] = []
        self._identifiers = identifiers
        nodes = list(in_order(roots))
        self._uses = Counter(arg for node in nodes for arg in node.args) + Counter(roots)
        functions = list(dict.fromkeys(node.function for node in nodes if node.function))
        late = self._calling(nodes)
        inside = set(in_order([part for node in nodes if node.function for part in _below(node)[len(node.args) :]]))
        for node in nodes:
            if node not in late:
                self._write(node, may_name=True)
        # Python looks names up when a function runs, so the functions can all come before what calls them.
        definitions = len(self.lines)
        for node in nodes:
            if node in late:
                self._write(node, may_name=node not in inside)
        self.lines[definitions:definitions] = self._define(functions)

    @staticmethod
    def _calling(nodes: list[Node]) -> set[Node]:
        found = {node for node in nodes if node.function}
        for _ in range(2):  # within a recurrence, a node may come before one of its arguments
            for node in nodes:
                if not found.isdisjoint(node.args):
                    found.add(node)
        return found

    def text(self, node: Node, least: int = COMPARISON) -> str:
        if node not in self.texts:
            self._write(node, may_name=False)
        text, precedence = self.texts[node]
        return text if precedence >= least else f"({text})"

    def _write(self, node: Node, may_name: bool) -> None:
        if node in self.texts:
            return
        text = re.sub(
            r"\{(\d+)(?::(\d))?\}", lambda at: self.text(node.args[int(at[1])], int(at[2] or 0)), node.template
        )
        is_cheap = node.op in ("transpose", "column") or (node.plain and len(text) < 12) or node.op == "range"
        is_wanted = node.name or (not is_cheap and (self._uses[node] > 1 or len(text) > MAX_INLINE))
        if may_name and is_wanted and not node.loose and (node.args or node.name):
            name = self._identifiers.new(node.name) if node.name else self._identifiers.temporary()
            self.lines.append(f"{name} = {text}")
            self.texts[node] = (name, ATOM)
        else:
            self.texts[node] = (text, node.precedence)

    def _define(self, functions: list[Function]) -> list[str]:
        lines = []
        for function in functions:
            lines += ["", "@cache", f"def {function.name}({', '.join(function.parameters)}):"]
            for condition, value in function.branches:
                if condition is not None:
                    lines.append(f"{INDENT}if {self.text(condition)}:")
                lines.append(f"{INDENT * (1 + (condition is not None))}return {self.text(value)}")
        warmed = [(function, function.warming) for function in functions if function.warming]
        if warmed:
            lines += ["", "# In order, so that no call goes deep."]
        for function, members in sorted(warmed, key=lambda pair: bool(pair[1].detail)):
            index = function.parameters[0]
            lines += [f"for {index} in {self.text(members)}:", f"{INDENT}{function.name}({index})"]
        return [*lines, ""] if lines else lines
