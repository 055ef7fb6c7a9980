"""Lowering of names: definitions, parameters, and what stays an unknown."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from derive.algebra.normal.forms import UNIT, Atom, Form, NoFormError, Number, single
from derive.algebra.normal.matrices import Matrices
from derive.algebra.normal.signs import NONNEGATIVE, NONPOSITIVE, NOUGHT, within
from derive.algebra.properties import Properties
from derive.core import build
from derive.core.context import Context, Definition, names_in
from derive.core.entries import entry_inside
from derive.core.term import ONE, Term

Derivative = Callable[[Term], Term | None]


@dataclass(frozen=True)
class Strategy:
    """How one attempt reads a term. Every strategy is sound; they differ in what they prove, and at what cost."""

    work: int = 30_000
    expand: bool = True  # write out sums and matrices of small known size
    unfolded: frozenset[str] | None = None  # the names whose definitions are put in; None for all
    window: tuple[Number, Number] = (1, 0)  # the offsets, as in h_{t-1}, at which a recurrence is put in
    derivative: Derivative | None = None  # without it, or where it gives None, a derivative is an unknown
    wants_signs: bool = False


@dataclass
class Frame:
    """The names that a call or an `at` has given other values, each with the frame that its value is read in."""

    values: dict[Term, tuple[Term, "Frame"]] = field(default_factory=dict)
    done: dict[tuple[Term, Form, Form], Form] = field(default_factory=dict)


class Frames:
    def __init__(self, context: Context, strategy: Strategy) -> None:
        self.context = context
        self.strategy = strategy
        self.ring = Matrices(strategy.work)
        self.frame = Frame()
        self.properties = Properties((), context)
        self.originals: dict[Hashable, Term] = {}  # a term for each name and unknown, to write forms with
        self.met_recurrence = False
        self._guards = 0
        self._depth = 2  # 0 and 1 number the row and the column of the whole claim
        self._stand_ins: dict[Term, Form] = {}

    def lower(self, term: Term, i: Form = UNIT, j: Form = UNIT) -> Form:
        """The normal form of entry (i, j)."""
        raise NotImplementedError

    @contextmanager
    def guarded(self, active: bool = True) -> Iterator[None]:
        """Within this, terms need not be defined for the claim to be, so nothing is learnt from them."""
        self._guards += active
        try:
            yield
        finally:
            self._guards -= active

    def require(self, form: Form, signs: int) -> None:
        if not self._guards:
            self.ring.learn(form, signs)

    def require_in_range(self, index: Form, size: Form) -> None:
        if not self._guards:
            self.ring.ranges.add((index, size))

    def size(self, dimension: Term) -> Form:
        size = self.lower(dimension)
        self.require(size - UNIT, NONNEGATIVE)
        return size

    @contextmanager
    def indices(self, *sizes: Form) -> Iterator[list[Atom]]:
        first = self._depth
        self._depth += len(sizes)
        try:
            yield [self.ring.index(number, size) for number, size in enumerate(sizes, first)]
        finally:
            self._depth = first

    @contextmanager
    def within(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = outer

    def stand_in(self, form: Form) -> Term:
        """A term whose normal form is that."""
        if form.value is not None:
            return build.num(form.value)
        name = build.sym(f"?{form.order}")
        self._stand_ins[name] = form
        return name

    def body_at(self, binder: Term, value: Form) -> Term:
        body, index = binder.args[:2]
        if self.context.definitions and index.name in self.context.below(*names_in(body)):
            raise NoFormError("a definition mentions the index")
        return build.substitute(body, {index: self.stand_in(value)})

    def has_property(self, term: Term, name: str) -> bool:
        return term.op == "sym" and not self.frame.values and self.properties.has(term, name)

    def meaning(self, term: Term) -> Term:
        """The body of a defined name, and any other term as it is."""
        is_name = term.op == "sym" and term not in self.frame.values and not term.args
        found = self._definition(term, ()) if is_name else None
        return self.meaning(found[1]) if found and found[1].shape == term.shape else term

    def array(self, term: Term) -> Form:
        """The whole of a term, as the argument of a function."""
        if term.is_scalar or term.is_tensor:
            return self.ring.reduce_fractions(self.lower(term))
        with self.indices(*map(self.size, term.shape)) as place:
            return self.ring.bind("array", self.ring.reduce_fractions(self.lower(term, *map(single, place))), place)

    def at_values(self, body: Term, values: dict[Term, Term], i: Form, j: Form) -> Form:
        changed = {old: (new, self.frame) for old, new in values.items() if old != new}
        if any(old.op != "sym" or old.shape != new.shape for old, new in values.items()):
            raise NoFormError("a value that is not of its name's shape")
        with self.within(Frame({**self.frame.values, **changed}) if changed else self.frame):
            return self.lower(body, i, j)

    def is_moved(self, term: Term) -> bool:
        """Whether its value may depend on a name that has another value in this frame."""
        if not self.frame.values:
            return False
        return not (self.context.reach(term) | self.context.drawn_from(term)).isdisjoint(
            n.name for n in self.frame.values
        )

    def is_random(self, term: Term) -> bool:
        return bool(self.context.random) and not self.context.random.isdisjoint(self.context.reach(term))

    def unknown(self, term: Term, i: Form, j: Form) -> Form:
        """A term of which nothing is known but that it equals itself."""
        if self.is_moved(term):
            raise NoFormError("an unknown at another point")
        if self.context.is_complex(term):
            raise NoFormError("every rule is for real numbers")
        parts = [part for node in term.walk() for part in (node, *node.rows.free, *node.cols.free)]
        inner = list(dict.fromkeys(part for part in parts if part in self._stand_ins))
        key = build.substitute(term, {old: build.sym(f"?{place}") for place, old in enumerate(inner)})
        random = self.is_random(term) or any(node.op == "mass" for node in parts)
        return single(self.ring.atom("function", key, i, j, *map(self._stand_ins.__getitem__, inner), random=random))

    def lower_sym(self, term: Term, i: Form, j: Form) -> Form:
        if term in self._stand_ins:
            return self._stand_ins[term]
        if term in self.frame.values:
            value, frame = self.frame.values[term]
            with self.within(frame):
                return self.lower(value, i, j)
        if any(term.name == name.name for name in self.frame.values):
            raise NoFormError("two members of a family may be the same one")
        if found := self._definition(term, term.args):
            return self._lower_body(term, found[1], i, j)
        self.require_real(term)
        self.originals.setdefault(term.name, term)
        indices = [self.lower(index) for index in term.args]
        random = self._is_random_name(term.name)
        if term.is_scalar:
            return self.ring.named("name", term.name, indices, random)
        is_square = term.is_matrix and term.rows == term.cols
        if is_square and self.properties.has(term, "diagonal"):
            return self.ring.times(
                self.ring.delta(i - j), self.ring.named("entry", term.name, [i, i, *indices], random)
            )
        kind = "symmetric" if is_square and self.properties.has(term, "symmetric") else "entry"
        return self.ring.named(kind, term.name, [i, j, *indices], random)

    def require_real(self, term: Term) -> None:
        if self.context.complex_names and self.context.is_complex(term):
            raise NoFormError("every rule is for real numbers")

    def lower_cell(self, array: Term, places: list[Form]) -> Form:
        """An entry of an array with three axes or more."""
        indices = [self.stand_in(place) for place in places]
        if array.op == "sym" and array in self.frame.values:
            value, frame = self.frame.values[array]
            with self.within(frame):
                return self.lower_cell(value, places)
        if array.op == "sym" and (found := self._definition(array, array.args)) and found[1].shape == array.shape:
            return self.lower_cell(found[1], places)
        if array.op == "stack":
            return self.lower(build.entry(self.body_at(array, places[0]), *indices[1:]))
        inner = entry_inside(array, indices)
        return self.unknown(build.entry(array, *indices), UNIT, UNIT) if inner is None else self.lower(inner)

    def _is_random_name(self, name: str) -> bool:
        random = self.context.random
        return bool(random) and (name in random or not random.isdisjoint(self.context.below(name)))

    def _lower_body(self, term: Term, body: Term, i: Form, j: Form) -> Form:
        if body.shape != term.shape:
            raise NoFormError("a definition that is not of its name's shape")
        return self.lower(body, i, j)

    def lower_call(self, term: Term, i: Form, j: Form) -> Form:
        name, order = term.data if term.op == "entrywise" else (term.name, 0)
        indices, arguments = term.indices, term.arguments
        if term.op == "entrywise":
            arguments = (self.stand_in(self.lower(arguments[0], i, j)),)
            i = j = UNIT
        if found := self._definition(term, indices):
            parameters, body = found
            if len(parameters) != len(arguments) or body.is_scalar != (term.op == "entrywise" or term.is_scalar):
                raise NoFormError("a call that does not fit its definition")
            for _ in range(order):
                body = build.diff(body, parameters[0])
            return self.at_values(body, dict(zip(parameters, arguments, strict=True)), i, j)
        self.require_real(term)
        self.originals.setdefault((name, order), term)
        args = [*map(self.lower, indices), *map(self.array, arguments)]
        return single(self.ring.atom("function", (name, order), i, j, *args, random=self._is_random_name(name)))

    def _definition(self, term: Term, indices: tuple[Term, ...]) -> tuple[list[Term], Term] | None:
        """The parameters and the body, if the name is to be replaced by its definition."""
        name = term.name
        if name not in self.context.definitions:
            return None
        below = self.context.below(name)
        moved = any(other.name in below for other in self.frame.values)
        forms = [self.lower(index) for index in indices]
        whole = [
            index if form.value is None else build.num(form.value) for index, form in zip(indices, forms, strict=True)
        ]
        found = self.context.lookup(term.with_args((*whole, *term.args[len(indices) :])))
        wanted = self.strategy.unfolded is None or name in self.strategy.unfolded
        if found and (moved or (wanted and not found[0].opaque)) and self._applies(found[0], forms, name in below):
            definition, patterns = found
            parameters = [build.substitute(parameter, patterns) for parameter in definition.parameters]
            return parameters, build.substitute(definition.body, patterns)
        if moved:
            raise NoFormError("a name that depends on what was moved")
        return None

    def _applies(self, definition: Definition, indices: list[Form], recursive: bool) -> bool:
        """Whether the definition surely is the one in force, and putting it in comes to an end."""
        if recursive and definition.patterns:
            self.met_recurrence = True
            low, high = self.strategy.window
            for own, index in zip(definition.indices, indices, strict=True):
                if own.free & definition.patterns and not (
                    index.value > 0
                    if index.value is not None
                    else low <= index.offset <= high and not any(atom.kind == "index" for atom in index.free)
                ):
                    return False
        rivals = self.context.definitions[definition.name]
        return all(self._is_apart(rival, indices, recursive) for rival in rivals[: rivals.index(definition)])

    def _is_apart(self, rival: Definition, indices: list[Form], recursive: bool) -> bool:
        return any(
            not own.free & rival.patterns
            and (
                (recursive and own.op == "num" and own.value == 0)
                or not self.ring.signs(index - self.lower(own)) & NOUGHT
            )
            for own, index in zip(rival.indices, indices, strict=True)
        )

    def lower_diff(self, term: Term, i: Form, j: Form) -> Form:
        result = self.strategy.derivative(term) if self.strategy.derivative else None
        if result is None or result == term or result.shape != term.shape:
            return self.unknown(term, i, j)
        # The formula may be undefined at points where the derivative is not.
        with self.guarded():
            return self.lower(result, i, j)

    def lower_expect(self, term: Term, i: Form, j: Form) -> Form:
        if len(term.args) > 1:
            return self.unknown(term, i, j)
        given = [part for old, (new, _) in self.frame.values.items() for part in (old, new)]
        inner = [self._stand_ins[part] for whole in (term, *given) for part in whole.free if part in self._stand_ins]
        if any(form.random for form in (i, j, *inner)) or (given and self.context.random):
            raise NoFormError("the mean would bind a random value")
        body = self.lower(term.args[0], i, j)
        return self.keeping_sign(body, self.ring.mean(body))

    def keeping_sign(self, body: Form, total: Form) -> Form:
        """A sum or a mean of what has one sign has it too, which no longer shows once it is multiplied out."""
        for signs in (NONNEGATIVE, NONPOSITIVE) if self.strategy.wants_signs else ():
            if within(self.ring.signs(body), signs):
                self.require(total, signs)
        return total


def place_in(term: Term, i: Form, j: Form) -> tuple[Form, Form]:
    return UNIT if term.rows == ONE else i, UNIT if term.cols == ONE else j
