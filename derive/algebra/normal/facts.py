"""Assumptions, as properties of names, known signs and rewriting rules."""

from collections.abc import Iterable
from contextlib import suppress

from derive.algebra.normal.forms import UNIT, Form, NoFormError, OutOfWorkError, constant, in_order, single
from derive.algebra.normal.frames import Strategy
from derive.algebra.normal.lowering import Lowering
from derive.algebra.normal.signs import NONNEGATIVE, NONZERO, NOUGHT, SIGNS_OF
from derive.algebra.properties import RUNNING_INDICES, Properties, family
from derive.core import build
from derive.core.context import Context
from derive.core.term import Term

_FIRST_PARAMETER = 1000  # past the number of any index that lowering makes


def relevant_facts(context: Context, *terms: Term) -> tuple[Term, ...]:
    """Those that share a name with the terms, or with another such fact."""
    if not context.facts:
        return ()
    names = _names(context, *terms)
    pending = {fact: context.reach(fact) for fact in context.facts}
    while near := [fact for fact, own in pending.items() if not own.isdisjoint(names)]:
        for fact in near:
            names |= pending.pop(fact)
    return tuple(fact for fact in dict.fromkeys(context.facts) if fact not in pending)


def _names(context: Context, *terms: Term) -> set[str]:
    sizes = {size for term in terms for node in term.walk() for size in node.shape}
    return context.reach(*terms, *sizes)


def lowering_under(facts: Iterable[Term], context: Context, strategy: Strategy) -> Lowering:
    lowering = Lowering(context, strategy)
    ring = lowering.ring
    # Properties change how names are lowered, and equations what is made of them, so they come first.
    properties = lowering.properties = Properties(facts, context)
    for name in properties.families("binary"):
        ring.binary.add(name)
        ring.learn(ring.member(name), NONNEGATIVE)
        ring.learn(UNIT - ring.member(name), NONNEGATIVE)
    for name in properties.families("sign"):
        ring.unit.add(name)
        ring.learn(ring.member(name), NONZERO)
    rest = [fact for fact in properties.others if not _is_observed(lowering, fact)]
    for fact in sorted(rest, key=lambda fact: (fact.op, fact.relation) != ("rel", "=")):
        _assume(lowering, fact)
        if (fact.op, fact.relation) == ("rel", "=") and (general := _for_every_member(lowering, fact)) != fact:
            _assume(lowering, general)
    return lowering


def _is_observed(lowering: Lowering, fact: Term) -> bool:
    """Whether it gives the value that a random name was seen to have, which says nothing of a mean."""
    return (fact.op, fact.relation) == ("rel", "=") and any(
        one.op == "sym" and one.name in lowering.context.random and not lowering.is_random(other)
        for one, other in (fact.args, fact.args[::-1])
    )


def _for_every_member(lowering: Lowering, fact: Term) -> Term:
    """An equation such as that row i sums to one, with i standing for any row."""
    sizes: dict[Term, Form] = {}
    for node in fact.walk():
        if node.op in ("entry", "row", "column"):
            shape = node.args[0].shape[node.op == "column" :]
            sizes |= {index: lowering.size(size) for index, size in zip(node.args[1:], shape, strict=False)}
        elif node.op == "sym":
            sizes = dict.fromkeys(node.args, lowering.ring.unbounded) | sizes
    counts = {name for node in fact.walk() for size in (*node.shape, *node.args[3:]) for name in size.free}
    free = [index for index in sizes if index in fact.free - counts and lowering.context.lookup(index) is None]
    running = [index for index in free if index.name in RUNNING_INDICES]
    indices = (lowering.ring.index(number, sizes[index]) for number, index in enumerate(running, _FIRST_PARAMETER))
    return build.substitute(
        fact, {old: lowering.stand_in(single(new)) for old, new in zip(running, indices, strict=True)}
    )


def _assume(lowering: Lowering, fact: Term) -> None:
    ring = lowering.ring
    try:
        if fact.op == "rel":
            left, right = (build.broadcast(side, fact.shape) for side in fact.args)
            gaps, signs = list(lowering.entries(build.sub(right, left))), SIGNS_OF[fact.relation]
        else:
            gaps, signs = [test - UNIT for test in lowering.entries(build.indicator(fact))], NOUGHT
    except OutOfWorkError:
        raise
    except NoFormError:
        return  # a fact that is left out costs a proof at worst
    if (signs == NONZERO or fact.op != "rel") and not fact.is_scalar:
        return  # it may say only that some entry differs
    if fact.op == "rel" and signs != NOUGHT:
        low, high = fact.args
        for subject, bound, side in ((low, high, -1), (high, low, 1)):
            if bound.op in ("num", "zeros") and (name := family(subject)) is not None:
                ring.learn((ring.member(name) - constant(bound.data or 0)).scaled(side), signs)
    for gap in gaps:
        ring.learn(gap, signs)
        if signs == NOUGHT and gap:
            with suppress(NoFormError):
                rule = ring.rule_from(gap, [atom for atom in in_order(gap.free) if atom.kind == "index"])
                ring.rules += [rule] if rule else []
            ring.has_equations = True
            ring.forget()
            lowering.frame.done.clear()
