"""Formulas made ready to be code: functions called, families made arrays, and sums made array operations."""

from collections import defaultdict
from dataclasses import replace

from derive.algebra.lifting import Lift, NoMatrixFormError
from derive.calculus.gradient import differentiate
from derive.calculus.preparation import Preparation
from derive.core import build
from derive.core.context import Context, Definition
from derive.core.term import ONE, Term
from derive.errors import UnsupportedError
from derive.numeric.program import Program, name_of
from derive.numeric.roles import family_counts


def as_arrays(terms: list[Term], context: Context) -> tuple[Program, dict[str, str]]:
    """The terms and their definitions, and the array that each family has become."""

    def derivative(inner: Context, body: Term, variable: Term) -> Term:
        return differentiate(build.diff(body, variable), inner)

    opened = Preparation(context, (), derivative).opened
    definitions = [own for own in Program(context, terms).definitions if not own.parameters or own.opaque]
    for definition in definitions:
        if definition.opaque:
            raise no_formula(definition.target)
    program = _program(list(map(opened, terms)), [replace(own, body=opened(own.body)) for own in definitions])
    arrays = _Arrays(program)
    result = _program(list(map(arrays.rewrite, program.terms)), list(map(arrays.define, program.definitions)))
    return result, {name: array.data for name, array in arrays.arrays.items()}


def no_formula(name: Term) -> UnsupportedError:
    shown = build.spell(name) if name.op == "sym" else (name_of(name) or "").replace("#", "i").removesuffix("{}")
    return UnsupportedError(f"no code can be written for {shown}, which has no formula; define it first")


def _program(terms: list[Term], definitions: list[Definition]) -> Program:
    by_name: dict[str, tuple[Definition, ...]] = defaultdict(tuple)
    for definition in definitions:
        by_name[definition.name] += (definition,)
    return Program(Context(dict(by_name)), terms)


class _Arrays:
    """A family of scalars or vectors that sums run over becomes an array, with one row for each member."""

    def __init__(self, program: Program) -> None:
        self.context = program.context
        self.counts = family_counts(program)
        members = defaultdict(list)
        for node in (*program.nodes, *(definition.target for definition in program.definitions)):
            if node.op == "sym" and node.args:
                members[node.data].append(node)
        from_one = all(node.args[2] != build.num(0) for node in program.nodes if node.op in ("sum", "prod"))
        self.arrays = {name: self._array(own[0]) for name, own in members.items() if from_one and self._fits(own)}
        self._done: dict[Term, Term] = {}

    def _fits(self, members: list[Term]) -> bool:
        first = members[0]
        definitions = self.context.definitions.get(first.data, ())
        if definitions and (len(definitions) > 1 or len(definitions[0].patterns) < len(first.args)):
            return False
        return (
            len(first.args) + 2 - first.shape.count(ONE) <= 2
            and all((first.data, place) in self.counts for place in range(len(first.args)))
            and all(member.shape == first.shape for member in members)
            and all(index.op == "sym" for member in members for index in member.args)
            and not any(size.args for size in first.shape)
            and first.data not in self.context.below(first.data)
        )

    def _array(self, member: Term) -> Term:
        width = (
            self.counts[member.data, 1] if len(member.args) == 2 else member.cols if member.rows == ONE else member.rows
        )
        return build.sym(member.data.replace("#", ""), shape=(self.counts[member.data, 0], width))

    def define(self, definition: Definition) -> Definition:
        body, array = self.rewrite(definition.body), self.arrays.get(definition.name)
        if array is None:
            return replace(definition, body=body)
        for index, count in reversed(list(zip(definition.indices, array.shape, strict=False))):
            body = _stacked(build.transpose(body) if body.is_vector else body, index, count)
        return Definition(array, body)

    def rewrite(self, term: Term) -> Term:
        if term not in self._done:
            self._done[term] = self._rewrite(term.with_args(tuple(map(self.rewrite, term.args))))
        return self._done[term]

    def _rewrite(self, term: Term) -> Term:
        if term.op == "sym" and term.data in self.arrays:
            array = self.arrays[term.data]
            if term.is_scalar:
                return build.entry(array, *term.args)
            return build.transpose(build.row(array, *term.args)) if term.is_vector else build.row(array, *term.args)
        if term.op == "entry" and term.args[0].op == "transpose" and (row := term.args[0].args[0]).op == "row":
            return build.entry(row.args[0], row.args[1], term.args[1])
        if term.op == "stack":
            return _stacked(term.args[0], term.args[1], term.args[3])
        if term.op == "sum" and term.args[2] == ONE and term.args[3].op != "const" and not self._hides(term):
            try:
                return Lift(term.args[1], term.args[3]).total(term.args[0])
            except NoMatrixFormError:
                return term
        return term

    def _hides(self, binder: Term) -> bool:
        """Whether its index stands in a definition, out of sight."""
        return binder.args[1].data in self.context.below(*(name.data for name in binder.args[0].free))


def _stacked(body: Term, index: Term, count: Term) -> Term:
    try:
        return Lift(index, count)(body)
    except NoMatrixFormError:
        return build.stack(body, index, count)
