"""SymPy's relations as claims. They are printed and read back, so that one checker judges every claim."""

from collections.abc import Sequence

import sympy

from derive.algebra.bridge import RELATION_SIGNS, Expr
from derive.checking.result import Result
from derive.checking.session import check_claim
from derive.core import build
from derive.core.term import Term
from derive.errors import DeriveError
from derive.notation.latex.printer import definition_latex, equation_latex, to_latex
from derive.symbolic.inlining import inputs
from derive.symbolic.nodes import Formula
from derive.symbolic.operations import as_expression
from derive.symbolic.posing import declaration
from derive.symbolic.reading import Reader


def check_expression(claim: Expr, let: Sequence[str] = ()) -> list[Result]:
    claim = as_expression(claim)
    if claim is sympy.true or claim is sympy.false:
        why = f"SymPy had already reduced this claim to {claim}; to have it checked, build it with evaluate=False"
        return [Result("<claim>", 1, 1, 1, 1, str(claim), "unchecked", why, required=True)]
    reader = Reader(claim)
    steps = _steps(claim, reader)
    sides = [side for left, _, right in steps for side in (left, right)]
    context = reader.context
    sizes = {name for side in sides for node in side.walk() for size in node.shape for name in size.free}
    names = dict.fromkeys(name for side in sides for name in inputs(side, context))
    given = [
        # Declared, a name such as `e`, `d` or `I` is not taken for what the letter often means.
        *(declaration(name) for name in names if name not in sizes and not _is_index(name, sides)),
        *(definition_latex(each) for family in context.definitions.values() for each in family if not each.opaque),
        *map(to_latex, context.facts),
        *let,
    ]
    return [result for left, sign, right in steps for result in check_claim(equation_latex(left, right, sign), given)]


def _is_index(name: Term, sides: list[Term]) -> bool:
    nodes = (node for side in sides for node in side.walk())
    counting = {"entry": 1, "row": 1, "column": 1, "sym": 0, "sum": 2, "prod": 2}
    return any(name in arg.free for node in nodes if node.op in counting for arg in node.args[counting[node.op] :])


def _steps(claim: Expr, reader: Reader) -> list[tuple[Term, str, Term]]:
    if isinstance(claim, sympy.And):
        return [step for part in claim.args for step in _steps(part, reader)]
    if isinstance(claim, sympy.Rel):
        left, right = reader.read(claim.lhs, claim.rhs)
        build.common_shape(left, right)
        return [(left, RELATION_SIGNS[claim.rel_op], right)]
    if isinstance(claim, Formula):
        term = reader.from_sympy(claim)
        parts = term.args if term.op == "and" else (term,)
        if all(part.op == "rel" for part in parts):
            return [(part.args[0], part.data, part.args[1]) for part in parts]
    raise DeriveError(
        "there is nothing to check; a claim is a relation, such as sympy.Eq(left, right) or left <= right"
    )
