"""The last touches to a derivative: names for the factors of a decomposition, and its notes."""

from dataclasses import dataclass, replace

from derive.algebra.indices import plainly_indexed
from derive.algebra.simplifier import Simplifier
from derive.calculus.decompositions import decomposition
from derive.calculus.derivation import Step
from derive.calculus.kinks import ROUND_NORMS, STEPPED, has_kink
from derive.calculus.naming import Names
from derive.calculus.reverse import Reverse
from derive.core import build
from derive.core.context import Context, Definition, names_in
from derive.core.operators import apply
from derive.core.term import Term


@dataclass(frozen=True)
class Worked:
    """A derivative that has not been checked yet. `named` are the new names in it and in its steps."""

    result: Term
    reverse: Reverse
    named: tuple[Definition, ...] = ()
    steps: tuple[Step, ...] = ()

    @property
    def where(self) -> tuple[Definition, ...]:
        """Those that the result needs. The factors of a decomposition go together."""
        if not self.named:
            return ()
        needed = set(names_in(self.result))
        needed |= Context().extended(self.named).below(*needed)
        used = {own.stated for own in self.named if own.stated and own.name in needed}
        return tuple(own for own in self.named if own.name in needed or own.stated in used)

    @property
    def depths(self) -> tuple[Term, ...]:
        """The lengths of the recurrences."""
        return tuple(own.last for move in self.reverse.moves for own in move.recurrences)


def presented(found: list[Worked], names: Names, simplifier: Simplifier) -> list[Worked]:
    """A stop-gradient has done its work, and the factors of a decomposition get their usual letters."""
    terms = [term for own in found for term in (own.result, *(each.body for each in own.where))]
    nodes = list(dict.fromkeys(node for term in terms for node in term.walk()))
    free = frozenset().union(*(term.free for term in terms))
    decompositions = {own for node in nodes if (own := decomposition(node)) and own.matrix.free <= free}
    for each in sorted(decompositions, key=repr):
        letters = [build.sym(names.take(own), shape=f.shape) for own, f in zip(each.letters, each.factors, strict=True)]
        change = dict(zip(each.factors, letters, strict=True))
        product = simplifier.normal(each.product)
        stated = Step(each.matrix, build.substitute(product, change), each.title, defines=True)
        equation = build.rel(stated.left, "=", stated.right)
        definitions = tuple(Definition(name, factor, stated=equation) for factor, name in change.items())
        change[each.factors[1].args[0]] = apply("diag", letters[1])
        found = [_with_factors(own, change, definitions, None if place else stated) for place, own in enumerate(found)]
    if any(node.op == "sg" for node in nodes):
        found = [_released(own, simplifier) for own in found]
    return [_at_own_index(found[0])] if len(found) == 1 else found


def _at_own_index(worked: Worked) -> Worked:
    """A family of which the result needs only the variable's own member is stated at that index."""
    own = {index for variable in worked.reverse.dependence.variables for index in variable.args if index.op == "sym"}
    if not own or worked.depths:
        return worked
    restated = {}
    for definition in worked.where:
        members = [node for node in worked.result.walk() if node.op == "sym" and node.name == definition.name]
        change = {
            old: new
            for member in members
            for old, new in zip(definition.indices, member.args, strict=True)
            if new in own and old in definition.patterns
        }
        if len(members) == 1 and len(change) == 1 and own.isdisjoint(definition.body.free):
            target, body = (build.substitute(term, change) for term in (definition.target, definition.body))
            restated[definition] = Definition(
                target, plainly_indexed(body, (target,), frozenset()), frozenset(target.args)
            )
    steps = {Step(old.target, old.body, "", True): new for old, new in restated.items()}
    told = ((step, steps.get(replace(step, rule=""))) for step in worked.steps)
    return replace(
        worked,
        named=tuple(restated.get(definition, definition) for definition in worked.named),
        steps=tuple(replace(step, left=new.target, right=new.body) if new else step for step, new in told),
    )


def _with_factors(
    worked: Worked, change: dict[Term, Term], factors: tuple[Definition, ...], stated: Step | None
) -> Worked:
    steps = [replace(step, right=build.substitute(step.right, change)) for step in worked.steps]
    if stated:
        first = next((place for place, step in enumerate(steps) if step != worked.steps[place]), len(steps))
        while first and not steps[first].defines and steps[first - 1].left == steps[first].left:
            first -= 1
        steps.insert(first, stated)
    named = [replace(own, body=build.substitute(own.body, change)) for own in worked.named]
    first = next((place for place, own in enumerate(named) if own != worked.named[place]), len(named))
    named[first:first] = factors
    return replace(worked, result=build.substitute(worked.result, change), named=tuple(named), steps=tuple(steps))


def _released(worked: Worked, simplifier: Simplifier) -> Worked:
    def visit(term: Term) -> Term:
        if term.op == "sg":
            return visit(term.args[0])
        return term if term.op == "diff" else term.with_args(tuple(map(visit, term.args)))

    def plain(term: Term) -> Term:
        return term if visit(term) == term else simplifier.polish(simplifier.finish(visit(term)))

    bodies = {own.body: plain(own.body) for own in worked.where}
    named = tuple(replace(own, body=bodies.get(own.body, own.body)) for own in worked.named)
    steps = [replace(step, right=bodies.get(step.right, step.right)) if step.defines else step for step in worked.steps]
    result = plain(worked.result)
    return replace(worked, result=result, named=named, steps=(*steps[:-1], replace(steps[-1], right=result)))


def notes(worked: Worked, subject: Term, context: Context) -> tuple[str, ...]:
    recurrences = [own for move in worked.reverse.moves for own in move.recurrences]
    passed = [(move.site.node, move.rule) for move in worked.reverse.moves if move.rule]
    passed += (each for own in recurrences for each in own.passed)
    kinks = list(dict.fromkeys(rule for node, rule in passed if has_kink(node)))
    found = []
    if ROUND_NORMS.intersection(kinks):
        found.append("A norm has no derivative where its argument is zero. There, zero is a subgradient of it.")
    if kinks := [kink for kink in kinks if kink not in ROUND_NORMS]:
        found.append(f"At a kink ({', '.join(kinks)}) there is no derivative, and this gives a subgradient.")
    moving = (node for term in context.formulas(subject) for node in term.walk() if node.op in STEPPED)
    if any(worked.reverse.dependence.moved & context.reach(node) for node in moving):
        found.append("A step function has derivative zero, except at its jumps, where it has none.")
    if any(rule == "unknown function" and node.op not in ("log", "density") for node, rule in passed):
        found.append("The derivative of a function that has no formula is kept as a term.")
    return (*found, *(own.remark() for own in recurrences))
