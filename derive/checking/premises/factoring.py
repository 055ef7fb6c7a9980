"""Whether a name only scales a gap: in `(a - b) / s = 0` it is not `s` that makes it zero."""

from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

from derive.core.context import Context
from derive.core.term import Term


class Factored(NamedTuple):
    powers: dict[Term, Fraction]  # the factors that change with the name
    rest_can_vanish: bool


def only_scales(name: Term, gap: Term, earlier: Term, context: Context) -> bool:
    """Any two gaps with a common factor are multiples of each other in its names, wherever their zeros are."""
    powers, rest_can_vanish = _factored(gap, name, context)
    if rest_can_vanish or all(power < 0 for power in powers.values()):
        return True
    return gap.free != {name} and not _can_vanish(gap) and _factored(earlier, name, context).rest_can_vanish


def _factored(node: Term, name: Term, context: Context) -> Factored:
    if name.data not in context.reach(node):
        return Factored({}, _can_vanish(node))
    if node.op == "sym" and not node.args and (defined := context.lookup(node)):
        return _factored(defined[0].body, name, context)
    if node.op in ("mul", "matmul"):
        parts = [_factored(part, name, context) for part in node.args]
        powers: dict[Term, Fraction] = defaultdict(Fraction)
        for base, power in (pair for part in parts for pair in part.powers.items()):
            powers[base] += power
        return Factored(powers, any(part.rest_can_vanish for part in parts))
    if node.op == "pow" and node.args[1].op == "num":
        inner, exponent = _factored(node.args[0], name, context), node.args[1].value
        raised = {base: power * exponent for base, power in inner.powers.items()}
        return Factored(raised, inner.rest_can_vanish and exponent > 0)
    if node.op in ("add", "sum"):
        terms, bound = (node.args, None) if node.op == "add" else (node.args[:1], node.args[1])
        first, *others = (_factored(term, name, context).powers for term in terms)
        if all(other == first for other in others) and not any(bound in base.free for base in first):
            return Factored(first, True)
    return Factored({node: Fraction(1)}, False)


def _can_vanish(node: Term) -> bool:
    """Where none of its names does."""
    if node.op == "pow":
        return node.args[1].op == "num" and node.args[1].value > 0 and _can_vanish(node.args[0])
    if node.op in ("mul", "matmul"):
        return any(map(_can_vanish, node.args))
    return node.op in ("add", "sum", "log", "diff") and bool(node.free)
