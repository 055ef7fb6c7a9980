"""From syntax to terms in a context, under one reading: draft, resolve the names, solve their types, build."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from derive.core import build
from derive.core.context import Context, Definition
from derive.core.term import INFINITY, ONE, ZERO, Term
from derive.errors import DeriveError, LimitError, UnsupportedError
from derive.meaning import choices, conventions, counting, paths, unrolling
from derive.meaning.building import arithmetic, dependence, names, probability
from derive.meaning.building.builder import Builder
from derive.meaning.building.derivatives import whole_of
from derive.meaning.building.rules import RULES
from derive.meaning.choices import Choice, Reading, Trait
from derive.meaning.drafting import derivatives, implied
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.grammar import GRAMMAR
from derive.meaning.knowledge.domains import is_beside_the_point
from derive.meaning.knowledge.heads import stems_below
from derive.meaning.knowledge.records import Defined, Premise
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import Name, bold, is_capital, letter, names_in, stem_of
from derive.meaning.premises import build_premise, constants, draft_differentiated, draft_premise
from derive.meaning.survey import Survey
from derive.meaning.symbols import Symbols
from derive.meaning.trees import core, stems
from derive.meaning.types.constraints import Solver
from derive.meaning.types.kinds import Kinds
from derive.syntax.tree import Node

MAX_PREMISES = 24
ENDLESS = frozenset({r"\infty", "lim"})


@dataclass(frozen=True, slots=True)
class Options:
    choices: frozenset[Choice] = frozenset()
    related: bool = False  # the nodes are the two sides of a relation
    alike: tuple[tuple[int, int], ...] = ()  # other pairs of nodes that have one shape
    variable: bool = False  # the last node is differentiated by
    asked: bool = False  # see `Reading.is_asked`
    equations: bool = False  # read the earlier equations too, and not only the properties
    depth: int | None = None  # definitions deeper than this are left unread, and so are all premises
    horizon: int | None = None  # likewise, but the premises are read
    ranks: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Meaning:
    terms: tuple[Term, ...]
    context: Context  # with the properties in force
    equations: tuple[tuple[Term, Premise], ...]  # what else was stated, oldest first
    examples: Mapping[Term, Term]
    sources: Mapping[Term, Premise]  # of each fact
    traits: frozenset[Trait]
    variables: tuple[Term, ...]
    definitions: tuple[Defined, ...]  # those that it rests on
    unread: tuple[tuple[Defined, DeriveError], ...]
    has_equations: bool  # whether or not they were read
    remarks: tuple[str, ...]
    held: tuple[Premise, ...] = ()  # the words by which a name is constant, where it would not have been
    positive: tuple[str, ...] = ()  # the names that a check took to be so, as LaTeX


@dataclass(frozen=True)
class Attempt:
    choices: frozenset[Choice]
    offered: tuple[Choice, ...]  # the choices that could matter
    outcome: Meaning | DeriveError
    traits: frozenset[Trait]
    interpreter: "Interpreter" = field(compare=False, repr=False)

    @property
    def unread(self) -> list[Name]:
        """The names whose definitions lay beyond the horizon."""
        return self.interpreter.symbols.unread

    @property
    def size(self) -> int:
        """How many names were read, in the statement and all that it rests on."""
        return len(self.interpreter.symbols.of)


def interpret(knowledge: Knowledge, nodes: Sequence[Node], options: Options = Options()) -> Attempt:
    interpreter = Interpreter(knowledge, nodes, options)
    outcome: Meaning | DeriveError
    try:
        outcome = interpreter.run()
    except DeriveError as error:
        outcome = error
    except RecursionError:
        outcome = LimitError("this formula and its definitions are nested too deeply")
    if options.depth is not None and isinstance(outcome, DeriveError):  # what was left unread may be the cause
        return interpret(knowledge, nodes, replace(options, depth=None))
    reading = interpreter.reading
    return Attempt(options.choices, tuple(reading.offered), outcome, frozenset(reading.traits), interpreter)


class Interpreter:
    def __init__(self, knowledge: Knowledge, nodes: Sequence[Node], options: Options) -> None:
        self.knowledge, self.nodes, self.options = knowledge, nodes, options
        self.reading = Reading(options.choices, options.asked)
        statement = Survey(tuple(nodes))
        counts = unrolling.counts_for(statement) if options.related else None
        self._lengths = counts if counts and self.reading.choose(choices.SHORT_SEQUENCE) else None
        if self._lengths:
            self.reading.traits.add(Trait.FOREIGN_WORD)  # a sequence has a model, which is seldom all written down
        self._has_paths = options.related and paths.has_paths(statement)
        from_zero = counting.counted_from_zero(statement, knowledge) if options.related else frozenset()
        self._from_zero = from_zero if from_zero and self.reading.choose(choices.FROM_ZERO) else frozenset()
        if self._is_rewritten:
            self.nodes = list(map(self._written_out, nodes))
            statement = Survey(tuple(self.nodes))
        self.drafter = Drafter(GRAMMAR, knowledge, self.reading, statement)
        self.symbols = Symbols(self.drafter, options.horizon or options.depth)
        self.solver = Solver(Kinds(self.symbols, options.ranks))
        self.builder = Builder(RULES, self.solver.kinds)
        self.terms: list[Term] = []  # with their sizes still unnamed
        self._has_equations = False

    @property
    def _is_rewritten(self) -> bool:
        return bool(self._lengths or self._has_paths or self._from_zero)

    def _written_out(self, node: Node) -> Node:
        node = counting.from_one(node, self._from_zero) if self._from_zero else node
        node = paths.as_paths(node, self.knowledge) if self._has_paths else node
        return unrolling.unrolled(node, self._lengths) if self._lengths else node

    def run(self) -> Meaning:
        builder, reading, options = self.builder, self.reading, self.options
        texts = self.drafter.statement.texts
        if texts & {*conventions.EXPECTATION, "Cov", "Var"} and texts & conventions.TRANSPOSE:
            self.solver.vectors = frozenset("XYZ" if reading.choose(choices.RANDOM_VECTORS) else ())
            builder.kinds.ranks.update(dict.fromkeys(map(bold, self.solver.vectors), 1))
        elif texts >= {"‖‖", r"\cdot"} and (capitals := set(filter(is_capital, self.drafter.statement.values))):
            self.solver.vectors = frozenset(capitals if reading.choose(choices.CAPITAL_VECTORS) else ())
        terms = self._built(self._drafted(self.nodes), [(0, 1)] * options.related + list(options.alike))
        if options.variable:
            builder.variables[whole_of(terms[-1])] = None
        if options.related:
            terms[:2] = fit_sides(builder, *terms[:2])
        for first, second in options.alike:
            builder.sizes.match(terms[first], terms[second])
        names.fit_first_members(builder)
        builder.facts += (*probability.members_apart(terms), *names.layers_in_range(builder, terms))
        if options.related:
            _name_the_size(builder, terms)
            _count_the_entries(builder, terms)
        self.terms = terms
        own = list(builder.used)
        premises = self._premises() if options.depth is None else []
        opaque = dependence.without_formula(builder, terms)
        fixed = constants(builder, builder.variables) if opaque else {}
        held = [fixed[found.name] for found in opaque if found.name in fixed]
        opaque = [found for found in opaque if found.name not in fixed]
        builder.definitions.update({(found.name, f"opaque {place}"): found for place, found in enumerate(opaque)})
        dependence.refuse_unwritten_arguments(builder, terms)
        if dependence.has_hidden_dependence(builder, terms, [term for term, _ in premises if term.op == "follows"]):
            raise UnsupportedError("nothing here is known to depend on the variable; write it as an argument")
        said = [term.args[0].data for term, _ in premises if term.op == "follows" and term.args[0].op == "sym"]
        said += [name for term, premise in premises if premise.quality in RANDOM_QUALITIES for name in _subjects(term)]
        random = probability.random_names(builder, terms, said) if builder.averaged else frozenset()
        if random and random - (fixed := constants(builder)).keys():
            held += [fixed[name] for name in sorted(random.intersection(fixed))]
            random = random.difference(fixed)
        premises = [(term, premise) for term, premise in premises if _says_something(term, random)]
        if random:
            facts, random = probability.entries_as_members(builder, [term for term, _ in premises], random)
            premises = [(fact, premise) for fact, (_, premise) in zip(facts, premises, strict=True)]
        meaning = self._finished(terms, premises, random, [body.defined for body in own if body in builder.built])
        return replace(meaning, held=tuple(held)) if held else meaning

    def variant(self, sides: Sequence[Node | None]) -> list[Term] | None:
        """The relation with a side changed, in which every name keeps its type. None if it needs more definitions."""
        builder = self.builder
        saved = dict(builder.sizes.solved), len(builder.built)
        self.drafter.mentions.clear()
        try:
            drafts = [self._drafted([side])[0] if side else None for side in sides]
            if self.symbols.resolve():
                return None
            self.solver.kinds.enter(None)
            with builder.reusing():
                terms = [builder.term(new) if new else old for new, old in zip(drafts, self.terms, strict=True)]
            terms[:2] = fit_sides(builder, *terms[:2])
            solved = {size: value for size, value in builder.sizes.solved.items() if size not in saved[0]}
            return [build.substitute(term, solved) for term in terms] if saved[1] == len(builder.built) else None
        finally:
            builder.sizes.solved = saved[0]

    def _drafted(self, nodes: Sequence[Node]) -> list[Draft]:
        drafter, choose = self.drafter, self.reading.choose
        if self.options.related:
            if implied.has_repeated_index(self.nodes) and choose(choices.IMPLIED_SUMS):
                nodes = [implied.with_sums(node) for node in nodes]
            moving = derivatives.differentials_in(self.knowledge, drafter.statement)
            varied = None if moving else implied.with_differentials(self.nodes)
            if varied and (own := derivatives.differentials_in(self.knowledge, Survey(tuple(varied)))):
                if implied.varies_an_inverse(self.nodes, self.knowledge) or choose(choices.AS_DIFFERENTIAL):
                    moving, nodes = own, implied.with_differentials(self.nodes, nodes) or nodes
            is_upright = any(node.text == "d" and node.end - node.start > 1 for node in drafter.statement.everything)
            drafter.moving = moving if moving and (is_upright or not choose(choices.D_AS_FACTOR)) else ()
        return [drafter.draft(node) for node in nodes]

    def _built(self, drafts: Sequence[Draft], alike: Sequence[tuple[int, int]]) -> list[Term]:
        self._prepare([*drafts, *self._laws()], alike)
        return [self.builder.term(draft) for draft in drafts]

    def _laws(self) -> list[Draft]:
        """Those of the names under a moment. They show shapes: a Gaussian vector has a matrix for its variance."""
        found: list[Draft] = []
        written = {mention.name.stem for mention in self.drafter.mentions}
        if Trait.MOMENT in self.reading.traits:  # the noise of an estimate lies below it
            defined = filter(None, (self.knowledge.definition(mention.name) for mention in self.drafter.mentions))
            written = written.union(*(stems_below(self.knowledge, one) for one in defined))
        for premise in self.knowledge.premises_on(written) if Trait.MOMENT in self.reading.traits else ():
            if premise.quality == "random" and core(premise.node).text in written:
                with (
                    suppress(DeriveError),
                    self.drafter.elsewhere(Survey((premise.node, *premise.details)), frozenset()),
                ):
                    drafts = draft_premise(self.drafter, premise)
                    found += [Draft("pdf", tuple(drafts))] * (len(drafts) == 2)
        return found

    def _prepare(self, drafts: Sequence[Draft], alike: Sequence[tuple[int, int]] = ()) -> None:
        bodies = self.symbols.resolve()
        self.solver.solve(bodies, drafts, alike)
        for body in bodies:
            names.build_definition(self.builder, body)
        self.solver.freeze()

    def _premises(self) -> list[tuple[Term, Premise]]:
        """Those that bear on the names read, and on the names in those."""
        builder, reading, statement = self.builder, self.reading, self.drafter.statement
        saved = set(reading.traits), dict(reading.offered), dict(reading.remarks), dict(builder.variables)
        found: list[tuple[Term, Premise]] = []
        tried: set[Premise] = set()
        letters: set[str] = set()
        while new := {letter(stem_of(template)) for template in self.symbols.present}.union(self._counts()) - letters:
            is_direct = not letters
            letters |= new
            for premise in (*self._carried(new), *self.knowledge.premises_on(new)):
                if not is_direct and self.knowledge.is_old(premise) and len(set(stems(premise.node))) > 1:
                    continue  # or all that a long paper ever said would come in
                if premise.quality == "set" and any(
                    premise.node.text == name.data for term in self.terms for name in term.free
                ):
                    raise UnsupportedError(f"{premise.node.text} is a set, and sets cannot be read as values")
                is_property = premise.kind == "property"
                is_read = premise not in tried and len(tried) < MAX_PREMISES and (is_property or self.options.equations)
                if not is_read and (is_property or self._has_equations):
                    continue
                if self._is_about_other_members(premise) or is_beside_the_point(premise, statement, self.knowledge):
                    continue
                self._has_equations |= not is_property
                if is_read:
                    tried.add(premise)
                    implied_ = len(builder.facts)
                    found += [(term, premise) for term in self._premise(premise)]
                    del builder.facts[len(builder.facts) if is_property else implied_ :]  # its events are its own
        lasting = reading.traits & {Trait.UNREAD_PREMISE, Trait.UNKNOWN_LAW}
        reading.traits.intersection_update(saved[0])
        reading.traits.update(lasting)
        reading.offered, reading.remarks = saved[1:3]
        if not self.options.equations:
            builder.variables = saved[3]
        order = (*self._carried(letters), *self.knowledge.premises_on(letters))
        return sorted(found, key=lambda pair: order.index(pair[1]))

    def _carried(self, letters: set[str]) -> tuple[Premise, ...]:
        """A definition from another section brings along what that section said of the names."""
        names = (body.defined.name for body in self.symbols.order if self.knowledge.is_old(body.defined))
        said = (self.knowledge.said_with(name.template, name.member, tuple(sorted(letters))) for name in names)
        return tuple({one: None for own in said for one in own})

    def _is_about_other_members(self, premise: Premise) -> bool:
        """`c_3 > 0` says nothing of a claim that has only `c_7`."""
        names = names_in(premise.node)
        if len(names) != 1 or premise.details:
            return False
        (name,) = names
        if not name.indices or any(node.kind != "number" for node in name.indices):
            return False
        read = [mention.name for mention in self.symbols.of if letter(mention.name.stem) == letter(name.stem)]
        is_alike = all(other.template == name.template for other in read)
        return is_alike and name.template not in self.symbols.running and name not in read

    def _counts(self) -> set[str]:
        """The letters that are met only as sizes, indices or densities."""
        met = {letter(stem_of(term.data)) for term in self.builder.seen if term.op == "sym"}
        met |= {text.upper() for text in met & {"x", "y", "z"} if Trait.PROBABILITY in self.reading.traits}
        return met | (conventions.DENSITY | {r"\pi"}) & self.drafter.statement.texts

    def _premise(self, premise: Premise) -> list[Term]:
        builder = self.builder
        saved = dict(builder.sizes.solved), dict(builder.variables), dict(builder.dependents), len(builder.averaged)
        if self._is_rewritten and not premise.quality:
            premise = replace(premise, node=self._written_out(premise.node))
        try:
            with self.drafter.elsewhere(Survey((premise.node, *premise.details)), frozenset()):
                drafts = draft_premise(self.drafter, premise)
            varied = draft_differentiated(self.drafter, premise)
            self._prepare([*drafts, *varied])
            return [*build_premise(builder, premise, drafts), *map(builder.term, varied)]
        except DeriveError:
            self.drafter.mentions.clear()
            self.reading.traits.add(Trait.UNREAD_PREMISE)
            builder.sizes.solved, builder.variables, builder.dependents = saved[:3]
            del builder.averaged[saved[3] :]
            return []

    def _finished(
        self, terms: list[Term], premises: list[tuple[Term, Premise]], random: frozenset[str], used: list[Defined]
    ) -> Meaning:
        builder = self.builder
        taken = {term.data for term in builder.seen if term.op == "sym"} | set(map(stem_of, self.symbols.present))
        builder.sizes.name_unknowns(
            taken | builder.letters, [*terms, *(found.body for found in builder.definitions.values())]
        )

        def final(term: Term) -> Term:
            return build.substitute(term, builder.sizes.solved)

        definitions: dict[str, list[Definition]] = {}
        for found in builder.definitions.values():
            definitions.setdefault(found.name, []).append(
                replace(found, target=final(found.target), body=final(found.body))
            )
        read = [(final(term), premise) for term, premise in premises]
        properties = [term for term, premise in read if premise.kind == "property"]
        context = Context(
            {name: tuple(sorted(found, key=lambda one: len(one.patterns))) for name, found in definitions.items()},
            tuple(dict.fromkeys((*map(final, builder.facts), *self._stated_reals(), *properties))),
            random,
            frozenset(taken),
        )
        return Meaning(
            tuple(map(final, terms)),
            context,
            tuple((term, premise) for term, premise in read if premise.kind != "property"),
            {final(name): final(value) for name, value in builder.examples.items()},
            dict(read),
            frozenset(self.reading.traits),
            tuple(map(final, builder.variables)),
            tuple(used),
            tuple((body.defined, error) for body, error in builder.unread.items() if body in builder.used),
            self._has_equations,
            tuple(self.reading.remarks),
        )

    def _stated_reals(self) -> list[Term]:
        r"""After `x \in \mathbb{R}`, a series that diverges at some x is false there, and not just undefined."""
        if self.drafter.statement.texts.isdisjoint(ENDLESS):
            return []
        declared = (one for one in self.symbols.of.values() if one.declared and not self.knowledge.is_old(one.declared))
        reals = {one.key for one in declared if not one.dimensions and not one.body and not one.mention.indices}
        return [build.rel(term, "<", INFINITY) for term in self.builder.seen if term.op == "sym" and term.data in reals]


RANDOM_QUALITIES = ("random", "independent", "identical")


def _subjects(fact: Term) -> list[str]:
    if fact.op == "rel":
        return []
    nodes = (
        node
        for part in fact.args[: 1 if fact.op == "follows" else None]
        for node in (part.args if part.op == "and" else (part,))
    )
    names = (node.data[0] if node.op == "entrywise" else whole_of(node).data for node in nodes)
    return [name for name in names if isinstance(name, str)]


def _says_something(fact: Term, random: frozenset[str]) -> bool:
    """A law matters only under an expectation, and a name that is only said to be random has none."""
    return fact.op not in ("follows", "apart", "alike") or (
        bool(random) and (fact.op == "follows" or len(fact.args) > 1 or bool(fact.args[0].args))
    )


def _name_the_size(builder: Builder, terms: Sequence[Term]) -> None:
    r"""In `\det(cA) = c^n \det A`, with no shape given, n is the size of A."""
    sizes = builder.sizes
    open_sizes = [size for size in sizes.unknowns if size not in sizes.solved and not size.args]
    if not open_sizes:
        return
    written = {name for term in terms for name in term.free} | {
        size for term in terms for node in term.walk() for size in node.shape
    }
    counts = [name for name in written if name.op == "sym" and name.is_scalar and name.data in conventions.SIZE]
    if counts and builder.choose(choices.NAMED_SIZE):
        for size in open_sizes:
            sizes.unify(size, min(counts, key=lambda name: conventions.SIZE.index(name.data)))


def _count_the_entries(builder: Builder, terms: Sequence[Term]) -> None:
    """In `w^T x = w_1 x_1 + w_2 x_2`, with no shape given, the vectors have two entries."""
    sizes = builder.sizes
    written: dict[Term, set[int]] = {}
    everything = [*terms, *(found.body for found in builder.definitions.values())] if sizes.unknowns else []
    for node in (node for term in everything for node in term.walk() if node.op == "entry"):
        for size, index in zip(sizes.resolve(node.args[0]).shape, node.args[1:], strict=True):
            if index.op == "num" and size in sizes.unknowns:
                written.setdefault(size, set()).add(int(index.data))
    for size, indices in written.items():
        if min(indices) == 1 < max(indices) == len(indices) and builder.choose(choices.WRITTEN_SIZE):
            sizes.unify(size, build.num(len(indices)))


def fit_sides(builder: Builder, left: Term, right: Term) -> list[Term]:
    sizes = builder.sizes
    left, right = arithmetic.conform(builder, [left, right])
    if left.shape == right.shape:
        return [left, right]
    if right == ONE and left.is_matrix and left.rows == left.cols and builder.choose(choices.ONE_AS_IDENTITY):
        return [left, build.identity(left.rows)]
    for one, other in ((left, right), (right, left)):
        if one.is_scalar and (one.op == "num" or other.op == "zeros"):
            is_spread = one == ZERO or other.op == "zeros"
            return [build.broadcast(term, other.shape) if is_spread else term for term in (left, right)]
    if (left in builder.lists or arithmetic.is_literal_list(left)) and sizes.match(build.transpose(left), right):
        return [sizes.resolve(build.transpose(left)), sizes.resolve(right)]
    if right.op in ("blocks", "stack") and ONE in right.shape and sizes.match(left, build.transpose(right)):
        return [sizes.resolve(left), sizes.resolve(build.transpose(right))]
    message = f"the left side is {build.describe(left.shape)}, and the right side {build.describe(right.shape)}"
    raise builder.misfit(message, left, right)
