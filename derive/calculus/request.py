"""From a cost in LaTeX to its derivative, its descent update and its value at a point."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from derive.calculus.derivation import Derivation
from derive.calculus.gradient import gradients
from derive.calculus.kinks import for_evaluation
from derive.calculus.updates import descent
from derive.core.build import describe, spell, substitute
from derive.core.context import names_in
from derive.core.term import ONE, Term
from derive.errors import DeriveError, ShapeError
from derive.meaning.scope import Posed, Scope, undelimited
from derive.notation.latex.printer import to_latex
from derive.numeric.evaluate import Evaluator, broken_facts
from derive.numeric.roles import counted_names, sizes_in
from derive.syntax.parser import parse_expression

MAX_LISTED_NAMES = 12


@dataclass(frozen=True, slots=True)
class Answer:
    """The values are numbers or nested lists, and are there only if a point was given."""

    derivation: Derivation
    value: Any = None
    gradient_value: Any = None
    remarks: tuple[str, ...] = ()  # the meaning that was taken, where two are common

    @property
    def cost(self) -> Term:
        return self.derivation.subject.args[0]

    @property
    def variable(self) -> Term:
        return self.derivation.subject.args[1]

    @property
    def update(self) -> Term | None:
        """What a step of gradient descent makes of the variable. Only a scalar is descended on."""
        return descent(self.derivation) if self.cost.is_scalar else None


def answer(cost: str, wrt: str, let: Sequence[str] = (), at: Mapping[str, Any] | None = None) -> Answer:
    """`at` maps names, as LaTeX, to numbers or nested lists."""
    return answers(cost, [wrt], let, at)[0]


def answers(
    cost: str, wrts: Sequence[str], let: Sequence[str] = (), at: Mapping[str, Any] | None = None
) -> list[Answer]:
    """One for each of `wrts`. They share their adjoints, and the first has the steps that they share."""
    scope = _scope_of(tuple(let)).copy()
    ranks = {name: _rank(value) for name, value in (at or {}).items()}
    readings = [scope.pose(_without_open_list(cost, scope), wrt=wrt, ranks=ranks) for wrt in wrts]
    variables = list(map(_variable, readings, wrts))
    # What has no formula is read as depending on the variable, so the readings may differ.
    alike: dict[tuple[Term, ...], list[int]] = {}
    for place, posed in enumerate(readings):
        alike.setdefault(tuple(posed.context.formulas(posed.terms[0])), []).append(place)
    found: dict[int, Answer] = {}
    taken: frozenset[str] = frozenset()
    for places in alike.values():
        posed = readings[places[0]]
        context = replace(posed.context, taken=posed.context.taken | taken)
        derivations = gradients(posed.terms[0], [variables[place] for place in places], context)
        point = None if at is None else _point(scope, posed, at, ranks)
        for place, derivation in zip(places, derivations, strict=True):
            value, slope = (None, None) if point is None else _values(derivation, point)
            found[place] = Answer(derivation, value, slope, tuple(readings[place].remarks))
            taken |= derivation.context.taken
    return [found[place] for place in range(len(wrts))]


@lru_cache(maxsize=8)  # a notebook declares its shapes once, and asks for many gradients
def _scope_of(statements: tuple[str, ...]) -> Scope:
    scope = Scope()
    for statement in statements:
        scope.let(statement)
    return scope


def _point(scope: Scope, posed: Posed, at: Mapping[str, Any], ranks: dict[str, int]) -> dict[Term, Any]:
    known = _names(posed)
    nodes = [node for term in posed.context.formulas(posed.terms[0]) for node in term.walk()]
    # Read alone, an undeclared name need not be what it is in the cost: `y_i` may be a member, or an entry of `y`.
    spelled = {_letters(node): node.args[0] for node in nodes if node.op == "entry" and _runs_over_all(node)}
    spelled |= {_letters(node): node for node in known.values()}
    given = {}
    for (latex, value), name in zip(at.items(), scope.pose(*at, ranks=ranks).terms if at else (), strict=True):
        if name.op != "sym" and not (name.op == "entry" and _runs_over_all(name)):
            raise DeriveError(f"the point gives a value to {latex}, which is not a name")
        if own := spelled.get(_letters(name)) or (name.args[0] if name.op == "entry" else None):
            given[own] = value
            continue
        own = known.get((name.name, None), name)
        indices = {old: new for old, new in zip(own.args, name.args, strict=True) if old.op == "sym"}
        given[substitute(own, indices).with_args(name.args)] = value
    if broken := broken_facts(posed.context, given):
        raise DeriveError(f"the point does not meet the assumption {to_latex(broken[0])}")
    return dict.fromkeys(_labels_of_sizes(nodes) - given.keys(), 1) | given


def _runs_over_all(cell: Term) -> bool:
    return cell.args[0].op == "sym" and all(
        index.op == "sym" and not index.args for index in cell.args[1:] if index != ONE
    )


def _letters(name: Term) -> str:
    return re.sub(r"[{}, ]", "", to_latex(name))


def _labels_of_sizes(nodes: list[Term]) -> set[Term]:
    """The k of a size `d_k`, if it is nothing else. Any value will do for it."""
    sizes = {size for node in nodes for size in node.shape if size.op == "sym"}
    labels = {index for size in sizes for index in size.args if index.op == "sym"}
    return labels - {arg for node in nodes if node not in sizes for arg in node.args}


def _values(derivation: Derivation, point: dict[Term, Any]) -> list[Any]:
    terms, context = for_evaluation([derivation])
    return list(map(_nested, terms, Evaluator(terms, context)(point)))


def _without_open_list(cost: str, scope: Scope) -> str:
    r"""`J(w_1, \dots, w_L)`, where J is defined, only lists what J depends on. It stands for J."""
    if "(" not in cost:
        return cost
    node = parse_expression(undelimited(cost), scope.words)
    if node.kind != "product" or len(node.children) != 2 or node.children[1].text != "()":
        return cost
    head, arguments = node.children
    name = cost[head.start : head.end]
    is_open = any(part.text == r"\dots" for listed in arguments.children for part in listed.children)
    return name if is_open and (head.text or name) in scope.names() else cost


def _names(posed: Posed) -> dict[tuple[str, tuple[Term, ...] | None], Term]:
    """The names that the cost rests on, by their indices; and under None, a member that stands for its family."""
    found: dict[tuple[str, tuple[Term, ...] | None], Term] = {}
    for term in posed.context.formulas(posed.terms[0]):
        for node in term.walk():
            if node.op == "sym" and (node.args or node in term.free):
                found[node.name, node.args] = node
                if all(index.op == "sym" for index in node.args):
                    found[node.name, None] = node
    return found


def _variable(posed: Posed, wrt: str) -> Term:
    """A name that the cost does not hold is far more likely a slip than a request for zero."""
    cost, variable = posed.terms[0], posed.variable or ONE
    if not (cost.is_scalar or variable.is_scalar or (cost.is_vector and variable.is_vector)):
        raise ShapeError(
            f"the cost is {describe(cost.shape)}, and its derivative by {wrt} is no matrix; "
            "make it a scalar, as with a norm or a trace, or differentiate by one entry"
        )
    name = next(names_in(variable), None)
    if variable.op == "sym" and variable.is_scalar:
        sizes = (size for term in posed.context.formulas(cost) for node in term.walk() for size in sizes_in(node))
        if any(variable.name in counted_names(size) for size in sizes):
            message = f"{wrt} is a size or a count, and there is no derivative by a whole number"
            raise DeriveError(message, (0, len(wrt)), wrt)
    if name in posed.context.reach(cost) | posed.context.drawn_from(cost):
        return variable
    listed = list(dict.fromkeys(map(spell, _names(posed).values())))[:MAX_LISTED_NAMES]
    hint = f"; its names are {', '.join(listed)}" if listed else ""
    raise DeriveError(f"the cost does not depend on {wrt}{hint}", (0, len(wrt)), wrt)


def _rank(value: Any) -> int:
    if not isinstance(value, list | tuple):
        return int(getattr(value, "ndim", 0))
    return 1 + (_rank(value[0]) if value else 0)


def _nested(term: Term, value: Any) -> Any:
    if term.is_scalar:
        return float(value)
    return value.ravel().tolist() if term.is_vector else value.tolist()
