"""SymPy's relations as claims. They have one reading, so they are judged as terms."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import sympy

from derive.algebra.bridge import RELATION_SIGNS, Expr
from derive.calculus.expressions.names import inputs
from derive.calculus.solving.optima import with_optima
from derive.checking.result import Result, Verdict
from derive.checking.session import check_claim
from derive.core import build
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import DeriveError
from derive.notation.latex.printer import equation_latex, to_latex, where_latex
from derive.notation.unicode import to_unicode
from derive.numeric.compare import compare
from derive.proof.prove import prove
from derive.symbolic.posing import adopt, declaration
from derive.symbolic.reading import Reader, as_expression


def check_expression(claim: Expr, let: Sequence[str] = ()) -> list[Result]:
    claim = as_expression(claim)
    if claim is sympy.true or claim is sympy.false:
        why = f"SymPy had already reduced this claim to {claim}; to have it checked, build it with evaluate=False"
        return [_result(str(claim), "unchecked", why)]
    relations = claim.args if isinstance(claim, sympy.And) else (claim,)
    if not all(isinstance(relation, sympy.Rel) for relation in relations):
        raise DeriveError(
            "there is nothing to check; a claim is a relation, such as sympy.Eq(left, right) or left <= right"
        )
    reader = Reader(claim)
    adopt(let, reader.read(claim)[0], reader)
    return [_judged(reader.read(own.lhs, own.rhs), RELATION_SIGNS[own.rel_op], reader.context) for own in relations]


def _result(latex: str, verdict: Verdict, reason: str) -> Result:
    return Result("<claim>", 1, 1, 1, len(latex) + 1, latex, verdict, reason, required=True)


def _judged(written: Sequence[Term], sign: str, context: Context) -> Result:
    left, right = written
    latex = equation_latex(left, right, sign)
    try:
        sides, context = with_optima((left, right), context)
        first, second = (build.broadcast(side, build.common_shape(*sides)) for side in sides)
        found = compare(first, sign, second, context, seed=latex)
    except DeriveError as error:
        return _result(latex, "unchecked", error.message)
    if found.status == "undecided":
        return _result(latex, "unchecked", found.reason)
    if found.status == "holds":
        proof = prove(first, sign, second, context)
        held = (
            _result(latex, "proved", f"by {proof.method}")
            if proof
            else _result(latex, "tested", f"at {found.held} points")
        )
        return replace(held, assumptions=tuple(map(to_latex, proof.used if proof else found.used)))
    with suppress(DeriveError):  # read as LaTeX, it also gets its condition or its fix
        for explained in check_claim(latex, _statements((left, right), context)):
            if explained.verdict in ("wrong", "conditional") and not explained.reading:
                return explained
    values = found.counterexample.values if found.counterexample else ()
    point = ", ".join(f"{to_unicode(to_latex(name))} = {sympy.N(as_expression(value), 4)}" for name, value in values)
    return replace(_result(latex, "wrong", "this does not hold"), counterexample=f"at {point}" if point else None)


def _statements(sides: Sequence[Term], context: Context) -> list[str]:
    """Declared, a name such as `e`, `d` or `I` is not taken for what the letter often means."""
    nodes = [node for side in sides for node in side.walk()]
    places = {"entry": 1, "row": 1, "column": 1, "sym": 0, "sum": 2, "prod": 2}
    counts = [part for node in nodes for part in (*node.shape, *node.args[places.get(node.op, len(node.args)) :])]
    whole = {name for count in counts for name in count.free}
    names = dict.fromkeys(name for side in sides for name in inputs(side, context) if name not in whole)
    definitions = (each for family in context.definitions.values() for each in family if not each.opaque)
    return [*map(declaration, names), *where_latex(definitions), *map(to_latex, context.facts)]
