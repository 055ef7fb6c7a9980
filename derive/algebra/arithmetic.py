"""Normal forms of sums, entrywise products, powers and entrywise functions."""

from collections.abc import Iterable
from fractions import Fraction
from math import gcd, isqrt

from derive.algebra.state import (
    UNIT,
    Normaliser,
    Rule,
    as_power,
    chain,
    coefficient_of,
    constant_entry,
    factors,
    is_basis,
    is_integer,
    links,
    peel,
    scaled,
    summands,
)
from derive.core import build
from derive.core.build import matmul, mul, neg, num, ones, transpose, zeros
from derive.core.entries import BY_ENTRY, by_entry
from derive.core.operators import OPERATORS, apply, total
from derive.core.term import MINUS_ONE, ONE, SCALAR, TRUE, ZERO, E, Shape, Term

Powers = dict[Term, Term]  # base -> exponent

TANGENTS = {"sin": ("cos", "tan"), "sinh": ("cosh", "tanh")}
COMPARISONS = {"=": Fraction.__eq__, r"\ne": Fraction.__ne__, "<": Fraction.__lt__, r"\le": Fraction.__le__}
FALSE = Term("or", (), None, SCALAR)


def sum_of(s: Normaliser, terms: Iterable[Term], shape: Shape = SCALAR) -> Term:
    found: dict[Term, tuple[Fraction, Term | None]] = {}  # with the term that it came as, while that still serves
    pending: list[tuple[Fraction, Term, Term | None]] = [(*coefficient_of(term), term) for term in terms]
    pending.reverse()
    while pending:
        coefficient, rest, whole = pending.pop()
        if rest.op == "add" and _is_unit(coefficient):
            for part in reversed(rest.args):
                inner, own = coefficient_of(part)
                pending.append((inner, own, part) if coefficient.numerator > 0 else (-inner, own, None))
        elif rest.op != "zeros":
            earlier = found.get(rest)
            found[rest] = (earlier[0] + coefficient, None) if earlier else (coefficient, whole)
    parts = tuple([whole or scaled(own, rest) for rest, (own, whole) in found.items() if own is UNIT or own])
    if len(parts) < 2:
        return parts[0] if parts else zeros(shape)
    if any(rest.op == "add" and _is_unit(own) for rest, (own, _) in found.items()):
        return sum_of(s, parts, shape)
    node = Term("add", parts, None, shape)
    return _transpose_outside(s, node) or s.first.setdefault(("add", frozenset(parts)), node)


def _is_unit(coefficient: Fraction) -> bool:
    return coefficient is UNIT or coefficient.as_integer_ratio() in ((1, 1), (-1, 1))


def primitive(s: Normaliser, term: Term) -> tuple[Fraction, Term]:
    """A sum as a number times the first multiple of it that stood in a product."""
    if term not in s.primitives:
        pairs = [coefficient_of(part) for part in term.args]
        tops, bottoms = zip(*[c.as_integer_ratio() for c, _ in pairs], strict=True)
        top, bottom = gcd(*tops) * (-1 if max(tops) < 0 else 1), gcd(*bottoms)
        content = UNIT if top == bottom else Fraction(top, bottom)
        if content is not UNIT:
            pairs = [(c / content, rest) for c, rest in pairs]
        base = sum_of(s, term.args if content is UNIT else [scaled(*pair) for pair in pairs], term.shape)
        if base not in s.primitives:
            opposite = sum_of(s, [scaled(-c, rest) for c, rest in pairs], term.shape)
            s.primitives[base], s.primitives[opposite] = (UNIT, base), (MINUS_ONE.value, base)
        sign, base = s.primitives[base]
        s.primitives[term] = (content if sign is UNIT else sign * content, base)
    return s.primitives[term]


def _plus(s: Normaliser, first: Term, second: Term) -> Term:
    return num(first.value + second.value) if first.op == second.op == "num" else sum_of(s, (first, second))


def _times(s: Normaliser, first: Term, second: Term) -> Term:
    """A product of exponents, multiplied out so that they can cancel."""
    if first.op == second.op == "num":
        return num(first.value * second.value)
    return sum_of(s, [s(mul(a, b)) for a in summands(first) for b in summands(second)])


def product(s: Normaliser, parts: Iterable[Term], shape: Shape) -> Term:
    parts = list(parts)
    coefficient = UNIT
    powers: Powers = {}
    for part in parts:
        for factor in part.args if part.op == "mul" else (part,):
            if factor.op == "num":
                coefficient = factor.data if coefficient is UNIT else coefficient * factor.data
            elif factor.op == "zeros":
                return zeros(shape)
            elif factor.op != "ones":
                base, exponent = as_power(factor)
                if base.op == "add" and is_integer(exponent):
                    content, base = primitive(s, base)
                    if content is not UNIT:
                        coefficient *= content**exponent.value.numerator
                powers[base] = _plus(s, powers[base], exponent) if base in powers else exponent
    if coefficient is not UNIT and not coefficient:
        return zeros(shape)
    if len(powers) > 1:
        ops = {base.op for base in powers}
        for merge, wanted in _MERGES.items():
            if not ops.isdisjoint(wanted) and (merged := merge(s, powers, shape)) is not None:
                return product(s, [num(coefficient), *map(s, merged)], shape)
    raised = [base if exponent is ONE else raise_to(s, base, exponent) for base, exponent in powers.items()]
    if [as_power(factor)[0] for factor in raised] != list(powers) and not set(raised) <= set(parts):
        return product(s, raised if coefficient == 1 else [num(coefficient), *raised], shape)
    if shape is not SCALAR and all(factor.is_scalar for factor in raised) and shape != SCALAR:
        raised.append(ones(shape))
    if len(raised) < 2:
        result = scaled(coefficient, raised[0] if raised else ONE)
        return sum_of(s, [result], shape) if raised and raised[0].op == "add" and coefficient == -1 else result
    node = Term("mul", tuple(sorted(raised, key=_place)), None, shape)
    if (outside := _transpose_outside(s, node)) is not None and all(not factor.is_scalar for factor in raised):
        return scaled(coefficient, outside)
    scalars = [factor for factor in node.args if factor.is_scalar]
    arrays = node.args[len(scalars) :]
    if scalars and len(arrays) > 1:  # so that the arrays alone are a normal term too
        node = Term("mul", (*scalars, *factors(product(s, arrays, shape))), None, shape)
    return scaled(coefficient, s.first.setdefault(("mul", frozenset(node.args)), node))


def _place(factor: Term) -> int:
    """Scalars come before arrays, plain names first among them, and masks last."""
    base = as_power(factor)[0]
    if not factor.is_scalar:
        return 5 + (base.op == "indicator")
    return {"num": 0, "const": 0, "sym": 1, "entry": 1, "indicator": 3, "diff": 4, "sum": 4}.get(base.op, 2)


def _without(powers: Powers, *used: tuple[Term, Term]) -> list[Term]:
    """The factors, less those powers of them."""
    less = dict(used)
    return [build.power(b, build.sub(e, less[b]) if b in less else e) for b, e in powers.items()]


def _of_kind(powers: Powers, op: str) -> list[Term]:
    return [base for base in powers if base.op == op]


def _merge_exponentials(s: Normaliser, powers: Powers, shape: Shape) -> list[Term] | None:
    exponentials = _of_kind(powers, "exp")
    for base in exponentials:
        (x,) = base.args
        vector = x.args[0] if x.op == "entry" else x
        if vector.is_vector and is_negative(powers.get(whole := s(total(apply("exp", vector))), ONE)):
            share = apply("softmax", vector)
            return [
                *_without(powers, (base, ONE), (whole, MINUS_ONE)),
                share if x is vector else build.entry(share, x.args[1]),
            ]
        for sigmoid in _of_kind(powers, "sigmoid"):
            if sigmoid.args[0] == s(neg(x)) and powers[sigmoid].op == "num" and powers[sigmoid].value >= 1:
                return [*_without(powers, (base, ONE), (sigmoid, ONE)), apply("sigmoid", x)]
    for alike in ([e for e in exponentials if e.is_scalar], [e for e in exponentials if not e.is_scalar]):
        if len(alike) > 1:
            exponent = build.add(*(mul(powers[base], base.args[0]) for base in alike))
            return [*_without(powers, *((base, powers[base]) for base in alike)), apply("exp", exponent)]
    return None


def _merge_sigmoids(s: Normaliser, powers: Powers, shape: Shape) -> list[Term] | None:
    sigmoids = _of_kind(powers, "sigmoid")
    for base in sigmoids if len(sigmoids) > 1 else ():
        opposite = apply("sigmoid", s(neg(base.args[0])))
        if opposite in powers and coefficient_of(summands(opposite.args[0])[0])[0] < 0:
            complement = build.power(build.sub(ONE, base), powers[opposite])
            return [*_without(powers, (opposite, powers[opposite])), complement]
    return None


def _merge_tangents(s: Normaliser, powers: Powers, shape: Shape) -> list[Term] | None:
    for above, order in powers.items():
        if above.op in TANGENTS and is_integer(order) and order.value > 0:
            below, ratio = (apply(name, above.args[0]) for name in TANGENTS[above.op])
            if powers.get(below) == neg(order):
                return [*_without(powers, (above, order), (below, neg(order))), build.power(ratio, order)]
    return None


def _merge_signs(s: Normaliser, powers: Powers, shape: Shape) -> list[Term] | None:
    for sign in _of_kind(powers, "sign"):
        (x,) = sign.args
        size = apply("abs", x)
        if powers[sign] == ONE and is_integer(odd := powers.get(size, ZERO)) and odd.value % 2:
            return [*_without(powers, (sign, ONE), (size, odd)), build.power(x, odd)]
        if powers[sign] == ONE == powers.get(x):
            return [*_without(powers, (sign, ONE), (x, ONE)), size]
    return None


def _merge_masks(s: Normaliser, powers: Powers, shape: Shape) -> list[Term] | None:
    """A mask adds nothing to the ramp that it came from, and a delta makes its two indices one."""
    for mask in _of_kind(powers, "indicator"):
        (condition,) = mask.args
        if condition.op == "and" and (merged := _unclipped(s, powers, mask)) is not None:
            return merged
        for base, exponent in powers.items():
            ramp = s.meaning(base.args[0] if base.op == "sign" else base)
            if ramp.op == "relu" or (ramp.op == "max" and ZERO in ramp.args):
                x = ramp.args[-1] if ramp.args[0] == ZERO else ramp.args[0]
                opens = condition in (s(build.rel(ZERO, "<", x)), s(build.rel(ZERO, r"\le", x)))
                if opens and exponent.op == "num" and exponent.value > 0:
                    if base.op != "sign":
                        return _without(powers, (mask, powers[mask]))
                    if condition.relation == "<":  # where the ramp is above zero, its sign is one
                        return _without(powers, (base, exponent))
        if condition.op == "rel" and condition.relation == "=" and all(side.op == "sym" for side in condition.args):
            kept, dropped = condition.args
            indexed = [b for b in powers if b.op == "entry" and dropped in b.args[1:] and dropped not in b.args[0].free]
            if indexed and condition.is_scalar:
                renamed = [build.power(build.substitute(base, {dropped: kept}), powers[base]) for base in indexed]
                return [*_without(powers, *((base, powers[base]) for base in indexed)), *renamed]
    return None


def _unclipped(s: Normaliser, powers: Powers, mask: Term) -> list[Term] | None:
    """Beside the mask of its range, what is clipped is itself."""
    clips = (node for base in powers if base.op == "indicator" for node in base.walk() if node.op == "clip")
    for clip in clips:
        x, low, high = clip.args
        if mask.args[0] == s(build.logic("and", build.rel(low, "<", x), build.rel(x, "<", high))):
            return [build.substitute(build.power(base, order), {clip: x}) for base, order in powers.items()]
    return None


def _merge_scalings(s: Normaliser, powers: Powers, shape: Shape) -> list[Term] | None:
    """A factor that is constant along rows or columns becomes a diagonal matrix, and a basis vector picks an entry."""
    arrays = [base for base in powers if not base.is_scalar]
    for base in arrays if len(arrays) > 1 else ():
        if powers[base] != ONE or not (base.op in ("matmul", "identity", "diag") or is_basis(base)):
            continue
        scalars = [build.power(b, e) for b, e in powers.items() if b.is_scalar]
        others = mul(*(build.power(b, powers[b]) for b in arrays if b is not base))
        first, *_, last = parts = links(base) if base.op == "matmul" else (base, base)
        if is_basis(base):
            return [*scalars, build.entry(others, base.args[1]), base]
        if base.op == "identity":
            return [*scalars, apply("diag", apply("diag", others))]
        if not base.is_matrix:
            continue
        if base.op == "diag":
            return [*scalars, apply("diag", mul(base.args[0], apply("diag", others)))]
        if last.op == "ones":
            return [*scalars, matmul(apply("diag", chain(parts[:-1])), others)]
        if first.op == "ones":
            return [*scalars, matmul(others, apply("diag", chain(parts[1:])))]
        if first.op == "diag" and first.is_matrix:
            return [*scalars, matmul(first, mul(chain(parts[1:]), others))]
        if last.op == "diag" and last.is_matrix:
            return [*scalars, matmul(mul(chain(parts[:-1]), others), last)]
    return None


# Each with the ops of which some factor must have one.
_MERGES = {
    _merge_exponentials: ("exp",),
    _merge_sigmoids: ("sigmoid",),
    _merge_tangents: tuple(TANGENTS),
    _merge_signs: ("sign",),
    _merge_masks: ("indicator",),
    _merge_scalings: ("matmul", "identity", "diag", "column"),
}


def is_negative(term: Term) -> bool:
    return term.op == "num" and term.data.numerator < 0


def raise_to(s: Normaliser, base: Term, exponent: Term) -> Term:
    if exponent is ONE:
        return base
    if exponent == ZERO or base is ONE:
        return ones(build.common_shape(base, exponent))
    if base == E:
        return s(apply("exp", exponent))
    node = build.power(base, exponent)
    if node.op == "num" or not exponent.is_scalar:
        return node
    whole = is_integer(exponent)
    even = whole and exponent.value.numerator % 2 == 0
    positive = exponent.op == "num" and exponent.value.numerator > 0
    match base.op:
        case "num" if exponent.op == "num" and exponent.value.denominator == 2 and base.value > 0:
            root = Fraction(isqrt(base.value.numerator), isqrt(base.value.denominator))
            return build.power(num(root), num(exponent.value.numerator)) if root * root == base.value else node
        case "pow" if base.args[1].is_scalar:
            inner, order = base.args
            if whole or s.never_negative(inner) or (order.op == "num" and order.value.numerator % 2):
                return s(build.power(inner, _times(s, order, exponent)))
            if is_integer(order):
                return s(build.power(apply("abs", inner), _times(s, order, exponent)))
        case "mul" if not whole and not base.free:  # such as the 2π of a Gaussian
            return node
        case "mul" if whole or all(map(s.never_negative, base.args)):
            return product(s, [raise_to(s, factor, exponent) for factor in base.args], base.shape)
        case "mul" if is_negative(exponent) and any(map(s.never_negative, base.args)):
            # The base is positive, so what is left of it is too.
            rest = mul(*(factor for factor in base.args if not s.never_negative(factor)))
            return s(mul(*(build.power(f, exponent) for f in (*filter(s.never_negative, base.args), rest))))
        case "exp":
            return s(apply("exp", mul(exponent, base.args[0])))
        case "abs" if even:
            return s(build.power(base.args[0], exponent))
        case "indicator" | "zeros" | "identity" | "num" if positive and (base.op != "num" or base == ZERO):
            return base
        case "add" if is_negative(exponent) and len(base.args) == 2 and ones(base.shape) in base.args:
            other = base.args[base.args[0] == ones(base.shape)]
            if other.op == "exp" and s.may_write_sigmoid:
                return s(build.power(apply("sigmoid", neg(other.args[0])), num(-exponent.value)))
    if positive and s.has(base, "binary"):
        return base
    if whole and s.has(base, "sign"):
        return ones(base.shape) if even else base
    return _structure_outside(s, node) or node


def _power(s: Normaliser, node: Term) -> Term:
    base, exponent = node.args
    result = raise_to(s, base, exponent)
    # As a factor it would lose its numeric content, so it does here.
    return product(s, [result], node.shape) if as_power(result)[0].op == "add" else result


def _transpose_outside(s: Normaliser, node: Term) -> Term | None:
    if node.is_scalar or node.is_vector or node.is_tensor:
        return None
    arrays = [factors(arg)[-1] for arg in node.args if constant_entry(arg) is None]
    if not arrays or any(array.op != "transpose" for array in arrays):
        return None
    if any(arg.op == "mul" and not arg.args[-2].is_scalar for arg in node.args):
        return None
    inner = s(by_entry(node, map(transpose, node.args)))
    return transpose(inner) if inner.op == node.op and len(inner.args) == len(node.args) else None


def _structure_outside(s: Normaliser, node: Term) -> Term | None:
    """An entrywise function of a constant, repeated or transposed array is worked out on the smaller thing."""
    if node.is_scalar:
        return None
    constants = [constant_entry(arg) for arg in node.args]
    if None not in constants:
        return s(mul(by_entry(node, filter(None, constants)), ones(node.shape)))
    if constants.count(None) == 1 and node.is_matrix:
        varying = node.args[constants.index(None)]
        parts = links(varying)
        if parts[-1].op == "ones":
            return s(matmul(by_entry(node, (c or chain(parts[:-1]) for c in constants)), parts[-1]))
        if parts[0].op == "ones":
            return s(matmul(parts[0], by_entry(node, (c or chain(parts[1:]) for c in constants))))
    return _transpose_outside(s, node)


def _function(s: Normaliser, node: Term) -> Term:
    x = node.args[-1]
    rule = OPERATORS[node.op].exact if node.op in OPERATORS and x.op == "num" else None
    if rule and all(arg.op == "num" for arg in node.args):
        if (value := rule(*(arg.value for arg in node.args))) is not None:
            return num(value)
    if node.op == "log" and x == E:
        return ONE
    match node.op, x.op:
        case ("log", "exp") | ("exp", "log"):
            return x.args[0]
        case ("log", "pow") if x.args[0].op == "sym" and x.args[1].op == "num" and s.is_positive(x.args[0]):
            return s(mul(x.args[1], apply("log", x.args[0])))
        case ("abs" | "relu", _) if s.never_negative(x):
            return x
        case ("sign", _) if s.has(x, "positive") or x.op == "exp":
            return ones(x.shape)
        case ("abs", "pow") if x.args[1].is_scalar:
            return s(build.power(apply("abs", x.args[0]), x.args[1]))
        case ("abs" | "sign", "mul" | "add"):
            coefficient, rest = primitive(s, x) if x.op == "add" else coefficient_of(x)
            if coefficient != 1:
                return s(mul(apply(node.op, num(coefficient)), apply(node.op, rest)))
    return _structure_outside(s, node) or node


def _cancelled(s: Normaliser, left: Term, right: Term) -> Term | None:
    """`right - left`, if that is a number times one term that is in no need of a bracket."""
    if ZERO in (constant_entry(left), constant_entry(right)):
        gap = s(build.sub(right, left))
        return gap if gap.op == "mul" and coefficient_of(gap)[0] == -1 else None
    if left.shape != right.shape or left.is_scalar:
        return None
    (these, array), (those, other) = peel(left), peel(right)
    if array != other:
        return None
    scale = s(build.sub(mul(*those), mul(*these)))
    return s(mul(scale, array)) if scale.op == "num" and scale != ZERO else None


def _relation(s: Normaliser, node: Term) -> Term:
    """`0 < 1 - x` is written `x < 1`, `0 < -x` is `x < 0`, and what is on both sides cancels."""
    left, right = node.args
    if node.relation in ("<", r"\le") and (gap := _cancelled(s, left, right)) is not None:
        coefficient, rest = coefficient_of(gap)
        left, right = (ZERO, rest) if coefficient > 0 else (rest, ZERO)
    if ZERO in (constant_entry(left), constant_entry(right)) and "add" in (left.op, right.op):
        parts = summands(s(build.sub(right, left)))
        above = [part for part in parts if coefficient_of(part)[0] > 0]
        below = [neg(part) for part in parts if coefficient_of(part)[0] < 0]
        if above and below:
            left, right = s(build.add(*below)), s(build.add(*above))
    if constant_entry(left) is None or constant_entry(right) is None:
        left, right = constant_entry(left) or left, constant_entry(right) or right
    if node.is_scalar and (left == right or left.op == right.op == "num"):
        holds = node.relation in ("=", r"\le") if left == right else COMPARISONS[node.relation](left.value, right.value)
        return TRUE if holds else FALSE
    node = node.with_args((left, right))
    return s.first.setdefault((node.relation, frozenset(node.args)), node) if node.relation in ("=", r"\ne") else node


def _negation(s: Normaliser, node: Term) -> Term:
    (condition,) = node.args
    if condition.op != "rel":
        return {TRUE: FALSE, FALSE: TRUE}.get(condition, node)
    opposite = build.NEGATED[condition.relation]
    return s(build.rel(condition.args[0], opposite, condition.args[1]))


def _indicator(s: Normaliser, node: Term) -> Term:
    (condition,) = node.args
    if condition.op == "rel" and condition.args[0] == condition.args[1]:
        return ones(node.shape) if condition.relation in ("=", r"\le") else zeros(node.shape)
    return {TRUE: ONE, FALSE: ZERO}.get(condition, node)


def _cases(s: Normaliser, node: Term) -> Term:
    kept: list[Term] = []
    for value, condition in zip(node.args[::2], node.args[1::2], strict=True):
        if condition != FALSE and kept[-1:] != [TRUE]:
            kept += [value, condition]
    if kept[-1:] == [TRUE] and len(set(kept[::2])) == 1:
        return s(build.broadcast(kept[0], node.shape))
    return node.with_args(tuple(kept)) if kept and build.common_shape(*kept) == node.shape else node


RULES: dict[str, Rule] = {
    **dict.fromkeys(BY_ENTRY - {"and", "or"}, _function),
    "add": lambda s, node: sum_of(s, node.args, node.shape),
    "mul": lambda s, node: product(s, node.args, node.shape),
    "pow": _power,
    "rel": _relation,
    "not": _negation,
    "indicator": _indicator,
    "cases": _cases,
}
