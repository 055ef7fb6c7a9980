"""From syntax to terms in a context, under one reading."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from derive.core import build
from derive.core.build import spell
from derive.core.context import Context, Definition
from derive.core.term import ONE, ZERO, Term
from derive.errors import DeriveError, LimitError, UnsupportedError
from derive.meaning import arithmetic, choices, conditions, differentials, forms, implied
from derive.meaning.choices import Choice, Trait
from derive.meaning.definitions import fit_first_members
from derive.meaning.knowledge import Defined, Fact, Knowledge
from derive.meaning.names import is_word, letter, stem_of
from derive.meaning.reader import Options, Reader
from derive.meaning.shapes import Guesses, ReadAgain
from derive.meaning.survey import Survey
from derive.syntax.tree import Node

MAX_ATTEMPTS = 400
MAX_FACTS = 24
MOMENT_SIGNS = frozenset({"E", r"\mathbb{E}", "Cov", "Var"})
SIZE_LETTERS = ("n", "N", "d", "D", "p", "m", "k", "K", "M")
LOSS_LETTERS = frozenset({"L", "J", r"\ell", "E", "R", r"\Omega"})


@dataclass(frozen=True)
class Meaning:
    terms: tuple[Term, ...]
    context: Context  # with the properties that last
    equations: tuple[tuple[Term, Fact], ...]  # what else the section assumes
    examples: Mapping[Term, Term]
    sources: Mapping[Term, str]  # the LaTeX of each fact
    traits: frozenset[Trait]
    matrices: frozenset[str]
    variables: tuple[Term, ...]
    unread: tuple[tuple[Defined, DeriveError], ...]
    has_equations: bool  # whether or not they were read


@dataclass(frozen=True)
class Attempt:
    choices: frozenset[Choice]
    offered: tuple[Choice, ...]  # the choices that could matter
    outcome: Meaning | DeriveError
    traits: frozenset[Trait]


def interpret(
    knowledge: Knowledge,
    nodes: Sequence[Node],
    options: Options,
    *,
    related: bool = False,
    variable: bool = False,
    ranks: Mapping[str, int] | None = None,
    watch: Callable[[Reader], None] = lambda reader: None,
) -> Attempt:
    """With `related`, the nodes are the two sides of a relation. With `variable`, the last is differentiated by.

    `watch` is shown the reader of each pass.
    """
    guesses = Guesses(fixed=dict(ranks or {}))
    survey = Survey.of(nodes)
    for _ in range(MAX_ATTEMPTS):
        reader = Reader(forms.RULES, knowledge, options, guesses, survey)
        watch(reader)
        before = guesses.present | guesses.running
        outcome: Meaning | DeriveError
        try:
            try:
                outcome = _read(reader, nodes, related, variable)
            except DeriveError as error:
                outcome = error
            except RecursionError:
                outcome = LimitError("this formula and its definitions are nested too deeply")
        except ReadAgain:
            continue
        if not reader.wanted & ((guesses.present | guesses.running) - before):
            return Attempt(options.choices, tuple(reader.offered), outcome, frozenset(reader.traits))
    return Attempt(options.choices, (), LimitError("too many shapes are undeclared; declare them"), frozenset())


def read_written(reader: Reader, nodes: Sequence[Node], related: bool) -> list[Term]:
    if related and implied.has_repeated_index(nodes) and reader.choose(choices.IMPLIED_SUMS):
        nodes = [implied.with_sums(node) for node in nodes]
    texts = reader.survey.texts
    if texts & MOMENT_SIGNS and texts & {"T", r"\top"} and reader.choose(choices.RANDOM_VECTORS):
        reader.shapes.vectors = frozenset("XYZ")
    moving = differentials.operands(reader.knowledge, nodes) if related else ()
    reader.moving = moving if moving and not reader.choose(choices.D_AS_FACTOR) else ()
    terms = [reader.read(node) for node in nodes]
    reader.moving = ()
    return terms


def _read(reader: Reader, nodes: Sequence[Node], related: bool, variable: bool) -> Meaning:
    terms = read_written(reader, nodes, related)
    if variable:
        reader.variables[terms[-1].args[0] if terms[-1].op in ("entry", "row", "column") else terms[-1]] = None
    if related:
        terms = fit_sides(reader, *terms)
    fit_first_members(reader)
    if related:
        _name_the_size(reader, terms)
        _count_the_entries(reader, terms)
    if reader.averaged and not reader.random:
        raise UnsupportedError("cannot tell which names are random")
    traits, offered = set(reader.traits), dict(reader.offered)
    facts = _read_facts(reader) if not reader.options.shallow else []
    reader.traits, reader.offered = traits | (reader.traits & {Trait.UNREAD_FACT}), offered
    opaque = _without_formula(reader, terms)
    shapes = reader.shapes
    names = {term.data for term in reader.seen if term.op == "sym"}
    if not any(shapes.is_loose(term) for term in terms) and Trait.GUESSED_ARRAY not in traits:
        reader.traits.add(Trait.FIRM_SHAPES)
    everything = [*reader.definitions.values(), *opaque]
    shapes.name_unknowns(names | reader.knowledge.taken, [*terms, *(found.body for found in everything)])

    def final(term: Term) -> Term:
        return build.substitute(term, shapes.solved)

    definitions: dict[str, list[Definition]] = {}
    for definition in everything:
        done = replace(definition, target=final(definition.target), body=final(definition.body))
        definitions.setdefault(done.name, []).append(done)
    read = [(final(term), fact) for term, fact in facts]
    context = Context(
        {name: tuple(sorted(found, key=lambda one: len(one.patterns))) for name, found in definitions.items()},
        (*map(final, reader.facts), *(term for term, fact in read if fact.lasting)),
        frozenset(reader.random),
        frozenset(names | reader.knowledge.taken),
    )
    return Meaning(
        tuple(map(final, terms)),
        context,
        tuple((term, fact) for term, fact in read if not fact.lasting),
        {final(name): final(value) for name, value in reader.examples.items()},
        {term: fact.latex for term, fact in read},
        frozenset(reader.traits),
        frozenset(key for key, rank in reader.guesses.ranks.items() if rank == 2),
        tuple(map(final, reader.variables)),
        tuple(reader.failures),
        reader.has_equations,
    )


def _name_the_size(reader: Reader, terms: Sequence[Term]) -> None:
    r"""In `\det(cA) = c^n \det A`, with no shape given, n is the size of A."""
    shapes = reader.shapes
    open_sizes = [size for size in shapes.unknowns if size not in shapes.solved and not size.args]
    if not open_sizes:
        return
    nodes = [node for term in terms for node in term.walk()]
    names = {name for term in terms for name in term.free} | {size for node in nodes for size in node.shape}
    counts = [name for name in names if name.op == "sym" and name.is_scalar and name.data in SIZE_LETTERS]
    if counts and reader.choose(choices.NAMED_SIZE):
        for size in open_sizes:
            shapes.unify(size, min(counts, key=lambda name: SIZE_LETTERS.index(name.data)))


def _count_the_entries(reader: Reader, terms: Sequence[Term]) -> None:
    """In `w^T x = w_1 x_1 + w_2 x_2`, with no shape given, the vectors have two entries."""
    shapes = reader.shapes
    if not shapes.unknowns:
        return
    written: dict[Term, set[int]] = {}
    everything = [*terms, *(found.body for found in reader.definitions.values())]
    for node in (node for term in everything for node in term.walk() if node.op == "entry"):
        array = shapes.resolve(node.args[0])
        for size, index in zip(array.shape, node.args[1:], strict=True):
            if index.op == "num" and size in shapes.unknowns:
                written.setdefault(size, set()).add(int(index.data))
    for size, indices in written.items():
        if min(indices) == 1 < max(indices) == len(indices) and reader.choose(choices.WRITTEN_SIZE):
            shapes.unify(size, build.num(len(indices)))


def fit_sides(reader: Reader, left: Term, right: Term) -> list[Term]:
    shapes = reader.shapes
    for one, other in ((left, right), (right, left)):
        if one.is_scalar and not other.is_scalar and not arithmetic.is_filler(other):
            shapes.promote(one, arithmetic.rank(other))
    left, right = arithmetic.conform(reader, [left, right])
    if left.shape == right.shape:
        return [left, right]
    if right == ONE and left.is_matrix and left.rows == left.cols and reader.choose(choices.ONE_AS_IDENTITY):
        return [left, build.identity(left.rows)]
    for one, other in ((left, right), (right, left)):
        if (one.is_scalar and not one.free and one.op == "num") or (one.is_scalar and other.op == "zeros"):
            return [
                build.broadcast(term, other.shape) if one == ZERO or other.op == "zeros" else term
                for term in (left, right)
            ]
    if (left in reader.lists or arithmetic.is_literal_list(left)) and shapes.match(build.transpose(left), right):
        return [shapes.resolve(build.transpose(left)), shapes.resolve(right)]
    if right.op in ("blocks", "stack") and ONE in right.shape and shapes.match(left, build.transpose(right)):
        return [shapes.resolve(left), shapes.resolve(build.transpose(right))]
    raise reader.misfit(
        f"the left side is {build.describe(left.shape)}, and the right side {build.describe(right.shape)}", left, right
    )


def _read_facts(reader: Reader) -> list[tuple[Term, Fact]]:
    """The assumptions that bear on the names read, and on the names in those."""
    found: list[tuple[Term, Fact]] = []
    tried: set[int] = set()
    letters: set[str] = set()
    reader.shapes.frozen = frozenset(reader.shapes.keys.values())
    while len(tried) < MAX_FACTS:
        names = [term.data for term in reader.seen if term.op in ("sym", "call")] + sorted(reader.guesses.functions)
        new = [stem for stem in map(stem_of, names) if letter(stem) not in letters]
        if not new:
            break
        letters.update(map(letter, new))
        for fact in sorted(
            (fact for stem in new for fact in reader.knowledge.facts_on(stem)), key=lambda fact: fact.place.serial
        ):
            reader.has_equations |= not fact.lasting
            if id(fact) not in tried and (fact.lasting or reader.options.equations):
                tried.add(id(fact))
                if (term := _read_fact(reader, fact)) is not None:
                    found.append((term, fact))
    return found


def _read_fact(reader: Reader, fact: Fact) -> Term | None:
    saved = reader.survey, dict(reader.shapes.solved), dict(reader.variables), dict(reader.dependents)
    reader.survey = Survey.of((fact.node,))
    try:
        if not fact.property:
            return conditions.read_condition(reader, fact.node)
        term = reader.read(fact.node)
        if fact.property in ("binary", "sign", "integer"):
            return build.has_property(term, fact.property)
        if term.is_scalar:
            return (
                build.rel(term, ">" if fact.property.endswith(" definite") else r"\ge", ZERO)
                if "positive" in fact.property
                else None
            )
        term = reader.shapes.square(term)
        return build.has_property(term, fact.property) if term.rows == term.cols else None
    except DeriveError:
        reader.traits.add(Trait.UNREAD_FACT)
        reader.shapes.solved, reader.variables, reader.dependents = saved[1:]
        return None
    finally:
        reader.survey = saved[0]


def _without_formula(reader: Reader, terms: Sequence[Term]) -> list[Definition]:
    """A prediction or an unnamed loss is some function of whatever is differentiated by, and never a constant."""
    if not reader.variables:
        return []
    summands = {part for term in _roots(reader, terms) for part in _summands(term)}
    candidates = dict(reader.dependents)
    for term in reader.seen:
        if term.op == "sym" and term not in candidates and term not in reader.variables:
            stem = stem_of(term.data)
            if term.data in reader.guesses.fixed or spell(term) in reader.guesses.fixed:
                continue
            is_loss = term in summands and letter(stem) in LOSS_LETTERS and term.is_scalar
            is_data = letter(stem) == "x" and reader.knowledge.declared.get(term.data)
            if (
                (term.data.startswith((r"\hat", r"\widehat")) and not is_data)
                or is_loss
                or (is_word(stem) and stem.lower().endswith(("loss", "cost", "loss}", "cost}")))
            ):
                candidates[term] = {}
    has_formula = {template for template, _ in reader.definitions}
    candidates = {
        term: own
        for term, own in candidates.items()
        if term.data not in has_formula or (term in reader.dependents and not (reader.body_of(term) or term.args))
    }
    made: dict[tuple[str, tuple[Term, ...]], Definition] = {}
    for term in candidates:
        downstream = _downstream(reader, term, candidates)
        variables = [name for name in reader.variables if name.data != term.data and name not in downstream]
        if not variables:
            continue
        reader.traits.add(Trait.NO_FORMULA)
        indices = tuple(index if index.op == "num" else build.sym(f"i{place}") for place, index in enumerate(term.args))
        patterns = frozenset(index for index in indices if index.op == "sym")
        shape = build.substitute(term, dict(zip(term.args, indices, strict=True))).shape if term.args else term.shape
        body = build.call(term.data + "{}", *indices, *variables, shape=shape)
        made.setdefault(
            (term.data, indices), Definition(build.sym(term.data, *indices, shape=shape), body, patterns, opaque=True)
        )
    return list(made.values())


def _downstream(reader: Reader, term: Term, candidates: Mapping[Term, Mapping[Term, None]]) -> set[Term]:
    """The variables that themselves depend on a name, so that it cannot depend on them."""
    found = set()
    for variable in reader.variables:
        pending, seen = [variable], {variable}
        while pending:
            node = pending.pop()
            body = reader.body_of(node)
            below = (
                body.free if body is not None else (candidates[node] or reader.variables) if node in candidates else ()
            )
            pending += [name for name in below if name not in seen]
            seen.update(below)
        if any(name.data == term.data for name in seen) and variable not in candidates.get(term, ()):
            found.add(variable)
    if any(term in candidates.get(variable, ()) for variable in candidates.get(term, ())):
        raise UnsupportedError("two names with no formula are each differentiated by the other")
    return found


def _roots(reader: Reader, terms: Sequence[Term]) -> list[Term]:
    bodies = [node.args[0] for term in terms for node in term.walk() if node.op == "diff"]
    return [*(bodies or terms), *(definition.body for definition in reader.definitions.values())]


def _summands(term: Term) -> list[Term]:
    """What is added up in a cost, where a loss would stand."""
    if term.op == "add":
        return [found for part in term.args for found in _summands(part)]
    if term.op == "sum":
        return _summands(term.args[0])
    if term.op == "mul":
        return [found for part in term.args if part.op in ("sum", "add") for found in _summands(part)]
    return [term]
