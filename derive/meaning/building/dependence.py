"""What depends on the variable of a derivative, though no formula says how. It is never taken for a constant."""

import re
from collections.abc import Iterator, Mapping, Sequence

from derive.core import build
from derive.core.context import Definition
from derive.core.operators import total
from derive.core.term import ONE, Term
from derive.errors import UnsupportedError
from derive.meaning import choices, conventions
from derive.meaning.building.builder import Builder
from derive.meaning.choices import Trait
from derive.meaning.knowledge.normalisers import filed
from derive.meaning.names import Name, letter, stem_of

Dependents = Mapping[Term, Mapping[Term, None]]


def without_formula(builder: Builder, terms: Sequence[Term]) -> list[Definition]:
    """A definition, as an unknown function, for each prediction, unnamed loss and the like."""
    if not builder.variables:
        return []
    usual = _usual_dependents(builder, terms) if Trait.DERIVATIVE in builder.traits or builder.reading.is_asked else ()
    candidates: Dependents = {term: {} for term in usual} | builder.dependents
    has_formula = {template for template, _ in builder.definitions}
    candidates = {
        term: own
        for term, own in candidates.items()
        if term.data not in has_formula or (term in builder.dependents and not (builder.body_of(term) or term.args))
    }
    made: dict[tuple[str, tuple[Term, ...]], Definition] = {}
    for term in candidates:
        downstream = _downstream(builder, term, candidates)
        variables = [name for name in builder.variables if name.data != term.data and name not in downstream]
        nearest = [name for name in variables if not any(_is_made_from(builder, one, name) for one in variables)]
        if nearest != variables and not builder.choose(choices.DIRECTLY):
            variables = nearest
        links = _next_links(builder, term, variables, candidates)
        if links and links != variables and not builder.reading.is_asked and builder.choose(choices.LINK_BY_LINK):
            variables = links
        if not variables:
            continue
        if not term.args:
            variables = list(dict.fromkeys(part for name in variables for part in _whole(builder, name, terms)))
        builder.traits.add(Trait.NO_FORMULA)
        indices = tuple(index if index.op == "num" else build.sym(f"i{place}") for place, index in enumerate(term.args))
        shape = build.substitute(term, dict(zip(term.args, indices, strict=True))).shape
        body = build.call(term.data + "{}", *indices, *variables, shape=shape)
        patterns = frozenset(index for index in indices if index.op == "sym")
        made.setdefault(
            (term.data, indices), Definition(build.sym(term.data, *indices, shape=shape), body, patterns, True)
        )
    return list(made.values())


def _next_links(builder: Builder, term: Term, variables: Sequence[Term], candidates: Dependents) -> list[Term]:
    """What a name is differentiated by, but for what it reaches through another of those."""
    own = [name for name in variables if name in candidates[term]]
    reached = [later for name in own for later in candidates.get(name, ())]
    for name in reached:
        reached += [later for later in candidates.get(name, ()) if later not in reached]
    return [
        name for name in own if name not in reached and not any(_is_made_from(builder, one, name) for one in reached)
    ]


def _is_made_from(builder: Builder, name: Term, other: Term) -> bool:
    return name.data != other.data and other.data in names_below(builder, [name])


def _whole(builder: Builder, member: Term, terms: Sequence[Term]) -> list[Term]:
    r"""A loss depends on all of a family: on a weighted sum of the members that `\sum_i` or a free index can reach."""
    found = [(name, sums) for term in terms for name, sums in _variables(builder, term, ()) if name.data == member.data]
    is_one_member = all(name == member and not _running(name, sums) for name, sums in found)
    if not member.args or (is_one_member and len(member.args) == 1):
        return [member]
    return [_weighted(name, _running(name, sums)) for name, sums in found] or [member]


def _variables(builder: Builder, term: Term, sums: tuple[Term, ...]) -> Iterator[tuple[Term, tuple[Term, ...]]]:
    """Each that is differentiated by, with the sums that it stands in."""
    if term.op == "diff":
        yield term.args[1], sums
    found = builder.definitions.get((term.data, "*")) if term.op == "sym" else None
    if found and found.body.op == "diff" and (patterns := found.match(term.args)) is not None:
        yield build.substitute(found.body.args[1], patterns), sums
    for arg in term.args if term.op != "sym" else ():
        yield from _variables(builder, arg, (*sums, term) if term.op == "sum" else sums)


def _running(member: Term, sums: Sequence[Term]) -> dict[Term, tuple[Term, ...]]:
    return {one.args[1]: one.args[2:] for one in sums if one.args[1] in member.args}


def _weighted(member: Term, ranges: Mapping[Term, tuple[Term, ...]]) -> Term:
    indices = [build.sym(f"place {axis}") for axis in range(len(member.args))]
    weight = build.sym(f"weight {stem_of(member.data)}" + "_{#}" * len(indices), *indices, shape=member.shape)
    term = total(build.mul(weight, member.with_args(tuple(indices))))
    for index, own in zip(indices, member.args, strict=True):
        term = build.over("sum", term, index, *ranges.get(own, (own, build.add(own, ONE))))
    return term


def _usual_dependents(builder: Builder, terms: Sequence[Term]) -> Iterator[Term]:
    bodies = [node.args[0] for term in terms for node in term.walk() if node.op == "diff"]
    roots = [*(bodies or terms), *(definition.body for definition in builder.definitions.values())]
    summands = {part for root in roots for part in _summands(root)}
    stems = {stem_of(variable.data) for variable in builder.variables}
    names = {variable.data for variable in builder.variables}
    names |= {stem_of(name) for name in names if any(i.op != "num" for v in builder.variables for i in v.args)}
    for term in builder.seen:
        if term.op != "sym" or term in builder.variables or {term.data, build.spell(term)} & builder.kinds.fixed.keys():
            continue
        stem = stem_of(term.data)
        is_declared = bool(builder.knowledge.members("declared", term.data))
        accent, _, inner = stem.partition("{")
        is_prediction = (
            accent in (r"\hat", r"\widehat") and letter(stem) not in "AG" and not (letter(stem) == "x" and is_declared)
        )
        is_statistic = accent in (r"\bar", r"\overline") and inner[:-1] in names
        is_loss = term in summands and letter(stem) in conventions.LOSS and term.is_scalar and not is_declared
        is_labelled = letter(stem) not in conventions.RATE | conventions.POSITIVE and any(
            term.data.endswith(f"_{{{own}}}") for own in stems if letter(own) in conventions.PARAMETER | {r"\lambda"}
        )
        is_labelled |= any(_is_said_to_depend(builder, term.data, own) for own in stems)
        if is_prediction or is_statistic or is_loss or is_labelled or letter(stem).lower() in conventions.LOSS_WORDS:
            yield term


def _is_said_to_depend(builder: Builder, template: str, variable: str) -> bool:
    r"""By the words, by a superscript such as `\pi_\theta`, or as the normaliser of a model."""
    if builder.knowledge.setting(f"cause of {stem_of(template)}") == variable:
        return True
    if letter(variable) not in conventions.PARAMETER:
        return False
    is_a_normaliser = template == "Z" and builder.knowledge.definition(filed(Name(template))) is not None
    return is_a_normaliser or re.search(rf"\^.*_\{{{re.escape(variable)}\}}", template) is not None


def refuse_unwritten_arguments(builder: Builder, terms: Sequence[Term]) -> None:
    """A function or a density that depends on a variable which it does not take; a value, under a mean."""
    if not any({"diff", "average", "limit"} & term.ops for term in terms) and not builder.variables:
        return
    _refuse_still_parts(builder, terms)
    moving = [node.args[:2] for term in terms for node in term.walk() if node.op in ("diff", "average")]
    moving += [(terms[0], variable) for variable in builder.variables if builder.reading.is_asked]
    has_formula = {template for template, _ in builder.definitions}
    for body, variable in (pair for pair in moving if pair[1].op == "sym"):
        ops = ("call", "entrywise", "density", *["sym"] * (variable not in builder.variables))
        for node in (node for node in body.walk() if node.op in ops and node.name not in has_formula):
            if variable not in node.free and _is_said_to_depend(builder, node.name, stem_of(variable.data)):
                raise UnsupportedError(f"{stem_of(node.name)} depends on {variable.data}; write that as an argument")


def _refuse_still_parts(builder: Builder, terms: Sequence[Term]) -> None:
    r"""The `w_\lambda` of a limit over λ, and the `h(x)` of a mean over h, would not move with them."""
    has_formula = {template for template, _ in builder.definitions}
    binders = (node for term in terms for node in term.walk() if node.op in ("average", "limit"))
    for binder in (node for node in binders if node.args[1].op == "sym"):
        body, variable = binder.args[:2]
        for node in (one for one in body.walk() if one.op in ("sym", "call", "entrywise") and variable not in one.free):
            if node.op != "sym" and node.name == variable.name:
                raise UnsupportedError(f"a mean or a limit over a function, as {node.name} is, is not known to derive")
            if binder.op == "limit" and f"_{{{variable.name}}}" in node.name and node.name not in has_formula:
                raise UnsupportedError(f"{stem_of(node.name)} depends on {variable.name}; write that as an argument")


def has_hidden_dependence(builder: Builder, terms: Sequence[Term], laws: Sequence[Term]) -> bool:
    r"""Whether a variable stands only under `\partial`, so that all its derivatives would vanish for want of it."""
    formulas = (*terms, *(found.body for found in builder.definitions.values()))
    derivatives = [node for term in formulas if "diff" in term.ops for node in term.walk() if node.op == "diff"]
    if not derivatives or builder.reading.is_asked:
        return False
    written = names_below(builder, [*laws, *(node.args[0] for node in derivatives)])
    for node in derivatives:
        variable = next(part for part in node.args[1].walk() if part.op == "sym")
        if variable.data not in written and variable in builder.variables:
            below = names_below(builder, [node.args[0]])
            if any(letter(stem_of(name)) not in conventions.CONSTANT for name in below):
                return True
    return False


def names_below(builder: Builder, terms: list[Term]) -> set[str]:
    """Those that the terms rest on. What a derivative is taken by, and a function's parameters, are none."""
    found: set[str] = set()
    seen: set[tuple[Term, frozenset[Term]]] = set()
    pending = [(term, frozenset[Term]()) for term in terms]
    while pending:
        node, own = item = pending.pop()
        if item in seen or node in own:
            continue
        seen.add(item)
        pending += [(arg, own) for arg in (node.args[:1] if node.op == "diff" else node.args)]
        if node.op in ("sym", "call", "entrywise", "density"):
            name = node.data if node.op in ("sym", "call") else node.data[0]
            formulas = (one for (template, _), one in builder.definitions.items() if template == name)
            pending += [(one.body, frozenset(one.parameters)) for one in formulas if name not in found]
            found.add(name)
    return found


def _downstream(builder: Builder, term: Term, candidates: Dependents) -> set[Term]:
    """The variables that themselves depend on a name, so that it cannot depend on them."""
    found = set()
    for variable in builder.variables:
        pending, seen = [variable], {variable}
        while pending:
            node = pending.pop()
            body = builder.body_of(node)
            below = body.free if body else (candidates[node] or builder.variables) if node in candidates else ()
            pending += [name for name in below if name not in seen]
            seen.update(below)
        if any(name.data == term.data for name in seen) and variable not in candidates.get(term, ()):
            found.add(variable)
    if any(term in candidates.get(variable, ()) for variable in candidates.get(term, ())):
        raise UnsupportedError("two names with no formula are each differentiated by the other")
    return found


def _summands(term: Term) -> list[Term]:
    """What is added up in a cost, where a loss would stand."""
    if term.op in ("add", "sum"):
        return [found for part in (term.args if term.op == "add" else term.args[:1]) for found in _summands(part)]
    if term.op == "mul":
        return [found for part in term.args if part.op in ("sum", "add") for found in _summands(part)]
    return [term]
