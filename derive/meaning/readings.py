"""The readings of a statement, the likeliest first."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from heapq import heappop, heappush
from itertools import count

from derive.core import build
from derive.core.context import Context, Definition
from derive.core.term import BINDERS, Term
from derive.errors import DeriveError, NotationError, UnsupportedError
from derive.meaning.choices import LOG_BASES, Choice
from derive.meaning.interpret import Attempt, Meaning, Options, interpret
from derive.meaning.knowledge.store import Knowledge
from derive.syntax.tree import Node

MAX_READINGS = 14


def readings(
    knowledge: Knowledge,
    nodes: Sequence[Node],
    options: Options,
    is_wanted: Callable[[Choice], bool] = bool,
    first: Attempt | None = None,
) -> Iterator[Attempt]:
    """A reading costs what its choices do. It has at most two, and one that is only possible stands alone."""
    order = count()
    queue: list[tuple[int, int, frozenset[Choice]]] = [(0, next(order), frozenset())]
    queued = {queue[0][2]}
    for _ in range(MAX_READINGS):
        if not queue:
            return
        cost, _, taken = heappop(queue)
        if not all(map(is_wanted, taken)):
            continue
        attempt = first or interpret(knowledge, nodes, replace(options, choices=options.choices ^ taken))
        first = None
        yield attempt
        for choice in attempt.offered if len(taken) < 2 else ():
            both = taken | {choice}
            is_far_fetched = taken and any(one.standing == "possible" for one in both)
            if both not in queued and not is_far_fetched and not both >= LOG_BASES:
                queued.add(both)
                heappush(queue, (cost + choice.cost + 2 * len(taken), next(order), both))


def sensible_reading(knowledge: Knowledge, nodes: Sequence[Node], options: Options) -> Meaning:
    """The first that makes sense, for an expression to work out. A cost is a scalar if any reading makes it one."""
    found: list[Meaning | DeriveError] = []
    for attempt in readings(knowledge, nodes, replace(options, asked=True, equations=True)):
        outcome = attempt.outcome
        if all(choice.standing != "possible" for choice in attempt.choices ^ options.choices):
            found.append(outcome)
            if isinstance(outcome, Meaning) and (not options.variable or outcome.terms[0].is_scalar):
                break
    else:
        outcome = next((one for one in found if isinstance(one, Meaning)), found[0])
    if isinstance(outcome, DeriveError):
        raise outcome
    for defined, error in outcome.unread:
        kind = NotationError if isinstance(error, NotationError) else UnsupportedError
        raise kind(f"the definition of {defined.name} cannot be used: {error.message}")
    return outcome


def with_examples(meaning: Meaning, examples: Mapping[Term, Term] | None = None) -> Context:
    """The context with the earlier equations and the example values in force."""
    context, examples = meaning.context, meaning.examples if examples is None else examples
    if not examples and not meaning.equations:
        return context
    everything = [*meaning.terms, *(found.body for members in context.definitions.values() for found in members)]
    counting = {name for term in everything for node in term.walk() for part in _counts(node) for name in part.free}
    definitions = dict(context.definitions)
    # Where a derivative was set to zero, its variable goes on varying.
    lasting = (term for term, premise in meaning.equations if not premise.details and premise.kind != "case")
    facts = [*context.facts, *(term for term in lasting if all(node.op != "diff" for node in term.walk()))]
    for name, value in examples.items():
        if name in counting or name.args or name.data in context.random:
            facts.append(build.rel(name, "=", value))
        else:
            definitions[name.data] = (Definition(name, value),)
    return replace(context, definitions=definitions, facts=tuple(facts))


def _counts(term: Term) -> tuple[Term, ...]:
    """The parts of a node that are sizes or indices."""
    indices = term.args[2:] if term.op in BINDERS else term.args[1:] if term.op in ("entry", "row", "column") else ()
    return (*term.shape, *indices, *(term.args if term.op == "sym" else ()))
