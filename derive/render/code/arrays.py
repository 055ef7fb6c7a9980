"""Formulas made ready to be code: functions called, families made arrays, and sums made array operations."""

from collections import defaultdict
from dataclasses import replace

from derive.algebra.lifting import Lift, NoMatrixFormError
from derive.algebra.state import is_basis
from derive.calculus.gradient import differentiate
from derive.calculus.preparation import Preparation
from derive.core import build
from derive.core.context import Context, Definition
from derive.core.laws import LAWS
from derive.core.operators import OPERATORS, apply
from derive.core.term import BINDERS, ONE, Term
from derive.errors import UnsupportedError
from derive.numeric.program import Program, name_of
from derive.numeric.roles import family_counts, indexed
from derive.render.code.cells import Stabiliser


def as_arrays(terms: list[Term], context: Context) -> tuple[Program, dict[str, str]]:
    """The terms and their definitions, and the array that each family has become."""

    def derivative(inner: Context, body: Term, variable: Term) -> Term:
        return differentiate(build.diff(body, variable), inner)

    preparation = Preparation(context, (), derivative)

    def opened(term: Term) -> Term:
        return _with_formulas(preparation.opened(term))

    definitions = [own for own in Program(context, terms).definitions if not own.parameters or own.opaque]
    for definition in definitions:
        if definition.opaque:
            raise no_formula(definition.target)
    program = _program(list(map(opened, terms)), [replace(own, body=opened(own.body)) for own in definitions])
    stable = Stabiliser(program.context)
    program = _program(
        list(map(stable, program.terms)),
        [replace(own, body=stable(own.body, bool(own.patterns))) for own in program.definitions],
    )
    arrays = _Arrays(program)
    result = _program(list(map(arrays.rewrite, program.terms)), list(map(arrays.define, program.definitions)))
    return result, {name: array.name for name, array in arrays.arrays.items()}


def _with_formulas(term: Term) -> Term:
    """Without what the libraries have no call for."""
    done: dict[Term, Term] = {}

    def visit(node: Term) -> Term:
        if node not in done:
            done[node] = new = node.with_args(tuple(map(visit, node.args)))
            if new.op == "pdf" and (law := new.args[1]).op == "law":
                done[node] = _density(new.args[0], law)
            elif new.op == "mode_product" and (formula := OPERATORS[new.op].formula):
                done[node] = formula(*new.args)
        return done[node]

    return visit(term)


def _density(x: Term, law: Term) -> Term:
    height = apply("exp", LAWS[law.name].log_density(x, *law.args))
    low, high = LAWS[law.name].support(*law.args)
    if law.name not in ("uniform", "exponential"):  # the others' formulas have no value outside their range
        return height
    return build.mul(height, build.indicator(build.logic("and", build.rel(low, r"\le", x), build.rel(x, r"\le", high))))


def _is_shifted(term: Term) -> bool:
    return any(index.op == "add" for node in term.walk() for index, _ in indexed(node))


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
                members[node.name].append(node)
        from_one = all(node.args[2] != build.num(0) for node in program.nodes if node.op in ("sum", "prod"))
        self.arrays = {name: self._array(own[0]) for name, own in members.items() if from_one and self._fits(own)}
        self._done: dict[tuple[Term, bool | None], Term] = {}

    def _fits(self, members: list[Term]) -> bool:
        first = members[0]
        definitions = self.context.definitions.get(first.name, ())
        if definitions and (len(definitions) > 1 or len(definitions[0].patterns) < len(first.args)):
            return False
        if definitions and any(_is_shifted(own) for own in self.context.formulas(first)):
            return False  # it may have fewer members than the axes in it have places
        return (
            (len(first.args) + len(build.real_axes(first)) <= 2 or not definitions)
            and all((first.name, place) in self.counts for place in range(len(first.args)))
            and all(member.shape == first.shape for member in members)
            and all(index.op == "sym" and not index.args for member in members for index in member.args)
            and not any(size.args for size in first.shape)
            and first.name not in self.context.below(first.name)
        )

    def _array(self, member: Term) -> Term:
        sizes = [*(self.counts[member.name, place] for place in range(len(member.args))), *build.real_axes(member)]
        return build.sym(member.name.replace("#", ""), shape=(*sizes, ONE)[: max(2, len(sizes))])

    def define(self, definition: Definition) -> Definition:
        array = self.arrays.get(definition.name)
        if array is None:
            return replace(definition, body=self.rewrite(definition.body))
        body = definition.body
        for index, count in reversed(list(zip(definition.indices, array.shape, strict=False))):
            body = build.stack(build.transpose(body) if body.is_vector else body, index, count)
        return Definition(array, self.rewrite(body))

    def rewrite(self, term: Term, lifts: bool | None = None) -> Term:
        """Sums within sums become matrix products all together, or else stay for `axes`."""
        if (term, lifts) not in self._done:
            if lifts is None and term.op in BINDERS:
                lifted = self.rewrite(term, True)
                result = self.rewrite(term, False) if not lifted.ops.isdisjoint(BINDERS) else lifted
            else:
                result = self._with_arrays(term.with_args(tuple(self.rewrite(arg, lifts) for arg in term.args)))
                result = self._lifted(result) if lifts else result
            self._done[term, lifts] = result
        return self._done[term, lifts]

    def _with_arrays(self, term: Term) -> Term:
        if term.op == "sym" and term.name in self.arrays:
            array = self.arrays[term.name]
            if term.is_scalar:
                return build.entry(array, *term.args)
            if array.is_tensor:
                axes = build.fresh_axes(tuple(build.real_axes(term)), term)
                whole = build.tabulate(build.entry(array, *term.args, *(index for index, _ in axes)), *axes)
                return whole if whole.shape == term.shape else build.transpose(whole)
            return build.transpose(build.row(array, *term.args)) if term.is_vector else build.row(array, *term.args)
        if term.op == "entry" and term.args[0].op == "transpose" and (row := term.args[0].args[0]).op == "row":
            return build.entry(row.args[0], row.args[1], term.args[1])
        if is_basis(term) and term.args[1].op != "num":
            ((index, count),) = build.fresh_axes((term.rows,), term)
            return build.stack(build.delta(index, term.args[1]), index, count)
        return term

    def _lifted(self, term: Term) -> Term:
        if term.op not in ("sum", "stack") or term.args[2] != ONE or term.args[3].op == "const" or self._hides(term):
            return term
        lift = Lift(term.args[1], term.args[3])
        try:
            return lift.total(term.args[0]) if term.op == "sum" else lift(term.args[0])
        except NoMatrixFormError:
            return term

    def _hides(self, binder: Term) -> bool:
        """Whether its index stands in a definition, out of sight."""
        return binder.args[1].name in self.context.below(*(name.name for name in binder.args[0].free))
