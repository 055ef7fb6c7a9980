"""The few values that a name in the slot of a density runs over."""

from collections import defaultdict
from collections.abc import Iterator

from derive.core.context import conjuncts, names_in
from derive.core.term import ONE, Term
from derive.errors import UnsupportedError
from derive.numeric.arithmetic.values import UndefinedError, Value, entries, to_floats, whole
from derive.numeric.evaluation.compiler import HIDDEN, Compiler, name_of
from derive.numeric.evaluation.frames import Frame, Size

VALUES = HIDDEN + "values"
COUNT = 3
MANY_LABELS = 5  # in one table, past which each takes two values
NO_FORMULA = "the optimum of a function with no formula is sampled only among a few values"
MAX_RANGE = 12
TWO_VALUED = {"binary": (0, 1), "sign": (1, -1)}

Table = tuple[str, int, int]  # a family, with its numbers of indices and of parameters
Label = tuple[str, bool]  # and whether its values are scalars


def slots(density: Term) -> list[tuple[Label, Term]]:
    """Those that it is over, and then those that are given."""
    labels = (*density.data.over, *density.data.given)
    values = density.args[len(density.args) - len(labels) :]
    return [((label, value.is_scalar), value) for label, value in zip(labels, values, strict=True)]


def parameters(density: Term) -> tuple[Term, ...]:
    return density.arguments[: len(density.arguments) - len(slots(density))]


def table_of(density: Term) -> Table:
    return density.data.family, len(density.indices), len(parameters(density))


def slot_names(term: Term) -> list[Term]:
    """The free names with no index that stand in the slots of a term's densities."""
    values = (value for node in term.walk() if node.op == "density" for _, value in slots(node))
    return list(dict.fromkeys(own for own in values if own.op == "sym" and not own.args and own in term.free))


class Supports:
    """Labels and names that meet in a slot or under a binder form a class, with one support.

    Classes share the support of their shape, unless a range or a property gives them their own. `doubts` say why
    something that is true of real distributions may be false on so few values.
    """

    def __init__(self, program: Compiler) -> None:
        self._program = program
        self._leaders: dict[str, str] = {}
        self.tables: dict[Table, dict[Label, Term]] = defaultdict(dict)  # with a value for each label
        self.names: set[str] = set()  # that stand in a slot, or are summed over
        self.doubts: list[str] = []
        self._over: set[str] = set()
        self._numerals: dict[Term, None] = {}
        ranges: list[tuple[str, Term, Term]] = []
        nodes = program.nodes
        counters = {node.args[1]: node for node in nodes if node.op == "sum"}
        for node in nodes:
            if node.op == "density":
                for place, (label, value) in enumerate(slots(node)):
                    self._take(node, label, value, place < len(node.data.over), value in counters)
            elif node.op == "sum":
                inside = (own for own in node.args[0].walk() if own.op == "density")
                _, index, low, high = node.args
                low = ONE if low.op == "num" and low.data > 1 else low  # it leaves the first values out
                ranges += [(label[0], low, high) for own in inside for label, value in slots(own) if value == index]
            elif node.op in ("total", "masses"):
                self.names.add(node.args[1].name)
            elif node.op in ("average", "divergence", "pdf"):
                self.join(*_bound_together(node))
        self.optima = {node for node in nodes if node.op in ("argmin", "argmax") and self._take_optimum(node)}
        is_mixed = any(node.op in ("argmin", "argmax") and node not in self.optima for node in nodes)
        if self.optima and (is_mixed or program.order):
            self.doubts.append(NO_FORMULA)
        self._used_as_index = False
        for node in nodes:
            if node.op in ("entry", "row", "column"):
                pairs = zip(node.args[1:], node.args[0].shape[node.op == "column" :], strict=False)
                ranges += [
                    (index.name, ONE, size) for index, size in pairs if self._is_value(index) and index not in counters
                ]
            elif name_of(node) and any(self._is_value(index) and index not in counters for index in node.indices):
                self._used_as_index = True
        self._ranges: dict[str, tuple[Term, Term]] = {}
        for name, low, high in ranges:
            if self._ranges.setdefault(self._find(name), (low, high)) != (low, high):
                self.doubts.append("one variable of a distribution is summed over two ranges")
        facts = (part for fact in program.context.facts for part in conjuncts(fact))
        self._two_valued = {
            self._find(fact.args[0].name): TWO_VALUED[fact.name]
            for fact in facts
            if fact.op == "property" and fact.name in TWO_VALUED and fact.args[0].op == "sym" and fact.args[0].is_scalar
        }
        self._count = 2 if any(len(labels) > MANY_LABELS for labels in self.tables.values()) else COUNT
        self.doubts += self._limits()

    def _take(self, density: Term, label: Label, value: Term, is_over: bool, is_counter: bool) -> None:
        self.tables[table_of(density)].setdefault(label, value)
        if value.op == "num":
            self._numerals[value] = None
        elif value.op == "sym" and not is_counter:
            self.join(label[0], value.name)
            self.names.add(value.name)
        if is_over:
            self._over.update(names_in(value))

    def _take_optimum(self, term: Term) -> bool:
        """Whether a function with no formula, and no shape, depends on its variable."""
        program, context, variable = self._program, self._program.context, term.args[1]
        if len(term.args) > 2 or variable.op != "sym" or not term.args[0].is_scalar:
            return False
        shaped = {fact.args[0].name for fact in context.facts if fact.op == "property" and fact.args[0].op == "call"}
        moving = program.above(
            variable.name, *sorted(own.name for each in program.definitions for own in each.parameters)
        )
        unknown = [
            node
            for node in program.nodes
            if node.op in ("call", "entrywise", "density") and not program.rules(node.name)
        ]
        inside = program.below(term.args[0])
        places = {
            (node.name, place)
            for node in unknown
            for place, argument in enumerate(node.arguments)
            if node in inside and node.name not in shaped and not moving.isdisjoint(names_in(argument))
        }
        if not places or variable.name not in context.reach(term.args[0]):
            return False
        self.names.add(variable.name)
        for node in unknown:
            for argument in (own for place, own in enumerate(node.arguments) if (node.name, place) in places):
                if argument.op == "sym" and not program.rules(argument.name):
                    self.join(variable.name, argument.name)
                    self.names.add(argument.name)
                elif argument.op == "num":
                    self._numerals[argument] = None
                elif node not in inside and not any(own.op in ("argmin", "argmax") for own in program.below(argument)):
                    self.doubts.append(NO_FORMULA)
        return True

    def _is_value(self, index: Term) -> bool:
        return index.op == "sym" and (index.name in self.names or self._find(index.name) in map(self._find, self.names))

    def _find(self, name: str) -> str:
        while name in self._leaders:
            name = self._leaders[name]
        return name

    def join(self, *names: str) -> None:
        for name in names[1:]:
            if self._find(name) != self._find(names[0]):
                self._leaders[self._find(name)] = self._find(names[0])

    def is_tabled(self, name: str) -> bool:
        """Whether it runs over a support, and not over all the values of a named law."""
        leader = self._find(name)
        return (
            leader in self._ranges or leader in self._two_valued or any(self._find(own) == leader for own in self._over)
        )

    def _limits(self) -> Iterator[str]:
        program, context = self._program, self._program.context
        summed = {node.args[1].name for node in program.nodes if node.op in ("total", "masses", "average")}
        summed = {name for name in summed if self.is_tabled(name)}
        drawn = {
            node.args[1].name
            for node in program.nodes
            if node.op == "integral" or (node.op == "average" and node.args[2].op == "law")
        }
        for node in program.nodes:
            if node.op == "diff" and summed & {*names_in(node.args[1], top=True)}:
                yield "a derivative by a variable that is summed over needs a continuous density"
            elif (node.op == "pdf" and node.args[1].op == "law" and summed & context.reach(node.args[0])) or (
                node.op == "divergence" and node.args[0].op != node.args[1].op
            ):
                yield "a named density stands beside one with no formula"
            elif node.op == "density":
                for _, value in slots(node)[: len(node.data.over)]:
                    reached = context.reach(value)
                    if reached & context.random or reached & drawn:
                        yield "a density with no formula is not tied to the variable that stands in it"
                    elif reached & summed and (value.op != "sym" or value.name in context.definitions):
                        yield "a change of variables needs a continuous density"

    def of(self, name: str, size: Size, frame: Frame) -> list[Value]:
        leader, root = self._find(name), frame.run.root
        if not size and leader in self._two_valued:
            return list(self._two_valued[leader])
        if not size and leader in self._ranges:
            low, high = (whole(self._program.code(end)(root)) for end in self._ranges[leader])
            if high - low >= MAX_RANGE:
                raise UnsupportedError("a distribution with no formula can be summed only over a few values")
            if high < low:
                raise UndefinedError("a range of indices is empty", hint="size")
            return list(range(low, high + 1))
        if (VALUES, size) not in root.layer.values:
            root.layer.values[VALUES, size] = self._shared(size, root)
        values: list[Value] = root.layer.values[VALUES, size]
        return values

    def _shared(self, size: Size, frame: Frame) -> list[Value]:
        values = [] if size else [self._program.code(numeral)(frame) for numeral in self._numerals]
        count = max(self._count, len(values) + 1)
        if self._used_as_index and not size:
            return [*values, *(own for own in range(1, 2 * count) if own not in values)][:count]
        values += [
            frame.run.source.level((VALUES, size or ()), level, size, frame) for level in range(len(values), count)
        ]
        if len({tuple(entries(to_floats(value))) for value in values}) < count:
            raise UndefinedError("the values of a distribution are not distinct")
        return values


def _bound_together(node: Term) -> list[str]:
    own = [node.args[node.op == "average"]] if node.op != "divergence" else []
    laws = [law.args[1] for law in node.args if law.op == "masses"]
    return [name.name for name in (*laws, *own) if name.op == "sym"] if laws else []
