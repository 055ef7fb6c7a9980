"""Each name of a statement, and of the definitions that it rests on, resolved once to what it stands for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from derive.errors import DeriveError, LimitError
from derive.meaning import choices, conventions
from derive.meaning.choices import Trait
from derive.meaning.drafting.draft import ALL, Draft, Mention
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.entries import Owner, owners_of
from derive.meaning.knowledge.heads import stems_below
from derive.meaning.knowledge.records import SAMPLE, Declared, Defined, Reach
from derive.meaning.leibniz import split_fraction
from derive.meaning.names import (
    Name,
    Parts,
    bold,
    is_capital,
    letter,
    light,
    lone_name,
    names_in,
    parameter_name,
    parts_of,
    without_square,
)
from derive.meaning.survey import Survey
from derive.meaning.trees import core, factors, stems, terms_of, unscripted, unsigned
from derive.syntax.tree import EMPTY, Node

MAX_AXES = 6


@dataclass(eq=False)
class Body:
    """A definition, drafted. With `array`, it gives the entries of that name."""

    defined: Defined
    array: str = ""
    draft: Draft | None = None
    error: DeriveError | None = None
    indices: tuple[Draft, ...] = ()
    parameters: tuple[Draft, ...] = ()
    mentions: list[Mention] = field(default_factory=list)
    is_recurrent: bool = False  # it is met again on the way down from it
    depth: int = 0


@dataclass(eq=False)
class Symbol:
    mention: Mention
    within: Body | None
    key: str = ""  # names that share one share a guessed shape
    declared: Declared | None = None
    dimensions: tuple[Draft, ...] = ()  # of a mean, how many it is of
    body: Body | None = None
    family: list[Body] = field(default_factory=list)  # the other members that its indices may reach
    owners: list[Owner] = field(default_factory=list)  # the arrays that it may be an entry of, likeliest first
    mean_of: Mention | None = None  # the `x_i` of `\bar x`
    is_intercept: bool = False
    is_layered: bool = False  # its sizes may change with its index

    @property
    def has_a_shape(self) -> bool:
        r"""`A : V \to V` declares none."""
        return self.declared is not None and (self.declared.domain is None or bool(self.declared.dimensions))


class Symbols:
    """Definitions more than `depth` deep are left unread."""

    def __init__(self, drafter: Drafter, depth: int | None = None) -> None:
        self.drafter, self.knowledge, self.reading = drafter, drafter.knowledge, drafter.reading
        self.of: dict[Mention, Symbol] = {}
        self.order: list[Body] = []  # each after those that it uses
        self.present: set[str] = set()  # the templates that are written
        self.running: set[str] = set()  # those of them that have an index which is no numeral
        self.unread: list[Name] = []  # those whose definitions lie too deep
        self._layered: set[str] = set()
        self._bodies: dict[tuple[Defined, str], Body] = {}
        self._general: dict[str, Body] = {}
        self._placed: set[Body] = set()
        self._depth = depth
        self._held = self._held_fixed()

    def resolve(self) -> list[Body]:
        """Take in all that was mentioned since the last call, and give the definitions that this brought in."""
        fresh: list[Symbol] = []
        before = dict(self._bodies), dict(self._general)
        try:
            self._bind(self._adopt(None), fresh)
            while more := [pair for symbol in list(fresh) for pair in self._relate(symbol)]:
                self._bind(more, fresh)
        except DeriveError:  # reading goes on without a premise that fails, so nothing may be left half resolved
            self._bodies, self._general = before
            for symbol in fresh:
                del self.of[symbol.mention]
            raise
        for symbol in fresh:
            self._settle(symbol)
        done = len(self.order)
        self._sort(body for symbol in fresh if not symbol.within for body in self._reached(symbol.mention))
        return self.order[done:]

    def general_member(self, template: str) -> Body | None:
        return self._general.get(template)

    def _take_mentions(self) -> list[Mention]:
        taken, self.drafter.mentions = self.drafter.mentions, []
        return taken

    def _bind(self, queue: list[tuple[Mention, Body | None]], fresh: list[Symbol]) -> None:
        for mention, within in queue:  # it grows as definitions are drafted
            if mention in self.of:
                continue
            symbol = self.of[mention] = Symbol(mention, within)
            fresh.append(symbol)
            self._note(mention)
            self._declare(symbol)
            queue += self._adopt(within)
            for body in self._define(symbol):
                queue += [(inner, body) for inner in body.mentions]

    def _note(self, mention: Mention) -> None:
        name = mention.name
        self.present.add(name.template)
        if any(node.kind != "number" for node in name.indices):
            self.running.add(name.template)
            is_raised = "^" in name.template and (len(name.indices) == 1 or "[#]" in name.template)
            if is_raised and not conventions.LAYER.isdisjoint(stems(name.indices[0])):
                self._layered.add(name.template)

    def _declare(self, symbol: Symbol) -> None:
        name = symbol.mention.name
        declared = self.drafter.declaration(name) or self._of_its_family(name) or self._of_its_stem(name)
        if declared is None or _is_another_member(name, declared.name):
            return
        if declared.dimensions and name.template in self.drafter.statement.counts:
            return
        if declared.domain == () and self.knowledge.is_old(declared) and name.stem in conventions.ANY_FUNCTION:
            return  # the f of another section was of one number
        beside = tuple(sorted(symbol.mention.survey.values))
        # The `\Sigma_0` of a prior need not be as large as the Σ of the noise.
        is_borrowed = name.member == "0" and is_capital(name.stem) and not declared.name.indices
        if (
            is_borrowed
            or self.knowledge.is_old(declared)
            or self.knowledge.is_superseded(declared.name.template, declared.name.member, beside)
        ):
            self.reading.traits.add(Trait.OLD_DECLARATION)
            if self.reading.choose(choices.NEW_SHAPES):
                return
        elif declared.dimensions and EMPTY not in declared.dimensions:
            self.reading.traits.add(Trait.DECLARED_ARRAY)
        symbol.declared = declared
        with self.drafter.elsewhere(Survey(declared.dimensions), declared.name.patterns):
            symbol.dimensions = tuple(
                ALL if node is EMPTY or self._is_no_size(node) else self.drafter.index(node)
                for node in declared.dimensions
            )

    def _is_no_size(self, node: Node) -> bool:
        r"""`\dim(f)` names an array, whose own size might lead back here."""
        declared = map(self.knowledge.declaration, names_in(node))
        return any(one and one.dimensions for one in declared)

    def _of_its_family(self, name: Name) -> Declared | None:
        r"""After `x_1, \ldots, x_n \in \mathbb{R}^d`, any `x_i` has that shape."""
        if all(node.kind == "number" for node in name.indices) or "[" in name.template:
            return None
        members = self.knowledge.declarations(name.template)
        is_alike = len(members) > 1 and all(other.dimensions == members[0].dimensions for other in members)
        return members[0] if is_alike else None

    def _of_its_stem(self, name: Name) -> Declared | None:
        """`w_t` and `w^*` have the shape declared for `w`."""
        is_step = all(node.text in conventions.TIME | {"0"} or node.kind == "sum" for node in name.indices)
        if not is_step or name.template.removeprefix(name.stem) not in ("_{#}", "^{*}", r"^{\star}"):
            return None
        declared = self.knowledge.declaration(Name(name.stem))
        return declared if declared and declared.domain is None else None

    def _define(self, symbol: Symbol) -> list[Body]:
        """Gives the bodies that are new."""
        name, within = symbol.mention.name, symbol.within
        depth = within.depth + 1 if within else 1
        if self._depth is not None and depth > self._depth:
            self.unread += [name] * bool(name.indices or self.drafter.definition(name) or self.by_entries(name, within))
            return []
        if name.template in self._held:
            return []
        defined = self.drafter.definition(name)
        if defined and (
            self._is_hidden(defined, within) or (_is_a_model(defined) and self.reading.choose(choices.AS_DATA))
        ):
            return []
        new: list[Body] = []
        if defined is not None:
            symbol.body = self._body(defined, "", depth, new)
        elif entries := self.by_entries(name, within):
            symbol.body = self._body(entries, name.template, depth, new)
        if (defined and defined.name.patterns) or any(node.kind != "number" for node in name.indices):
            members = self.drafter.definitions(name.template)
            others = (member for member in members if defined is None or member.name != defined.name)
            symbol.family = [self._body(member, "", depth, new) for member in others]
        return new

    def _is_hidden(self, defined: Defined, within: Body | None) -> bool:
        """Inside a definition, its own name is free, and so is a parameter that meant something else before."""
        if within is None or defined.name.patterns:
            return False
        if defined is within.defined:
            return True
        if defined.name not in map(parameter_name, within.defined.parameters):
            return False
        if not defined.parameters and self._leads_to_a_variable(defined, within.defined):
            return False
        apart = self.knowledge.between(*((one.name.template, one.name.member) for one in (defined, within.defined)))
        return (bool(defined.parameters) and apart > Reach.PARAGRAPH) or defined.is_example or apart is Reach.DOCUMENT

    def _leads_to_a_variable(self, parameter: Defined, function: Defined) -> bool:
        r"""A loss `L(\hat y, y)` that is differentiated by a weight is taken at the network's prediction."""
        fractions = (one for one in self.drafter.statement.derivatives if lone_name(one.body) == function.name)
        variables = {name for one in fractions for node in one.variables for name in names_in(node)}
        stems_ = {name.stem for name in variables} - set(stems(function.body))
        return not stems_.isdisjoint(stems_below(self.knowledge, parameter)) if stems_ else False

    def by_entries(self, name: Name, within: Body | None = None) -> Defined | None:
        """The definition of `s_i`, where `s` itself has none."""
        if name.indices or self.drafter.definition(name):
            return None
        declared = self.drafter.declaration(name)
        for stem in dict.fromkeys((name.template, light(name.template))):
            for count in range(1, MAX_AXES + 1) if declared or is_capital(name.stem) else (1, 2):
                defined = self.drafter.usable(self.knowledge.defined(f"{stem}_{{{','.join('#' * count)}}}", "*"))
                if not defined or defined.parameters or (within and within.defined is defined):
                    continue
                letters = [node.text for node in defined.name.indices if node.kind == "name"]
                is_of_steps = count == 1 and letters[:1] and letters[0] in conventions.TIME
                if (
                    len(set(letters)) == count
                    and not is_of_steps
                    and not {stem, name.template} & set(stems(defined.body))
                ):
                    return defined
        return None

    def _body(self, defined: Defined, array: str, depth: int, new: list[Body]) -> Body:
        if (defined, array) in self._bodies:
            return self._bodies[defined, array]
        body = self._bodies[defined, array] = Body(defined, array, depth=depth)
        if defined.name.patterns:
            self._general[array or defined.name.template] = body
        drafter = self.drafter
        with drafter.elsewhere(
            Survey((defined.body, *(node for node in defined.parameters if node.text not in conventions.DENSITY))),
            defined.name.patterns,
            defined,
        ):
            try:
                body.indices = tuple(map(drafter.index, defined.name.indices))
                written = filter(None, (parts_of(without_square(node)) for node in defined.parameters))
                body.parameters = tuple(drafter.named(parts, is_whole=True) for parts in written)
                body.draft = drafter.draft(defined.body)
            except LimitError:
                raise
            except DeriveError as error:
                body.error, body.parameters = error, ()
                drafter.mentions.clear()
        body.mentions = self._take_mentions()
        new.append(body)
        return body

    def _relate(self, symbol: Symbol) -> Iterator[tuple[Mention, Body | None]]:
        """Find what a name is an entry, the mean or a namesake of. That may change as more names come to light."""
        mention, drafter = symbol.mention, self.drafter
        if mention.is_whole or symbol.owners or symbol.mean_of:
            return
        is_known = bool(drafter.declaration(mention.name) or drafter.definition(mention.name))
        with drafter.elsewhere(mention.survey, mention.bound, symbol.within.defined if symbol.within else None):
            if mention.parts.subscripts or mention.parts.upper is not EMPTY:
                symbol.owners = owners_of(mention, is_known, drafter, self)
            elif not is_known and not (namesake := self._bold_namesake(mention.parts)):
                symbol.mean_of = self._averaged(mention.parts)
                if symbol.mean_of and (count := self._sample_size(symbol.mean_of.name.stem)):
                    symbol.dimensions = (drafter.index(count),)
            elif not is_known and namesake:
                symbol.owners = [Owner(drafter.mention(namesake, is_whole=True), ())]
        yield from self._adopt(symbol.within)

    def _adopt(self, within: Body | None) -> list[tuple[Mention, Body | None]]:
        """What was mentioned on the way, such as a size, belongs to the formula that led there."""
        mentions = self._take_mentions()
        if within:
            within.mentions += mentions
        return [(mention, within) for mention in mentions]

    def _bold_namesake(self, parts: Parts) -> Parts | None:
        """Authors leave the bold off a matrix now and then."""
        other = bold(parts.stem)
        if not parts.is_plain or other == parts.stem or not is_capital(parts.stem):
            return None
        is_there = other in self.present or self.drafter.definition(Name(other))
        return Parts(other) if is_there and self.reading.choose(choices.SAME_LETTER) else None

    def _averaged(self, parts: Parts) -> Mention | None:
        r"""`\bar x` is the mean of the entries of x, or of the `x_i`."""
        accent, _, rest = parts.stem.partition("{")
        if accent not in (r"\bar", r"\overline") or not parts.is_plain:
            return None
        stem, index = rest[:-1], Node("name", "i")
        members = [Parts(stem, (index,)), Parts(stem, upper=Node("group", "()", (index,)))]
        written = [member for member in members if self.drafter.name(member).template in self.running]
        if not written and Trait.MOMENT in self.reading.traits and self._sample_size(stem):
            written = members[:1]
        declared = self.knowledge.declaration(Name(stem))
        if not written and not (declared and len(declared.dimensions) == 1 and stem in self.present):
            return None
        self.reading.traits.add(Trait.CONVENTION)
        with self.drafter.binding("i"):
            return self.drafter.mention((written or members)[0])

    def _sample_size(self, stem: str) -> Node | None:
        r"""The n of `X_1, \dots, X_n \sim P`."""
        drawn = (unscripted(one.node) for one in self.knowledge.premises_on([stem]) if one.quality == "random")
        sizes = (below.text for base, below, _ in drawn if base.text == stem and below.text in conventions.SIZE)
        size = next(sizes, self.knowledge.setting(f"{SAMPLE} {stem}"))
        return Node("name", size) if size else None

    def _settle(self, symbol: Symbol) -> None:
        """`W_1` and `W_2` have shapes of their own, unless a `W_l` shows them to be one family."""
        name = symbol.mention.name
        symbol.key = name.template if name.template in self.running else str(name)
        symbol.is_layered = name.template in self._layered
        symbol.is_intercept = name.member == "0" and not self.drafter.declaration(name) and self._is_intercept(symbol)
        if symbol.is_intercept:
            symbol.declared, symbol.dimensions = None, ()

    def _is_intercept(self, symbol: Symbol) -> bool:
        r"""Beside entries `\beta_j`, or added to a product `x^\top \beta`, `\beta_0` is a number."""
        name = symbol.mention.name
        if self.knowledge.declaration(Name(name.stem)) is None:
            return False
        surveys = {other.mention.survey: None for other in self.of.values() if other.mention.name.stem == name.stem}
        nodes = [node for survey in surveys for node in survey.everything]
        indices = {
            below.text for one in map(parts_of, nodes) if one and one.stem == name.stem for below in one.subscripts
        }
        sums = ([factors(unsigned(term)) for term in node.children] for node in nodes if node.kind == "sum")
        return bool(indices - conventions.TIME - {"0", "", "k"}) or any(
            any(len(row) == 1 and lone_name(row[0]) == name for row in rows)
            and any(len(row) > 1 and _is_inner_product(row, name.stem) for row in rows)
            for rows in sums
        )

    def _held_fixed(self) -> frozenset[str]:
        """A partial derivative may hold fixed the names whose paths the document follows by themselves."""
        found = split_fraction(self.drafter.statement.nodes[0]) if self.drafter.statement.nodes else None
        name = lone_name(found.body) if found and len(found.variables) == 1 else None
        defined = self.knowledge.definition(name) if name else None
        if not (found and defined and set(stems(found.variables[0])) <= set(stems(defined.body))):
            return frozenset()
        others = names_in(defined.body) - names_in(found.variables[0])
        fixed = {other.template for other in others if self.knowledge.has_said(f"by {other.stem}")}
        fixed |= {template.replace("_", "^{2}_", 1) if "_" in template else template + "^{2}" for template in fixed}
        is_offered = any(self.knowledge.definitions(template) for template in sorted(fixed))
        return frozenset(fixed if is_offered and self.reading.choose(choices.ONE_PATH) else ())

    def _reached(self, mention: Mention) -> Iterator[Body]:
        if (symbol := self.of.get(mention)) is None:  # of a premise that could not be read
            return
        yield from filter(None, (symbol.body, *symbol.family))
        for other in (*(owner.array for owner in symbol.owners), *filter(None, [symbol.mean_of])):
            yield from self._reached(other)

    def _sort(self, roots: Iterable[Body]) -> None:
        """Depth first, with no recursion, since a network may be very deep."""
        opened: set[Body] = set()
        stack: list[tuple[Body | None, Iterator[Body]]] = [(None, iter(list(roots)))]
        while stack:
            body, below = stack[-1]
            used = next(below, None)
            if used is None:
                stack.pop()
                if body is not None:
                    self._placed.add(body)
                    self.order.append(body)
            elif used in opened and used not in self._placed:
                used.is_recurrent |= any(
                    self.of[mention].body is used for one, _ in stack[1:] if one for mention in one.mentions
                )
            elif used not in self._placed:
                opened.add(used)
                stack.append((used, (one for mention in used.mentions for one in self._reached(mention))))


def _is_another_member(name: Name, declared: Name) -> bool:
    """`W_i^{(q)}` is not the `W_i^{(v)}` that was declared."""
    pairs = zip(name.indices, declared.indices, strict=False)
    return any(
        own.kind == "name" and own.text not in declared.patterns and own != used for used, own in pairs
    ) and bool(declared.patterns)


def _is_a_model(defined: Defined) -> bool:
    r"""`y = X \beta + \varepsilon` says how the data came about; once they are seen, y does not move with β."""
    terms = terms_of(defined.body)
    return len(terms) > 1 and not defined.parameters and letter(core(terms[-1]).text) in conventions.NOISE


def _is_inner_product(row: tuple[Node, ...], stem: str) -> bool:
    has_data = any(letter(core(node).text) in ("x", "X") for node in row) != (letter(stem) == "x")
    return has_data and any(unscripted(node)[:2] == (Node("name", stem), EMPTY) for node in row)
