"""The terms for moments, entropies, laws and densities; and which names are random."""

from collections.abc import Iterable, Sequence

from derive.core import build
from derive.core.context import Definition
from derive.core.laws import LAWS, law
from derive.core.operators import apply
from derive.core.term import ONE, SCALAR, ZERO, Term
from derive.errors import UnsupportedError
from derive.meaning import conventions
from derive.meaning.building.builder import Averaged, Builder
from derive.meaning.choices import Trait
from derive.meaning.drafting.draft import Draft, Moment
from derive.meaning.names import is_capital, is_greek, letter, stem_of

OVER_VALUES = frozenset({"total", "average"})
SPREADS = ("variance", "deviation", "covariance", "correlation")
COUNTED = frozenset({"sum", "prod", "maxover", "minover", "entry", "stack"})


def covariance(first: Term, second: Term, *given: Term) -> Term:
    if first.is_matrix or second.is_matrix or (first.rows == ONE != first.cols):
        raise UnsupportedError("the covariance of a matrix or a row is not known to derive")
    left, right = (build.sub(term, build.expect(term, *given)) for term in (first, second))
    return build.expect(build.matmul(left, build.transpose(right)), *given)


def build_moment(builder: Builder, draft: Draft) -> Term:
    moment: Moment = draft.data
    terms = builder.terms(draft)
    builder.averaged.append(Averaged(moment, tuple(terms)))
    operands, given = terms[: moment.operands], terms[moment.operands :]
    if moment.name in ("mean", "chance"):
        return build.expect(operands[0], *given)
    first, second = operands[0], operands[-1]
    if moment.name == "correlation":
        deviations = (build.sqrt(covariance(term, term, *given)) for term in operands)
        return build.div(covariance(first, second, *given), build.mul(*deviations))
    return (build.sqrt if moment.name == "deviation" else build.mul)(covariance(first, second, *given))


def build_entropy(builder: Builder, draft: Draft) -> Term:
    terms = tuple(builder.scalar(arg, "a random variable") for arg in draft.args)
    builder.averaged.append(Averaged(Moment("entropy", len(terms)), terms))
    return build.neg(build.expect(apply("log", Term("mass", terms, None, SCALAR)))) if terms else ZERO


def build_law(builder: Builder, draft: Draft) -> Term:
    parameters = builder.terms(draft)
    if draft.data == "normal":
        return _normal(builder, *parameters)
    if draft.data not in LAWS:
        raise UnsupportedError(f"cannot read this {draft.data} distribution here")
    if not all(term.is_vector if draft.data == "categorical" else term.is_scalar for term in parameters):
        raise UnsupportedError(f"cannot read the parameters of this {draft.data} distribution")
    return law(draft.data, *parameters)


def _normal(builder: Builder, mean: Term, variance: Term) -> Term:
    if mean.is_scalar and variance.is_scalar:
        return law("normal", mean, variance)
    size = variance.rows if mean.is_scalar else mean.rows
    mean = build.broadcast(mean, (size, ONE)) if mean.is_scalar else mean
    variance = build.mul(variance, build.identity(size)) if variance.is_scalar else variance
    if not mean.is_vector or not builder.sizes.match(variance, build.identity(size)):
        raise UnsupportedError("the covariance of this Gaussian does not fit its mean")
    return law("normal", builder.sizes.resolve(mean), builder.sizes.resolve(variance))


def fitted(builder: Builder, value: Term, own: Term) -> tuple[Term, Term]:
    """A value and its law, of one shape. A law of numbers for a vector is that of each entry."""
    if own.op == "law" and own.data == "normal" and own.is_scalar and value.is_vector:
        own = _normal(builder, build.broadcast(own.args[0], value.shape), own.args[1])
    if not builder.sizes.match(value, own):
        raise UnsupportedError("this distribution does not fit the shape of its variable")
    return builder.sizes.resolve(value), builder.sizes.resolve(own)


def build_pdf(builder: Builder, draft: Draft) -> Term:
    return build.pdf(*fitted(builder, *builder.terms(draft)))


def build_average(builder: Builder, draft: Draft) -> Term:
    body, name, own = builder.terms(draft)
    name = _drawn(name)
    return build.average(body, *fitted(builder, name, own))


def _drawn(name: Term) -> Term:
    if name.op != "sym":
        raise UnsupportedError("only a whole name can be drawn from a distribution")
    return name


def build_masses(builder: Builder, draft: Draft) -> Term:
    mass, name = builder.scalar(draft.args[0], "a probability"), _drawn(builder.term(draft.args[1]))
    found = builder.definitions.get((mass.data, "")) if mass.op == "call" else None
    is_at_its_own = found and [one.data for one in found.parameters] == [one.data for one in mass.args]
    if found and is_at_its_own and found.body.op == "pdf" and found.body.args[0].data == name.data:
        return found.body.args[1]  # a named law has its moments and divergences in any dimension
    return build.masses(mass, name)


def build_total(builder: Builder, draft: Draft) -> Term:
    body, name = builder.terms(draft)
    return build.total_over(body, _drawn(name))


def members_apart(terms: Sequence[Term]) -> list[Term]:
    """`x_i` and `x_j` are two variables, where one is summed over and the other stands beside it."""
    sums = [
        node for term in terms if not term.ops.isdisjoint(OVER_VALUES) for node in term.walk() if node.op in OVER_VALUES
    ]
    outer = {name for term in terms for name in term.free} if sums else set()
    pairs = {
        (own.args[0], other.args[0]): None
        for body, own in (node.args[:2] for node in sums if len(node.args[1].args) == 1)
        for other in body.walk()
        if other.op == own.op == "sym" and other.data == own.data and len(other.args) == 1
    }
    return [
        build.rel(one, r"\ne", other)
        for one, other in pairs
        if one.free != other.free and one.free | other.free <= outer
    ]


def build_divergence(builder: Builder, draft: Draft) -> Term:
    first, second = builder.terms(draft)
    if first.op == second.op == "law":
        first, second = fitted(builder, first, second)
    return build.divergence(first, second)


def random_names(builder: Builder, roots: Sequence[Term], said: Sequence[str]) -> frozenset[str]:
    """Those that are said to be; those that stand alone under a moment; and any other that stands nowhere else.

    Failing all that, a letter is as it is usually written.
    """
    stated, found = set(said), set(said)
    outside = _leaves(builder, roots, stop="expect")
    for averaged in builder.averaged:
        leaves = _leaves(builder, averaged.terms)
        leaves = {name: term for name, term in leaves.items() if name in stated or not _is_an_optimum(name)} or leaves
        alone = {term.data for term in averaged.terms if term.op == "sym"} & leaves.keys()
        own = {name for name in leaves if stem_of(name) in averaged.moment.named or name.startswith(r"\hat")}
        own |= {
            name for name, term in leaves.items() if _letter(name) in conventions.RANDOM_CAPITAL and not term.is_matrix
        }
        is_a_spread = averaged.moment.name in SPREADS
        own |= {name for name in alone if name not in outside or (is_a_spread and name in conventions.GREEK_VARIABLE)}
        has_capital = any(is_capital(stem_of(name)) for name in own)
        usual = {name for name in leaves if _letter(name) in conventions.RANDOM and leaves[name].op == "sym"}
        if not (found & leaves.keys() or has_capital):
            is_noisy = any(_is_an_iterate(term) and name not in outside for name, term in leaves.items())
            given = {name for name in usual if is_noisy and _is_an_iterate(leaves[name])}
            own |= usual - outside.keys() or (usual - given if not own else set())
        hidden = {
            name for name, term in leaves.items() if name not in outside and term.op == "sym" and not term.is_matrix
        }
        if stated & leaves.keys():  # the author has said what is random
            hidden = {name for name in hidden if _letter(name) in conventions.RANDOM}
        own |= {name for name in hidden if _letter(name) not in conventions.CONSTANT and not is_greek(stem_of(name))}
        found |= own | (hidden & {r"\xi", r"\zeta"})
        if found.isdisjoint(leaves):  # an iterate is no constant just because a step size is made from it
            written = {node.data for term in averaged.terms for node in term.free if node.args}
            found |= (written & leaves.keys()) - _written_outside(roots)
    if not found and not builder.reading.is_asked:  # what holds if all are random holds whichever are
        leaves = _leaves(builder, (term for one in builder.averaged for term in one.terms))
        found = {name for name, term in leaves.items() if term.op == "sym" and not term.is_scalar}
        builder.traits.add(Trait.FOREIGN_WORD)
    moved = _moved(builder, roots)
    found -= moved - stated
    if any(len(one.moment.named) > 1 and one.moment.named & moved for one in builder.averaged):
        raise UnsupportedError(r"cannot tell which variable has the law that is differentiated; write x \sim p_\theta")
    events = (one.terms[:1] for one in builder.averaged if one.moment.name == "chance")
    if (builder.averaged and not found) or any(found.isdisjoint(_leaves(builder, event)) for event in events):
        raise UnsupportedError("cannot tell which names are random")
    return frozenset(found)


def _is_an_optimum(name: str) -> bool:
    return name.endswith(("^{*}", r"^{\star}", "_{*}")) and not is_capital(stem_of(name))


def _is_an_iterate(term: Term) -> bool:
    return any(name.data in conventions.ITERATION for index in term.indices for name in index.free)


def _written_outside(terms: Sequence[Term]) -> set[str]:
    own = {term.data for term in terms if term.op == "sym" and term.args != (ZERO,)}  # a start may be given
    return own.union(*(_written_outside(term.args) for term in terms if term.op not in ("sym", "expect")))


def _moved(builder: Builder, roots: Sequence[Term]) -> set[str]:
    """The names that a moment is differentiated by. Were they averaged over, each such derivative would be 0."""
    slopes = {node for root in roots if "diff" in root.ops for node in root.walk() if node.op == "diff"}
    given = _leaves(builder, (term for one in builder.averaged for term in one.terms[one.moment.operands :]))
    return {
        variable.data
        for body, variable in (slope.args for slope in slopes)
        if variable.op == "sym" and variable.data not in _leaves(builder, [body], stop="expect")
    } - given.keys()


def entries_as_members(
    builder: Builder, facts: list[Term], random: frozenset[str]
) -> tuple[list[Term], frozenset[str]]:
    """An array whose entries have moments of their own is made from a family, whose members samples can draw."""
    lawful = {node.data for fact in facts if fact.op == "follows" for node in fact.args[0].walk()}
    stating = (fact for fact in facts if fact.op == "apart" or "expect" in fact.ops)
    entries = {node for fact in stating for node in fact.walk() if node.op == "entry" and node.args[0].op == "sym"}
    members: dict[Term, Term] = {}
    for entry in sorted(entries, key=repr):
        array = entry.args[0]
        sizes = [size for size in array.shape if size != ONE]
        indices = entry.args[1 : 1 + len(sizes)]
        is_general = all(index.op == "sym" for index in indices) and array.rows != ONE and not array.args
        if is_general and array.data in random - lawful and builder.body_of(array) is None:
            members[entry] = build.sym(f"{array.data}_{{{','.join('#' * len(sizes))}}}", *indices)
    for entry, member in members.items():
        array = entry.args[0]
        whole = build.tabulate(member, *zip(member.args, array.shape, strict=False))
        builder.definitions[array.data, ""] = Definition(array, whole)
        random = random - {array.data} | {member.data}
    return [build.substitute(fact, members) for fact in facts], random


def _letter(name: str) -> str:
    return letter(stem_of(name))


def _leaves(builder: Builder, roots: Iterable[Term], stop: str = "") -> dict[str, Term]:
    """The names with no formula that terms rest on, but for indices and sizes."""
    found: dict[str, Term] = {}
    pending, seen = list(roots), set()
    while pending:
        node = pending.pop()
        if node in seen or node.op == stop:
            continue
        seen.add(node)
        name = node.data[0] if node.op == "entrywise" else node.data
        if (body := builder.body_of(node)) is not None:
            pending.append(body)
        elif node.op == "sym" or (node.op in ("call", "entrywise") and name.startswith(r"\hat")):
            found[name] = node
        pending += () if node.op == "sym" else node.args[:1] if node.op in COUNTED else node.args
    return found
