"""A derivation as a function in NumPy or PyTorch."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter

from derive.calculus.derivation import Derivation
from derive.calculus.kinks import for_evaluation
from derive.core import build
from derive.core.term import BINDERS, MINUS_ONE, ONE, ZERO, Term
from derive.errors import DeriveError, UnsupportedError
from derive.numeric.evaluation.definitions import Rule, split_offset
from derive.numeric.program import Program
from derive.numeric.roles import family_counts
from derive.render.code.arrays import as_arrays
from derive.render.code.axes import Bound
from derive.render.code.forms import Forms
from derive.render.code.graph import BOTH, Function, Node, Statements, in_order
from derive.render.code.module import LIBRARIES, Input, module_source
from derive.render.code.names import Identifiers, plain_name
from derive.render.code.terms import Writer, rank


@dataclass(frozen=True)
class _Kind:
    function: str
    result: str
    summary: str


COST = _Kind("cost_and_gradient", "cost", "The cost and its gradient by {}.")
VALUE = _Kind("value_and_derivative", "value", "The value and its derivative by {}.")


def gradient_code(derived: Derivation | Sequence[Derivation], library: str) -> str:
    """The source of a module with one function, which gives what was differentiated, and then each derivative."""
    derivations = [derived] if isinstance(derived, Derivation) else derived
    if library not in LIBRARIES:
        raise DeriveError(f"code can be written for {' or '.join(LIBRARIES)}, not for {library}")
    if any(own.subject.op != "diff" for own in derivations):
        raise UnsupportedError("code is written for a derivative, and this is none")
    program, arrays = as_arrays(*for_evaluation(derivations))
    return _Module(program, library).source([own.subject.args[1] for own in derivations], arrays)


class _Module:
    def __init__(self, program: Program, library: str) -> None:
        self.program = program
        self.forms = Forms(library)
        self.identifiers = Identifiers()
        self.writer = Writer(self.forms, program.context, self._name, self._index)
        self.inputs: dict[Term | str, Input] = {}
        self.counts = family_counts(program)
        self.lows = self._lowest_indices()
        self.whole = self._whole_families()
        self._defined: dict[Term, Node] = {}
        self._functions: dict[str, Function] = {}
        self._indices: dict[Term, Node] = {}

    def _lowest_indices(self) -> dict[Term, int]:
        """Where each name that some loop or family runs over starts."""
        lows: dict[Term, list[int]] = defaultdict(list)
        for node in self.program.nodes:
            if node.op in BINDERS:
                lows[node.args[1]].append(int(node.args[2].value) if node.args[2].op == "num" else 1)
        for definition in self.program.definitions:
            starts = [own.indices for own in self.program.context.definitions[definition.name] if not own.patterns]
            after = max((int(own[0].value) for own in starts if len(own) == 1 and own[0].op == "num"), default=0)
            for name, shift in map(split_offset, definition.indices):
                if name in definition.patterns:
                    lows[name].append(min(after, 1) + 1 - shift)
        return {name: min(values) for name, values in lows.items()}

    def _whole_families(self) -> set[str]:
        """Those that a loop runs over. Of the others, each member that is used is a name by itself."""
        program = self.program
        whole = {own.name for own in program.definitions if any(rule.direction for rule in program.rules(own.name))}
        loops = [(node.args[0], {node.args[1]}) for node in program.nodes if node.op in BINDERS]
        looked_into: set[str] = set()
        while loops or whole - looked_into:
            for name in sorted(whole - looked_into):
                loops += [(own.body, set(own.patterns)) for own in program.context.definitions.get(name, ())]
            looked_into |= whole
            body, indices = loops.pop() if loops else (ONE, set())
            parts = (part for node in body.walk() for part in (node, *node.shape))
            whole |= {part.name for part in parts if part.op == "sym" and part.args and indices & part.free}
        return whole

    def _index(self, name: Term) -> Node:
        if name not in self._indices:
            if any(name in term.free for term in self.program.terms):
                self._input(name)  # a parameter has the first claim on the letter
            self._indices[name] = self.forms.index(self.identifiers.new(plain_name(name)))
        return self._indices[name]

    def _input(self, term: Term, first: int | None = None) -> Node:
        key = term if first is None else term.name
        if key not in self.inputs:
            identifier = self.identifiers.new(plain_name(key))
            is_size = any(term in node.shape for node in self.program.nodes) if term.is_scalar else False
            node = self.forms.node(identifier, op="size" if is_size else "input", plain=term.is_scalar)
            self.inputs[key] = Input(term, node, first)
        return self.inputs[key].node

    def _name(self, term: Term, bound: Bound) -> Node:
        context, writer = self.program.context, self.writer
        if term.name in self.whole:
            return self._member(term, bound)
        if bound and not context.below(term.name).isdisjoint(bound) and (body := context.unfold(term)):
            return writer.full(body, bound)
        if term not in self._defined:
            body = context.unfold(term)
            node = self._input(term) if body is None else writer.full(body, {})
            if body is not None and body.op == "num":
                node = replace(node, op="size")  # a copy, or every such numeral would take the name
            if body is not None and body.op != "sym":
                node.name = node.name or plain_name(term)
            self._defined[term] = node
        return self._defined[term]

    def _member(self, term: Term, bound: Bound) -> Node:
        if not self.program.rules(term.name):
            return self._given_member(term, bound)
        function = self._function(term)
        indices = [self.writer.full(index, bound) for index in term.args]
        places = ", ".join(f"{{{place}}}" for place in range(len(indices)))
        node = self.forms.node(f"{function.name}({places})", *indices, plain=term.is_scalar)
        node.function = function
        return node

    def _given_member(self, term: Term, bound: Bound) -> Node:
        members = [node for node in self.program.nodes if node.op == "sym" and node.name == term.name]
        starts = [
            shift + (int(base.value) if base.op == "num" else self.lows.get(base, 1 - shift))
            for member in members
            for base, shift in map(split_offset, member.args)
        ]
        first = min(1, *starts)
        positions = [self.writer.position(index, bound, first) for index in term.args]
        places = "".join(f"[{{{place + 1}}}]" for place in range(len(positions)))
        return self.forms.node("{0}" + places, self._input(term, first), *positions, plain=term.is_scalar)

    def _function(self, member: Term) -> Function:
        if member.name in self._functions:
            return self._functions[member.name]
        rules = self.program.rules(member.name)
        general = rules[-1].definition
        names = [split_offset(index)[0] for index in general.indices]
        if len(set(names) & general.patterns) < len(names):
            names = [build.sym(f"i{place or ''}") for place in range(len(names))]
        indices = [self._index(name) for name in names]
        function = Function(self.identifiers.new(plain_name(member.name)), [index.template for index in indices])
        self._functions[member.name] = function
        bound = {name.name: index for name, index in zip(names, indices, strict=True)}
        earlier = (node.args[0] for node in self.program.nodes if node.op == "sym" and node.name == member.name)
        has_start = (
            any(index == ZERO or split_offset(index)[1] < 0 for index in earlier) or split_offset(general.indices[0])[1]
        )
        if len(rules) == 1 == len(names) and rules[0].direction > 0 and has_start:
            start = build.substitute(
                general.target, {names[0]: build.neg(build.num(split_offset(general.indices[0])[1]))}
            )
            function.branches.append((self._equal([(names[0], ZERO)], bound), self._input(start)))
        for rule in rules:
            function.branches.append(self._branch(rule, names, bound))
        if function.branches[-1][0] is not None:
            function.branches.append((None, self._given_member(member.with_args(tuple(names)), bound)))
        function.warming = self._warming(member.name, rules[-1]) if len(names) == 1 else None
        return function

    def _branch(self, rule: Rule, names: list[Term], bound: Bound) -> tuple[Node | None, Node]:
        """The condition under which a definition applies to the member at `names`, and its value there."""
        values: dict[Term, Term] = {}
        equalities = []
        for own, name in zip(rule.definition.indices, names, strict=True):
            base, shift = split_offset(own)
            if base in rule.definition.patterns and base not in values:
                values[base] = build.add(name, build.num(-shift))
            else:
                equalities.append((name, build.substitute(own, values)))
        body = build.substitute(rule.definition.body, values)
        return self._equal(equalities, bound) if equalities else None, self.writer.full(body, bound)

    def _equal(self, pairs: list[tuple[Term, Term]], bound: Bound) -> Node:
        sides = [self.writer.full(side, bound) for pair in pairs for side in pair]
        template = " and ".join(f"{{{place}:{BOTH}}} == {{{place + 1}:{BOTH}}}" for place in range(0, len(sides), 2))
        return self.forms.node(template, *sides, op="range")

    def _warming(self, name: str, rule: Rule) -> Node | None:
        members = (*self.program.nodes, *(own.target for own in self.program.definitions))
        ends = [node.args[0] for node in members if node.op == "sym" and node.name == name]
        last = next((end for end in ends if end.op == "sym" and end not in self.lows), self.counts.get((name, 0)))
        if last is None or not rule.direction:
            return None
        if rule.direction > 0:
            return self.writer.members(ONE, last, {})
        downwards = [self.writer.full(end, {}) for end in (last, ZERO, MINUS_ONE)]
        return self.forms.node("range({0}, {1}, {2})", *downwards, op="range", detail="downwards")

    def _write_definitions(self) -> None:
        """From the bottom up, which keeps the recursion shallow."""
        bodies = {
            own.target: own.body for own in self.program.definitions if own.name not in self.whole and not own.patterns
        }
        needs = {name: sorted(body.free & bodies.keys(), key=repr) for name, body in bodies.items()}
        for name in TopologicalSorter(needs).static_order():
            if self.lows.keys().isdisjoint(bodies[name].free):
                self._name(name, {})

    def source(self, variables: list[Term], arrays: dict[str, str]) -> str:
        self._write_definitions()
        results = [self.writer.full(term, {}) for term in self.program.terms]
        kind = COST if self.program.terms[0].is_scalar else VALUE
        names = list(map(plain_name, variables))
        for node, name in zip(results, (kind.result, *(f"grad_{name}" for name in names)), strict=True):
            if node.args:
                node.name = node.name or name
        statements = Statements(results, self.identifiers)
        body = [*statements.lines, f"return {', '.join(map(statements.text, results))}"]
        used = set(in_order(results))
        wholes = [(own if own.op == "sym" else own.args[0]).name for own in variables]
        moved = {own: place for place, name in enumerate(wholes) for own in (name, arrays.get(name))}

        def place(own: Input) -> tuple[int, int]:
            return moved.get(own.term.name, len(wholes)), -rank(own.term) - own.axes

        inputs = sorted((own for own in self.inputs.values() if own.node in used), key=place)
        summary = kind.summary.format(", ".join(names))
        return module_source(self.forms, kind.function, summary, inputs, body, self.program)
