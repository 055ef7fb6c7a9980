"""The names that a term rests on, and how they were read."""

from dataclasses import dataclass

from derive.core.context import Context, names_in
from derive.core.term import BINDERS, Term
from derive.notation.latex.printer import to_latex

_MOVING = ("diff", "argmin", "argmax")


def inputs(term: Term, context: Context) -> list[Term]:
    """The names that have no formula, in the term or in what it is defined from."""
    names = set(term.free)
    for name in context.reach(term) & context.definitions.keys():
        for definition in context.definitions[name]:
            names |= definition.body.free - definition.patterns - set(definition.parameters)
    return sorted(
        (name for name in names if not (found := context.lookup(name)) or found[0].opaque),
        key=_alphabetical,
    )


def _alphabetical(name: Term) -> tuple[str, str]:
    return to_latex(name).lstrip("\\").lower(), name.name


@dataclass(frozen=True, slots=True)
class Reading:
    """Sizes and indices are left out, and one member stands for its family."""

    names: tuple[Term, ...]  # those with no formula, and the variables
    constant: tuple[Term, ...]  # those of them that stay as they are while the variables move


def reading_of(term: Term, context: Context, unknown: Term | None = None) -> Reading:
    nodes = [node for formula in context.formulas(term) for node in formula.walk()]
    variables = [*([unknown] if unknown else []), *(node.args[1] for node in term.walk() if node.op in _MOVING)]
    moving = {name for variable in variables for name in names_in(variable, top=variable.op != "and")}
    counts = (part for node in nodes for part in (*node.shape, *_counts(node)))
    left_out = {name.name for count in counts for name in count.free if not name.args}
    left_out |= {own.name for family in context.definitions.values() for each in family for own in each.patterns}
    free = {name.name for name in inputs(term, context)}
    found: dict[str | Term, Term] = {}
    for node in nodes:
        is_function = node.op in ("call", "entrywise") and not context.lookup(node)
        is_name = node.op == "sym" and node.name in (free | moving) - left_out
        if is_name or (is_function and not _stands_in(node, context)):
            found.setdefault(node if all(index.op == "num" for index in node.indices) and is_name else node.name, node)
    names = sorted(found.values(), key=lambda name: (name.name not in moving, name.op != "sym", *_alphabetical(name)))
    fixed = [name for name in names if name.op == "sym" and not moving & context.reach(name)]
    return Reading(tuple(names), tuple(fixed) if variables else ())


def _counts(node: Term) -> tuple[Term, ...]:
    if node.op in ("sym", "call", "entrywise", "density"):
        return node.indices
    if node.op in ("entry", "row", "column") or (node.op in BINDERS and len(node.args) == 4 and node.op != "integral"):
        return node.args[1:]
    return ()


def _stands_in(call: Term, context: Context) -> bool:
    """For the formula of a name that has none."""
    return any(own.opaque and call in own.body.walk() for family in context.definitions.values() for own in family)
