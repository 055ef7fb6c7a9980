"""Rules for `argmin` and `argmax`."""

from derive.core import build
from derive.core.context import conjuncts
from derive.core.operators import apply
from derive.core.term import Term
from derive.errors import UnsupportedError
from derive.numeric.analysis.optima import Problem, Rows, least
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import FloatsOnlyError, UnsettledError, Value, VaryingError, as_column, joined
from derive.numeric.evaluation.compiler import Compiler
from derive.numeric.evaluation.frames import Code, Frame, Function
from derive.numeric.evaluation.lanes import scanned
from derive.numeric.rules import moves
from derive.numeric.rules.endless import blaming
from derive.numeric.rules.operations import Rule

PASS_STEPS = 300


def _gaps(constraint: Term, variable: Term) -> list[tuple[str, Term]]:
    """A constraint as terms that must be 0 ("="), or at most 0."""
    subject = constraint.args[0] if constraint.args else constraint
    if constraint.op == "rel" and constraint.data != r"\ne":
        # One on an entry with a free index is on them all.
        left, right = (
            variable
            if side.op == "entry" and side.args[0] == variable and other.op == "num" and side.args[1].op == "sym"
            else side
            for side, other in (constraint.args, constraint.args[::-1])
        )
        return [(constraint.data, build.sub(left, right))]
    if constraint.op == "property" and constraint.name == "orthogonal":
        return [("=", build.sub(build.dot(subject, subject), build.identity(subject.cols)))]
    if constraint.op == "property" and constraint.name == "symmetric":
        return [("=", build.sub(subject, build.transpose(subject)))]
    if constraint.op == "property" and "definite" in constraint.name:
        both = build.add(subject, build.transpose(subject))
        return [("=", build.sub(subject, build.transpose(subject))), ("<", build.neg(apply("eigenvalues", both)))]
    raise UnsupportedError("an optimum can be searched for only under equations and inequalities")


def _optimum(program: Compiler, term: Term, may_tie: bool = False) -> Code:
    body, variable, *constraints = term.args
    if not body.is_scalar:
        raise UnsupportedError("only a scalar can be least or greatest")
    gaps = [gap for constraint in constraints for part in conjuncts(constraint) for gap in _gaps(part, variable)]
    height = [moves.moved(program, build.neg(body) if term.op == "argmax" else body, variable)]
    equations, bounds = (
        [moves.moved(program, gap, variable) for relation, gap in gaps if (relation == "=") == is_equation]
        for is_equation in (True, False)
    )
    size = program.size(variable)

    def evaluate(frame: Frame) -> Value:
        if frame.backend is not FLOATS:
            raise FloatsOnlyError
        if frame.lanes > 1:
            raise VaryingError
        shape = size(frame)

        def by_rows(functions: list[Function]) -> Rows:
            def all_of(own: Frame, value: Value) -> Value:
                own.run.budget.charge(PASS_STEPS if own.lanes > 1 else 10)
                return joined([as_column(function(own, value)) for function in functions], -2)

            return lambda rows: scanned(all_of, rows.reshape(-1, *(shape or ())), frame).real.reshape(len(rows), -1)

        count = shape[0] * shape[1] if shape else 1
        with blaming(term, frame):
            excess, residual = (by_rows(own) if own else None for own in (bounds, equations))
            found = least(Problem(by_rows(height), excess, residual, count))
            if not (found.is_unique or may_tie):
                raise UnsettledError("the optimum is reached at more than one point", hint="size")
        frame.run.allow(found.error / 100 if may_tie else found.error)
        return found.place.reshape(shape) if shape else found.place.item()

    return evaluate


def least_value(at: Rule) -> Rule:
    """The body at its own optimum has one value, however many places give it."""

    def rule(program: Compiler, term: Term) -> Code:
        body, variable, place = term.args
        if place.op not in ("argmin", "argmax") or place.args[:2] != (body, variable):
            return at(program, term)
        function, find = moves.moved(program, body, variable), _optimum(program, place, may_tie=True)
        return lambda frame: function(frame, find(frame))

    return rule


RULES: dict[str, Rule] = {"argmin": _optimum, "argmax": _optimum, "at": least_value(moves.RULES["at"])}
