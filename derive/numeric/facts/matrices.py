"""Properties that are met by the form of a name: definite, orthogonal, idempotent, complex, one-hot, least."""

from derive.core import build
from derive.core.build import add, has_property, inverse, matmul, mul, rel, transpose
from derive.core.operators import apply
from derive.core.term import IMAGINARY, MINUS_ONE, ONE, ZERO, Term
from derive.numeric.evaluation.compiler import HIDDEN
from derive.numeric.facts.construction import Construction, helper, raw

# What each form gives with no more ado.
FORMS = {
    "idempotent": {"positive semidefinite", "symmetric"},
    "orthogonal": {"symmetric", "invertible"},
    "positive definite": {"positive semidefinite", "symmetric", "invertible"},
    "positive semidefinite": {"symmetric"},
}


def _orthonormalised(matrix: Term) -> Term:
    return Term("orthonormalised", (matrix,), None, matrix.shape)  # type: ignore[arg-type]


def _diagonal(member: Term, kind: str, role: str = "diagonal") -> tuple[Term, Term]:
    entries = helper(member, role, (member.rows, ONE))
    return apply("diag", entries), has_property(entries, kind)


def _form(kind: str, member: Term, is_symmetric: bool) -> tuple[Term, ...]:
    """A body, and the facts of its hidden names."""
    start = raw(member)
    if kind == "positive definite":
        floor = helper(member, "floor")
        return add(matmul(start, transpose(start)), mul(floor, build.identity(member.rows))), rel(ZERO, "<", floor)
    if kind == "positive semidefinite":
        (first, one), (second, other) = _diagonal(member, "binary"), _diagonal(member, "binary", "second diagonal")
        return matmul(start, apply("max", first, second), transpose(start)), one, other
    basis = _orthonormalised(start)
    if kind == "orthogonal" and not is_symmetric:
        return basis, rel(member.cols, r"\le", member.rows)
    middle, fact = _diagonal(member, "sign" if kind == "orthogonal" else "binary")
    return matmul(basis, middle, transpose(basis)) if is_symmetric else matmul(start, middle, inverse(start)), fact


def formed(work: Construction, fact: Term) -> bool:
    if fact.op != "property" or fact.name not in FORMS:
        return False
    subject = fact.args[0]
    is_negated = subject.op == "mul" and subject.args[:1] == (MINUS_ONE,) and len(subject.args) == 2
    if (
        is_negated
        and "definite" in fact.name
        and work.is_free(member := subject.args[1])
        and work.is_every(member, fact)
    ):
        return work.define(fact, member, build.neg(raw(member)), has_property(raw(member), fact.name))
    if subject.op == "add" and "definite" in fact.name:
        return _ordered(work, fact)
    member = subject.args[0] if subject.op == "transpose" else subject
    if not work.is_free(member) or not work.is_every(member, fact) or member.is_tensor or member.is_scalar:
        return False
    if "definite" in fact.name and any(_is_above_another(member, own) for own in work.facts):
        return False  # it is made from that one
    others = {
        own.name: own
        for own in work.about(member.name, fact)
        if own.op == "property" and own.args[0].op == "sym" and work.is_every(own.args[0], own)
    }
    if fact.name != "orthogonal" and subject.rows != subject.cols:
        return False
    if "complex" in others or any(kind in others for kind in list(FORMS)[: list(FORMS).index(fact.name)]):
        return False
    if "diagonal" in others:
        kind = {"idempotent": "binary", "orthogonal": "sign"}.get(fact.name)
        entries = helper(member, "diagonal", (member.rows, ONE))
        bound = (
            has_property(entries, kind)
            if kind
            else rel(ZERO, "<" if fact.name == "positive definite" else r"\le", entries)
        )
        body, *facts = apply("diag", entries), bound
    else:
        is_symmetric = "symmetric" in others or "positive semidefinite" in others
        shaped = build.sym(member.name, *member.args, shape=subject.shape)
        body, *facts = _form(fact.name, shaped, is_symmetric)
    work.facts = [
        own for own in work.facts if own not in [others.get(kind) for kind in (*FORMS[fact.name], "diagonal")]
    ]
    return work.define(
        fact,
        member,
        body if subject is member else transpose(body),
        *(own for own in facts if own.args[0] != own.args[-1] or own.op != "rel"),
    )


def between_multiples(work: Construction, fact: Term) -> bool:
    """`a I ⪯ H ⪯ b I`: each eigenvalue is some share of the way from a to b."""
    upper = _beside_a_multiple(fact, MINUS_ONE)
    if upper is None or not work.is_free(member := upper[0]) or not work.is_every(member, fact):
        return False
    others = work.about(member.name, fact)
    lower = next(
        ((own, found[1]) for own in others if (found := _beside_a_multiple(own, ONE)) and found[0] == member), None
    )
    if lower is None or any(work.reaches(end, member.name) for end in (upper[1], lower[1])):
        return False
    low, high = build.neg(lower[1]), upper[1]
    shares, basis = helper(member, "share", (member.rows, ONE)), _orthonormalised(raw(member))
    spectrum = add(build.broadcast(low, shares.shape), mul(build.sub(high, low), shares))
    below, above = ("<" if own.name == "positive definite" else r"\le" for own in (lower[0], fact))
    work.facts = [own for own in work.facts if own not in (lower[0], has_property(member, "symmetric"))]
    body = matmul(basis, apply("diag", spectrum), transpose(basis))
    return work.define(fact, member, body, rel(ZERO, below, shares), rel(shares, above, ONE), rel(low, r"\le", high))


def _beside_a_multiple(fact: Term, sign: Term) -> tuple[Term, Term] | None:
    """The H and c of a definite `sign H + c I`."""
    if fact.op != "property" or "definite" not in fact.name:
        return None
    first, *rest = sorted(_terms(fact.args[0]), key=lambda part: "identity" in part.ops)
    member, scale = mul(sign, first), ZERO
    if rest:
        *scales, last = rest[0].args if rest[0].op == "mul" else rest
        if len(rest) > 1 or last.op != "identity" or not all(part.is_scalar for part in scales):
            return None
        scale = mul(*scales)
    return (member, scale) if member.op == "sym" and member.is_matrix else None


def _terms(term: Term) -> tuple[Term, ...]:
    return term.args if term.op == "add" else (term,)


def _is_above_another(member: Term, fact: Term) -> bool:
    is_an_order = fact.op == "property" and "definite" in fact.name and fact.args[0].op == "add"
    return is_an_order and member in fact.args[0].args


def _ordered(work: Construction, fact: Term) -> bool:
    """One of two matrices is the other, and a definite gap."""
    parts = fact.args[0].args
    for part, sign in ((part, sign) for sign in (ONE, MINUS_ONE) for part in parts):
        member, rest = mul(sign, part), add(*(other for other in parts if other is not part))
        if work.is_free(member) and work.is_every(member, fact) and not work.reaches(rest, member.name):
            gap = helper(member, "gap", member.shape)
            return work.define(fact, member, mul(sign, build.sub(gap, rest)), has_property(gap, fact.name))
    return False


def orthonormal(work: Construction, fact: Term) -> bool:
    """The members are the columns of one orthogonal matrix, so there are no more of them than dimensions."""
    member = fact.args[0] if fact.op == "property" and fact.name == "orthonormal" else fact
    if member is fact or not (
        work.is_free(member) and len(member.args) == 1 and member.args[0].op == "sym" and member.is_vector
    ):
        return False
    basis = build.sym(f"{HIDDEN}basis of {member.name.replace('#', '')}", shape=(member.rows, member.rows))
    count = work.roles.counts.get((member.name, 0))
    room = [rel(count, r"\le", member.rows)] if count and count != member.rows else []
    return work.define(fact, member, build.column(_orthonormalised(basis), member.args[0]), *room)


def complex_valued(work: Construction, fact: Term) -> bool:
    if fact.op != "property" or fact.name != "complex":
        return False
    member = fact.args[0]
    if not work.is_free(member) or not work.is_every(member, fact):
        work.facts.remove(fact)
        return True
    return work.define(
        fact,
        member,
        add(helper(member, "real part", member.shape), mul(IMAGINARY, helper(member, "imaginary part", member.shape))),
    )


def one_hot(work: Construction, fact: Term) -> bool:
    """`y_k ∈ {0, 1}` with `Σ y_k = 1`, or a family that is said to be one-hot: it marks the largest raw member."""
    for side, wanted in work.sides(fact):
        member = side.args[0] if side.op == "sum" and wanted == ONE else side
        if (
            member is side
            or member.op != "sym"
            or side.args[1] not in member.args
            or member.name in work.context.definitions
        ):
            continue
        binary = [own for own in work.about(member.name, fact) if own.op == "property" and own.name == "binary"]
        if binary and member.is_scalar and all(index.op == "sym" for index in member.args):
            work.facts.remove(binary[0])
            place = build.over("argmaxover", raw(member), *side.args[1:])
            return work.define(fact, member, build.delta(side.args[1], place))
    if (
        fact.op == "property"
        and fact.name == "one-hot"
        and (member := fact.args[0]).op == "sym"
        and member.is_scalar
        and member.args
    ):
        if count := work.roles.counts.get((member.name, len(member.args) - 1)):
            whole = rel(build.over("sum", member, member.args[-1], ONE, count), "=", ONE)
            work.rewrite(fact, whole)
            work.facts.append(has_property(member, "binary"))
            return True
    return False


def least(work: Construction, fact: Term) -> bool:
    """Where a function with a formula is least is searched for."""
    if fact.op != "property" or fact.name != "least" or fact.args[0].op != "call":
        return False
    call = fact.args[0]
    if (
        len(call.arguments) != 1
        or not work.is_free(place := call.arguments[0])
        or call.name not in work.context.definitions
    ):
        return False
    variable = raw(place)
    body = call.with_args((*call.indices, variable))
    return not work.reaches(body, place.name) and work.define(
        fact, place, Term("argmin", (body, variable), None, place.shape)
    )
