"""Whether a condition holds under the assumptions, and the conditions that a closed form needs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from derive.algebra.normal.decide import decide
from derive.algebra.state import links, peel, summands
from derive.core import build
from derive.core.context import Context, conjuncts, names_in
from derive.core.operators import apply
from derive.core.term import BINDERS, ONE, TWO, ZERO, Term
from derive.errors import DeriveError
from derive.notation.latex.printer import to_latex
from derive.numeric.compare import compare


def truth(condition: Term, context: Context) -> Literal["always", "never", "sometimes"]:
    """Of a relation. What is undefined everywhere never holds."""
    (left, right), relation = condition.args, condition.data
    if decide(left, relation, right, context):
        return "always"
    with suppress(DeriveError):
        left, right = (build.broadcast(side, condition.shape) for side in condition.args)
        found = compare(left, relation, right, context, seed="condition")
        if found.status == "holds":
            return "always"
        if not found.held and not found.failed:
            return "never"
        if (
            relation == "="
            or compare(left, build.NEGATED[relation], right, context, seed="condition").status == "holds"
        ):
            return "never"
    return "sometimes"


def freed(context: Context, variable: Term) -> tuple[Context, list[Term]]:
    """The context with nothing said of the variable, and the facts that confine it."""
    own = tuple(
        definition
        for definition in context.definitions.get(variable.name, ())
        if variable.args and definition.match(variable.args) is None
    )
    definitions = {name: each for name, each in {**context.definitions, variable.name: own}.items() if each}
    context = replace(context, definitions=definitions, random=context.random - {variable.name})
    facts = [part for fact in context.facts for part in conjuncts(fact)]
    about = [fact for fact in facts if variable.name in context.reach(fact)]
    # An equation that was solved before, such as that some gradient is zero, sets no range.
    ranges = [own for own in about if variable.name in names_in(own) and all(node.op != "diff" for node in own.walk())]
    return replace(context, facts=tuple(fact for fact in facts if fact not in about)) if about else context, ranges


def set_apart(variable: Term, term: Term, context: Context) -> tuple[Term, Term, Context]:
    r"""A name of its own for `\sigma^2`; and for `x_0` beside `x_t`, or the answer would have a case for t = 0.

    Gives all three anew.
    """
    nodes = {node for own in context.formulas(term) for node in own.walk()}
    name = build.sym(to_latex(variable), shape=variable.shape)
    if variable.op == "pow" and variable.is_scalar and variable.args[0].op == "sym" and variable.args[1] == TWO:
        root = variable.args[0]
        name = build.sym(f"{root.name}^2", *root.args)
        powers = (node for node in nodes if node.op == "pow" and node.args[0] == root)
        names = {root: build.sqrt(name), **{node: build.power(name, build.div(node.args[1], TWO)) for node in powers}}
        context = freed(context, root)[0].assuming(build.rel(ZERO, "<", name))
    elif variable.op == "sym" and variable.name not in context.definitions:
        members = {node for node in nodes if node.op == "sym" and node.name == variable.name}
        running = {node.args[1] for node in nodes if node.op in BINDERS}
        names = {} if members <= {variable} or any(running & own.free for own in members) else {variable: name}
    else:
        names = {}
    if not names:
        return variable, term, context
    definitions = {
        key: tuple(
            replace(own, target=build.substitute(own.target, names), body=build.substitute(own.body, names))
            for own in family
        )
        for key, family in context.definitions.items()
    }
    facts = tuple(build.substitute(fact, names) for fact in context.facts)
    return name, build.substitute(term, names), replace(context, definitions=definitions, facts=facts)


def positive_counts(*terms: Term) -> list[Term]:
    """That each size, and each number of terms, is positive, which goes without saying."""
    nodes = [node for term in terms for node in term.walk()]
    counts = [count for node in nodes for count in (*node.shape, *(node.args[3:] if node.op == "sum" else ()))]
    return [build.rel(ZERO, "<", count) for count in dict.fromkeys(counts) if count.op == "sym"]


def positive_names(term: Term) -> list[Term]:
    """That each of its names is positive, but for sizes and indices."""
    counts = {condition.args[1] for condition in positive_counts(term)}
    counts |= {index for name in term.free for arg in name.args for index in arg.free}
    return [build.rel(ZERO, "<", name) for name in sorted(term.free - counts, key=repr) if not name.is_matrix]


def real_if(term: Term, context: Context, asked: Term) -> Iterator[Term]:
    """What its roots and logarithms need, and is not known, nor needed already by what was asked."""
    present = {
        (node.op, node.args[0]) for own in context.formulas(asked) for node in own.walk() if node.op in ("pow", "log")
    }
    context = context.assuming(*positive_counts(term))
    for node in term.walk():
        is_root = node.op == "pow" and node.args[1].op == "num" and node.args[1].value.denominator % 2 == 0
        if (is_root or node.op == "log") and node.args[0].free <= term.free and (node.op, node.args[0]) not in present:
            condition = build.rel(ZERO, r"\le" if is_root else "<", node.args[0])
            if truth(condition, context) != "always":
                yield condition


def is_singular(matrix: Term, context: Context) -> bool:
    """Whether it is so at all values, as XᵀX is where X has fewer rows than columns."""
    size = matrix.rows
    if any(decide(bound, "<", size, context) for bound in rank_bounds(matrix)):
        return True
    with suppress(DeriveError):
        return compare(apply("rank", matrix), "<", size, context, seed="rank").status == "holds"
    return False


def rank_bounds(matrix: Term) -> list[Term]:
    """The likeliest to be the least comes first."""
    if matrix.op == "add":
        return [build.add(*(rank_bounds(part)[0] for part in summands(matrix)))]
    array = peel(matrix)[1]
    if array.op == "sum":
        count = build.add(build.sub(array.args[3], array.args[2]), ONE)
        return [build.mul(count, bound) for bound in rank_bounds(array.args[0])]
    return sorted({link.cols for link in links(array)}, key=lambda size: (size != ONE, size == array.cols, repr(size)))
