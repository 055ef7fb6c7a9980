"""No result leaves the calculus until the numbers, which use none of its rules, agree with it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from derive.algebra.indices import gap
from derive.algebra.state import summands
from derive.calculus.derivation import Check
from derive.core.build import has_property, num, substitute
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import DeriveError, LimitError, UnsupportedError
from derive.numeric.compare import Comparison, compare

SAMPLES = 4
DEEP = 10  # definitions, with those of the adjoints
DEPTHS = (2, 3, 4)


class FailedCheckError(DeriveError):
    """A result that the numbers contradict."""


def verify(subject: Term, result: Term, context: Context, lengths: Sequence[Term] = ()) -> Check:
    """`lengths` are those of the recurrences in a derivative. Then every layer is checked, at each of `DEPTHS`."""
    powers = [node.args[1] for node in result.walk() if node.op == "matpow"]
    if whole := tuple(has_property(name, "integer") for power in powers for name in power.walk() if name.op == "sym"):
        context = context.assuming(*whole)
    if lengths:
        comparisons = _until_failure(_unrolled(subject, result, context, lengths))
        method = f"finite differences (unrolled to depths {', '.join(map(str, DEPTHS))})"
    elif (deep := _deep(subject, result, context)) is not None:
        comparisons, method = [deep], "finite differences along random directions"
    else:
        comparisons = [_compare(subject, result, context, "derivation", SAMPLES)]
        method = "finite differences" if _has_derivative(subject, context) else "direct evaluation"
    if any(comparison.status == "fails" for comparison in comparisons):
        raise FailedCheckError(
            f"the result failed its check against {method}, so it is not shown; "
            "this is a fault in derive, and not in the formula"
        )
    held = [comparison for comparison in comparisons if comparison.status == "holds"]
    if 2 * len(held) <= len(comparisons):
        reason = next(comparison.reason for comparison in comparisons if comparison.status != "holds")
        raise UnsupportedError(f"the result could not be checked, so it is not shown: {reason}")
    return Check(max(each.max_error for each in held), sum(each.held for each in held), method)


def _compare(left: Term, right: Term, context: Context, seed: str, samples: int) -> Comparison:
    """Floats and one direction at each point are enough to agree. It takes more digits and every entry to disagree."""
    with suppress(LimitError):
        comparison = compare(left, "=", right, context, seed=seed, samples=samples, quick=True)
        if comparison.status == "holds":
            return comparison
    return compare(left, "=", right, context, seed=seed, samples=samples)


def _until_failure(comparisons: Iterator[Comparison]) -> list[Comparison]:
    made = []
    for comparison in comparisons:
        made.append(comparison)
        if comparison.failed:
            break
    return made


def _deep(subject: Term, result: Term, context: Context) -> Comparison | None:
    reached = context.reach(subject, result) if context.definitions else ()
    depth = sum(len(context.definitions.get(name, ())) for name in reached)
    if depth < DEEP or subject.op != "diff" or not subject.args[0].is_scalar:
        return None
    from derive.calculus.deep_check import along_directions  # it loads mpmath

    comparison = along_directions(subject.args[0], subject.args[1], result, context, depth)
    return None if comparison.status == "undecided" else comparison


def _has_derivative(term: Term, context: Context) -> bool:
    return term.op == "diff" or any(node.op == "diff" for each in context.formulas(term) for node in each.walk())


def _unrolled(subject: Term, result: Term, context: Context, lengths: Sequence[Term]) -> Iterator[Comparison]:
    counts = {name for length in lengths for name in length.free}
    variable = subject.args[1]
    member = variable if variable.op == "sym" else variable.args[0]
    layers = {name for index in member.args for name in index.free} - counts
    # Where h_{l+1} is defined from W_l, the layers are numbered from 0.
    adjoints = {name for name in result.free if name.data not in context.reach(subject)}
    ahead = max((gap(index, layer) or 0 for name in adjoints for index in name.args for layer in layers), default=0)
    for depth in DEPTHS:
        values = dict.fromkeys(counts, num(depth))
        fixed = _with_values(context, values)
        last = min(sum(part.data for part in summands(substitute(length, values))) for length in lengths)
        for layer in range(1 - ahead, int(last) - ahead + 1) if layers else (1,):
            left, right = (substitute(term, values | dict.fromkeys(layers, num(layer))) for term in (subject, result))
            yield _compare(left, right, fixed, f"layer {layer} of {depth}", 1 if layers else 2)


def _with_values(context: Context, values: dict[Term, Term]) -> Context:
    definitions = {}
    for name, members in context.definitions.items():
        owns = [{old: new for old, new in values.items() if old not in d.patterns} for d in members]
        definitions[name] = tuple(
            replace(d, target=substitute(d.target, own), body=substitute(d.body, own))
            for d, own in zip(members, owns, strict=True)
        )
    facts = tuple(substitute(fact, values) for fact in context.facts if values.keys().isdisjoint(fact.args))
    return replace(context, definitions=definitions, facts=facts)
