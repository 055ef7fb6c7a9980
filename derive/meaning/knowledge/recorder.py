"""Taking statements in: each adds to what is known, and may retire what was said of its name before."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from derive.meaning import conventions
from derive.meaning.knowledge import heads, normalisers, points
from derive.meaning.knowledge.domains import allowed_by, denials_of
from derive.meaning.knowledge.indexing import STEPS, Indexing
from derive.meaning.knowledge.laws import at_its_variable
from derive.meaning.knowledge.records import Declared, Defined, Head, Place, Premise, PremiseKind, Reach, Use
from derive.meaning.knowledge.slots import placed
from derive.meaning.knowledge.store import UNUSED, History, Knowledge
from derive.meaning.names import Name, is_capital, is_word, letter, lone_name, name_nodes, names_in
from derive.meaning.survey import Survey
from derive.meaning.trees import (
    COMPARISONS,
    ONE,
    OPPOSITE,
    ZERO,
    core,
    factors,
    is_dots,
    items,
    mentions,
    relation,
    stems,
    steps,
    unscripted,
)
from derive.syntax.tree import EMPTY, Node

PREMISES_KEPT_FOR_A_LETTER = 24


class Recorder:
    """`reach` is the furthest that what is said just now may carry, and `labels` are those of its formula."""

    def __init__(self) -> None:
        self.history = History()
        self.place = Place()
        self.indexing = Indexing()
        self.reach = Reach.DOCUMENT
        self.labels: tuple[str, ...] = ()
        self.cited: tuple[str, ...] = ()
        self.bounds: tuple[Node, ...] = ()  # that say where the formula holds
        self.quantified: frozenset[str] = frozenset()  # the stems that its sentence says "for all" of
        self.singled_out: frozenset[str] = frozenset()  # the indices that it has at one value
        self.is_goal = False
        self.is_by_chance = False
        self.is_in_passing = False  # the formula stands in a line of prose, and has no sign of a definition
        self.line = ("", 0)  # with its file
        self.taken: set[str] = set()
        self.words: set[str] = set()  # names of several letters
        self._mentioned: set[Name] = set()  # the names in the bodies of definitions

    def copy(self) -> "Recorder":
        other = Recorder()
        other.history, other.place, other.indexing = self.history.copy(), self.place, self.indexing
        other.taken, other.words, other._mentioned = set(self.taken), set(self.words), set(self._mentioned)
        return other

    @property
    def known(self) -> Knowledge:
        return Knowledge(self.history, self.place, self.cited)

    def close_section(self) -> None:
        self.history.put(("closing", str(self.place.section)), self.history.now)

    def advance(self) -> None:
        self.place = replace(self.place, serial=self.place.serial + 1)

    def indexing_after(self, nodes: Sequence[Node]) -> Indexing:
        known = self.known
        return self.indexing.after(
            nodes,
            lambda stem: len(found.dimensions) if (found := known.declared(stem, "")) else 0,
            lambda stem: any(one.parameters for own in (stem, stem + "_{#}") for one in known.definitions(own)),
        )

    def take_in(self, nodes: Sequence[Node]) -> list[Node]:
        """The statements of a formula, with the indices that it and those before it have shown."""
        self.indexing = self.indexing_after(nodes)
        marked = list(map(self.indexing.marked, nodes))
        survey = Survey(tuple(marked))
        self.taken.update(stem for node in marked for stem in stems(node))
        first = self.history.get(("opening",), self.history.now)
        if first is None or first.section != self.place.section:
            self.history.put(("opening",), self.place)
        for stem in survey.scalars:
            self._note(stem, is_scalar=True, is_matrix=False)
        for stem in survey.matrices:
            self._note(stem, is_scalar=False, is_matrix=True)
        for key, arguments in survey.applied.items():
            plain = (one for one in arguments if all(map(lone_name, items(one, (",", ";", "|")))))
            if not survey.is_bare(key) and (shown := next(plain, None)):
                self._note(key, arguments=shown)
        return marked

    def _note(self, stem: str, **shown: object) -> None:
        old = self.known.use(stem)
        if old is UNUSED or any(getattr(old, name) != value for name, value in shown.items()):
            new: Use = replace(old, place=self.place, **shown)  # type: ignore[arg-type]
            self.history.put(("use", stem), new)

    def note_unread(self, stems: Iterable[str]) -> None:
        for stem in stems:
            self._note(stem, has_unread_words=True)

    def note_topic(self, topic: str) -> None:
        if not self.known.has_said(topic):
            self.history.put(("said", topic), True)

    def settle(self, what: str, how: str, reach: Reach) -> None:
        if how or self.known.setting(what):
            self.history.put(("setting", what), (how, self.place, reach))

    def note_matrices(self, stems: Iterable[str]) -> None:
        for stem in stems:
            self._note(stem, is_scalar=False, is_matrix=True, is_called_a_matrix=True)

    def depends_on(self, body: Node, name: Name) -> bool:
        is_mentioned = name in self._mentioned or heads.root_of(name) in self._mentioned
        return heads.depends_on(self.known, body, name, is_mentioned) or heads.sums_its_own_family(name, body)

    def declare(
        self, name: Name, dimensions: tuple[Node, ...], latex: str, domain: tuple[Node, ...] | None = None
    ) -> None:
        """A name that is declared anew loses what was said of it elsewhere."""
        known = self.known
        old, defined = known.declaration(name), known.definition(name)
        if old and old.dimensions == (ONE, *dimensions) and known.distance(old) is Reach.SENTENCE:
            return  # the words have just made it a row
        is_reshaped = old is not None and old.dimensions != dimensions and EMPTY not in old.dimensions
        if is_reshaped:
            self.history.put(("renewed", name.stem), self.place.serial)
        if defined and (
            known.is_old(defined) or ((old or domain is not None) and known.distance(defined) > Reach.NEARBY)
        ):
            self.forget_definition(name)
        if not name.indices:
            far = Reach.PARAGRAPH if old else Reach.SECTION
            said = self._premises_about(name)
            self._shelve(one for one in said if is_reshaped or (known.distance(one) > far and not _is_standing(one)))
        self.describe(name, dimensions, latex, domain)

    def describe(
        self, name: Name, dimensions: tuple[Node, ...], latex: str, domain: tuple[Node, ...] | None = None
    ) -> None:
        """Give a name a shape, and keep all else that is known of it."""
        self.indexing = self.indexing.with_label(name.template, name.stem)
        declared = Declared(name, dimensions, latex, self.place, domain)
        self.history.put(("declared", name.template, name.member), declared)
        self._keep_for_its_proof(declared)

    def release(self, name: Name) -> None:
        """After "for any x", whatever earlier sentences took it to be, it is now free."""
        known = self.known
        self._shelve(
            found
            for found in self._premises_about(name)
            if known.distance(found) > (Reach.SENTENCE if found.kind == "case" else Reach.NEARBY)
            and not _factorises_a_density(found, name)
        )
        if (defined := known.definition(name)) and not defined.parameters and known.distance(defined) > Reach.SENTENCE:
            self.forget_definition(name)

    def leave_cases(self, names: Iterable[Name]) -> None:
        """After "in general", the values that earlier sentences tried no longer hold, nor what they drew from those."""
        known = self.known
        for name in names:
            said = self._premises_about(name)
            passing = (one for one in said if one.kind == "case" or one.reach <= Reach.NEARBY)
            left = [one for one in passing if known.distance(one) > Reach.SENTENCE]
            sentences = {one.place.sentence for one in left}
            drawn = (one for one in said if one.kind == "equation" and one.place.sentence in sentences)
            self.retire((*left, *drawn))
            defined = known.definition(name)
            if defined and (defined.is_example or heads.is_bare(defined.body)) and known.distance(defined):
                self.forget_definition(name)

    def outdate(self, name: Name) -> None:
        """What held of an array before an update need not hold after it."""
        if is_capital(name.stem) and not name.indices:
            self.retire(one for one in self._premises_about(name) if not one.quality and one.node.kind == "chain")

    def forget_definition(self, name: Name) -> None:
        self.history.put(("defined", name.template, name.member), None)
        self.history.put(("renewed", name.stem), self.place.serial)

    def define(self, head: Head, body: Node, latex: str) -> None:
        if head.written and points.is_at_a_point(self.known, head, body):
            self.assume(head.written, "=", body, latex, "equation")
            return
        if heads.has_an_energy(body):
            self.note_topic("energy")
        head, body = placed(self.known, head), at_its_variable(head, body) or body
        if _is_a_path(head, body):
            head = replace(head, name=Name(str(head.name)))
        elif head.name.patterns and self.known.definition(path := Name(head.name.template.replace("#", "t"))):
            self.forget_definition(path)
        name, known = head.name, self.known
        is_counter = name.template in conventions.INDEX and not head.parameters
        if (name.stem in conventions.IDENTITY or is_counter) and any(map(is_dots, body.walk())):
            return
        if core(body).kind == "group" and core(body).text == "{}" and core(body).children[0].kind == "list":
            if known.definition(name):  # a set of data has no formula
                self.forget_definition(name)
            return
        if name.template in STEPS and heads.is_bare(body) and self.is_in_passing and self._is_a_subscript(name):
            return  # "from s = 1 to s = t"
        if is_counter and body.kind == "name":
            self.assume(Node("name", name.stem), "=", body, latex, "case")
            return
        used = names_in(body)
        is_example = heads.is_numeric(body) and not head.parameters and not name.patterns
        declared, old = known.declared(name.template, name.member), known.defined(name.template, name.member)
        if declared and known.is_old(declared):
            self.history.put(("declared", name.template, name.member), None)
        is_a_setting = self._is_a_setting(head)
        if not (name.indices or is_example or is_a_setting):
            self._shelve(found for found in self._premises_about(name) if known.is_old(found) or old)
        if head.parameters:
            self.retire(found for found in self._premises_about(name) if self._is_of_any_function(found, head))
        if old and (old.body != body or known.distance(old) > Reach.SENTENCE):
            self.history.put(("renewed", name.stem), self.place.serial)
        for other in (*used, name):
            self.indexing = self.indexing.with_label(other.template, other.stem)
        self._mentioned |= used
        self.words.update(filter(is_word, [name.stem]))
        if (
            summed := Survey((body,)).summed.union(*(known.use(other.stem).summed for other in used))
            - conventions.INDEX
        ):
            self._note(name.stem, summed=summed)
        # A value, like the step of one method or a name in a proof, is not meant for the next section.
        is_iteration = any(other.template == name.template for other in used) and not name.patterns & conventions.LAYER
        is_local = is_iteration or (self.place.block is not None and self.place.block.kind in ("proof", "example"))
        is_local |= is_a_setting or (self.is_in_passing and (heads.is_bare(body) or _is_a_variable(head)))
        reach = min(self.reach, Reach.SECTION if heads.is_numeric(body) or is_local else Reach.DOCUMENT)
        earlier = old and replace(old, earlier=None, worked=None)
        if old and self._is_an_alternative(old, body):
            reach, earlier = min(reach, Reach.SENTENCE), None
        defined = Defined(head, body, latex, self.place, reach, is_example, self.is_goal, self.labels, earlier)
        if self.bounds and body.kind != "cases":
            defined = replace(defined, domain=self._bounds_of((*name.indices, *head.parameters)))
        self.history.put(("defined", name.template, name.member), defined)
        self.history.put(("stated", latex), self.line)
        self._keep_for_its_proof(defined)
        self._imply_a_normaliser(head, body, reach)

    def free(self, name: str) -> None:
        """A bare "for all x" ends what was said of the range of x. An index keeps its own."""
        if name in self.quantified - conventions.COUNT:
            said = (one for one in self.known.premises_on([name]) if not _is_standing(one))
            self.retire(one for one in said if (found := _interval(one)) and found[0].text == name)

    def _bounds_of(self, nodes: Iterable[Node]) -> tuple[Node, ...]:
        names = {node.text for node in nodes if node.kind == "name"}
        return tuple(bound for bound in self.bounds if not names.isdisjoint(stems(bound)))

    def _is_an_alternative(self, old: Defined, body: Node) -> bool:
        """A sentence that gives a name two values leaves it with neither."""
        are_values = heads.is_bare(old.body) and heads.is_bare(body) and old.body != body and not old.parameters
        return are_values and self.is_in_passing and self.known.distance(old) is Reach.SENTENCE

    def _is_a_subscript(self, name: Name) -> bool:
        said = (node for premise in self._premises_about(name) for node in premise.node.walk())
        return any(node.is_index and node.text == name.stem for node in said)

    def _is_a_setting(self, head: Head) -> bool:
        """A value that one theorem chooses for a constant, or that is tried for one which an assumption leaves free."""
        if head.parameters or head.name.indices or not self.is_in_passing:
            return False
        if self.place.block and self.place.block.kind == "theorem" and letter(head.name.stem) in conventions.CONSTANT:
            return True
        ranges = (one for one in self._premises_about(head.name) if _is_standing(one) and one.kind == "property")
        return any(head.name in names_in(one.node) for one in ranges)

    def _is_of_any_function(self, premise: Premise, head: Head) -> bool:
        r"""`\nabla f = 0` was a condition on the argument, and the f that a later sentence gives need not meet it."""
        own = {head.name.stem, "d", *(stem for node in head.parameters for stem in stems(node))}
        is_an_equation = premise.kind == "equation" and premise.node.kind == "chain" and not premise.is_universal
        return is_an_equation and own.issuperset(stems(premise.node)) and self.known.distance(premise) > Reach.SENTENCE

    def _imply_a_normaliser(self, density: Head, body: Node, reach: Reach) -> None:
        if found := normalisers.normaliser_in(density, body):
            name, words = normalisers.filed(found[0].name), f"{found[0].name} {normalisers.WORDS}"
            self.history.put(("defined", name.template, name.member), Defined(*found, words, self.place, reach))
            self.history.put(("stated", words), self.line)

    def _keep_for_its_proof(self, record: Declared | Defined | Premise) -> None:
        block = self.place.block
        if block and block.kind == "theorem" and not self.is_goal:
            key = "given in", str(block.number)
            self.history.put(key, (*(self.history.get(key, self.history.now) or ()), record))

    def recall(self, theorem: int) -> None:
        """A proof that stands far from its theorem starts from what that one was given, whatever came between."""
        for record in self.history.get(("given in", str(theorem)), self.history.now) or ():
            if isinstance(record, Premise):
                self._file(record)
                continue
            key = "declared" if isinstance(record, Declared) else "defined", record.name.template, record.name.member
            if self.history.get(key, self.history.now) is not record or self.known.is_old(record):
                self.history.put(key, replace(record, place=self.place))

    def work_out(self, name: Name, body: Node, latex: str) -> None:
        """The chain that defined a name has come to another formula for it."""
        defined = self.history.get(("defined", name.template, name.member), self.history.now)
        if defined and not defined.is_example and not heads.is_bare(body) and not self.depends_on(body, name):
            self._mentioned |= names_in(body)
            worked = replace(defined, body=body, latex=latex, earlier=None, worked=None, place=self.place)
            self.history.put(("defined", name.template, name.member), replace(defined, worked=worked))
            self.history.put(("stated", latex), self.line)

    def assume(
        self,
        left: Node,
        sign: str,
        right: Node,
        latex: str,
        kind: PremiseKind | None = None,
        universal: bool = False,
        is_derived: bool = False,
    ) -> None:
        if sign not in COMPARISONS:
            return
        for first in items(left):
            for second in items(right):
                if not {first.text, second.text} & {r"\dots", r"\infty"}:
                    own = kind or ("property" if is_property(first, sign, second) else "equation")
                    self.add(relation(first, sign, second), latex, own, is_universal=universal, is_derived=is_derived)
        defined = (name := lone_name(left)) and self.known.definition(name)
        if defined and sign in ("<", ">", r"\ne") and defined.body == right and self.reach > Reach.NOWHERE:
            self.forget_definition(defined.name)  # the text is on the other case
        if (
            defined
            and sign != "="
            and heads.is_numeric(right)
            and defined.body.kind == "sum"
            and not defined.parameters
        ):
            if self.known.distance(defined) <= Reach.SECTION:  # the step that needs it may not have the name
                self.add(relation(defined.body, sign, right), latex, "equation", is_derived=is_derived)

    def add(
        self,
        node: Node,
        latex: str,
        kind: PremiseKind = "property",
        quality: str = "",
        details: tuple[Node, ...] = (),
        is_universal: bool = False,
        is_derived: bool = False,
    ) -> None:
        """A bound replaces one from an earlier sentence that it contradicts: the text is on another case."""
        reach = min(self.reach, {"property": Reach.DOCUMENT, "case": Reach.NEARBY}.get(kind, Reach.SECTION))
        if kind == "equation" and self.place.block and self.place.block.kind == "assumption":
            reach = self.reach
        kind = "goal" if self.is_goal else kind
        new = Premise(node, latex, self.place, kind, reach, quality, details, self.labels, is_universal, is_derived)
        new = replace(new, is_by_chance=True) if self.is_by_chance and not quality and kind == "equation" else new
        if is_universal and not self.quantified.isdisjoint(_stems_of_arguments(node)):
            new = replace(new, fixed=frozenset(stems(node)) - self.quantified)
        if is_universal and not quality:
            indices = {stem for part in node.walk() for stem in stems(unscripted(part)[1])}
            new = replace(new, general=self.quantified.intersection(stems(node)) - indices)
        if self.bounds and not quality and node not in self.bounds:
            own = self._bounds_of(one for one in node.walk() if one.text not in new.fixed)
            new = replace(new, domain=tuple(bound for bound in own if bound.children[1].text in OPPOSITE))
        if (picked := self.singled_out - self.quantified) and not quality:
            new = replace(new, members=tuple(one for one in name_nodes(node) if picked.intersection(stems(one))))
        self.history.put(("stated", latex), self.line)
        if bound := _interval(new):
            subject, low, high = bound
            is_anew = subject.text in self.quantified  # "for all n ≥ 1" gives its whole range
            said = (old for old in self.known.premises_on(stems(subject)) if not (is_anew and _is_standing(old)))
            earlier = ((old, _interval(old)) for old in said)
            self.retire(
                old
                for old, other in earlier
                if other and other[0] == subject and (is_anew or other[1] >= high or other[2] <= low)
                if old.place.paragraph != self.place.paragraph or (old.place.sentence != self.place.sentence)
            )
        if not quality and (denial := denials_of(node)):
            others = self.known.premises_on(stems(node))
            self.retire(old for old in others if old.node in denial and old.place.sentence != self.place.sentence)
        self._file(new)
        self._keep_for_its_proof(new)
        for label in new.labels:
            self.history.put(("labelled", label), (*self._labelled(label), new))

    def cite(self, labels: Iterable[str]) -> None:
        """What is cited is in reach, however much has been said since."""
        for label in (label for label in dict.fromkeys(labels) if label not in self.cited):
            self.cited += (label,)
            self._bring_back(self._labelled(label))
            for premise in filter(_is_standing, self._labelled(label)):
                self._keep_for_its_proof(premise)

    def _labelled(self, label: str) -> tuple[Premise, ...]:
        return self.history.get(("labelled", label), self.history.now) or ()

    def _file(self, new: Premise) -> None:
        same, known = (new.node, new.quality, new.place.block), self.known
        for key in filing_keys(new.node):
            others = [
                old
                for old in self._filed(key)
                if (old.node, old.quality, old.place.block) != same or old.reach > new.reach
            ]
            others = [
                old
                for old in others
                if old.labels or old.reach > Reach.SECTION or not known.is_old(old) or known.is_inherited(old)
            ]
            if len(others) >= PREMISES_KEPT_FOR_A_LETTER:
                others.remove(min(others, key=self._worth))
            self.history.put(("premises", key), (*others, new))

    def _worth(self, premise: Premise) -> tuple[int, int]:
        """What a finished theorem or proof said goes first, since citing it brings it back."""
        block = premise.place.block
        if block and block.kind in ("theorem", "proof", "example") and not self.place.shares_block(premise.place):
            return 0, premise.place.serial
        is_given = premise.kind == "property" or (block is not None and block.kind == "theorem")
        return 1 + bool(premise.labels) + 2 * is_given, premise.place.serial

    def retire(self, premises: Iterable[Premise]) -> None:
        for premise in list(premises):
            for label in premise.labels:
                self.history.put(("labelled", label), tuple(old for old in self._labelled(label) if old is not premise))
            self._shelve([premise])

    def leave_aside(self, said: Iterable[Premise], before: Iterable[Premise]) -> None:
        """What was said for one formula ends, and what it had repeated or contradicted holds again."""
        self.retire(said)
        self._bring_back(before)

    def _bring_back(self, premises: Iterable[Premise]) -> None:
        for premise in premises:
            if not any(premise in self._filed(key) for key in filing_keys(premise.node)):
                self._file(premise)

    def _shelve(self, premises: Iterable[Premise]) -> None:
        """Until something cites them."""
        for premise in list(premises):
            for key in filing_keys(premise.node):
                self.history.put(("premises", key), tuple(old for old in self._filed(key) if old is not premise))

    def _filed(self, key: str) -> tuple[Premise, ...]:
        return self.history.get(("premises", key), self.history.now) or ()

    def _premises_about(self, name: Name) -> list[Premise]:
        """Not those that hold for any value of it."""
        said = (premise for premise in self.known.premises_on([name.stem]) if mentions(premise.node, name.stem))
        return [one for one in said if not (one.is_universal and _is_standing(one) and _is_an_argument(name, one.node))]

    def in_force(self) -> list[Declared | Defined | Premise]:
        """In the order in which it was said."""
        known = self.known
        records: list[Declared | Defined | Premise] = [
            *known.premises(tuple(key[1] for key in self.history.versions if key[0] == "premises"))
        ]
        for kind, template in self.history.members:
            records += known.declarations(template) if kind == "declared" else known.definitions(template)
        return sorted(records, key=lambda record: record.place.serial)


def _is_standing(premise: Premise) -> bool:
    return premise.place.block is not None and premise.place.block.kind == "assumption"


def _is_an_argument(name: Name, formula: Node) -> bool:
    arguments = (one for own in Survey((formula,)).applied.values() for node in own for one in items(node, (",", ";")))
    return name in map(lone_name, arguments)


def _stems_of_arguments(formula: Node) -> set[str]:
    return {stem for own in Survey((formula,)).applied.values() for node in own for stem in stems(node)}


def _is_a_path(head: Head, body: Node) -> bool:
    """In `x_t = (1 - t) x_0 + t x_1`, t is a real number, and no index."""
    is_of_time = [node.text for node in head.name.indices] == ["t"] and not head.parameters
    return is_of_time and names_in(body) >= {Name(head.name.template, (end,)) for end in (ZERO, ONE)}


def _factorises_a_density(premise: Premise, name: Name) -> bool:
    r"""`p(\tau) = p(s_1) \prod \dots` holds for any τ."""
    if premise.kind != "equation" or premise.node.kind != "chain" or premise.details:
        return False
    left, sign, right = steps(premise.node)[0]
    head = heads.head_of(left)
    is_a_density = head is not None and head.name.stem in conventions.DENSITY and sign == "="
    return is_a_density and right.kind == "product" and name not in names_in(right)


def _is_a_variable(head: Head) -> bool:
    """A count, or a letter for any function. What a line of prose sets one to is a setting, and no definition."""
    return head.name.template in (conventions.ACTIVATION if head.parameters else conventions.COUNT)


def filing_keys(node: Node) -> set[str]:
    """Its letters, and the quantities that it names in words."""
    return {*map(letter, stems(node)), *(one.text for one in node.walk() if one.kind == "text")}


def is_property(left: Node, sign: str, right: Node) -> bool:
    """A sign, a range, a sum to one or orthogonality, which go on until the name is introduced anew."""
    if sign == "=":
        sums_to_one = right.text == "1" and core(factors(left)[0]).text in {r"\sum", "‖‖", *conventions.ONES}
        return sums_to_one or (core(right).text in conventions.IDENTITY and len(set(stems(left)) - {"T"}) == 1)
    if set(stems(left)).union(stems(right)) <= conventions.INDEX | conventions.LAST_INDEX and sign != r"\ne":
        return True
    return heads.is_bare(left) and (right.text == "0" if sign == r"\ne" else heads.is_bare(right))


def _interval(premise: Premise) -> tuple[Node, float, float] | None:
    if premise.quality or premise.node.kind != "chain":
        return None
    left, sign, right = steps(premise.node)[0]
    if sign not in ("<", ">", r"\le", r"\ge") or (left.kind == "number") == (right.kind == "number"):
        return None
    subject = right if left.kind == "number" else left
    return subject, *allowed_by(premise.node, subject)
