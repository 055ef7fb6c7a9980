"""The facts of one statement, written down as declarations, definitions and premises."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from derive.documents.model import Formula
from derive.meaning import conventions
from derive.meaning.knowledge import declarations
from derive.meaning.knowledge.heads import head_of
from derive.meaning.knowledge.recorder import Recorder
from derive.meaning.knowledge.records import OF_FUNCTIONS, SAMPLE, Declared, Defined, Reach
from derive.meaning.names import Name, letter, names_in
from derive.meaning.premises import OF_CHANCE
from derive.meaning.survey import Survey
from derive.meaning.trees import ONE, core, factors, joined, relation, scripted, steps, swap
from derive.meaning.words.facts import Fact, Phrases
from derive.meaning.words.moods import HYPOTHESES
from derive.meaning.words.qualities import QUALITIES, Quality
from derive.meaning.words.shapes import shapes_of
from derive.meaning.words.statements import Statement
from derive.meaning.words.subjects import INDEX, Subject
from derive.meaning.words.wording import is_worded
from derive.syntax.parser import parse_expression
from derive.syntax.tree import EMPTY, Node

LETTERS = frozenset("Xabmvsrql")  # those of a template that stand for something
LOSSES = frozenset({"f", "F", "g", "h", "l", r"\ell"})
SUM = Node("symbol", r"\sum")
Values = Mapping[str, Node]
_template = cache(parse_expression)


def _filled(node: Node, values: Values) -> Node:
    if node.kind == "name":
        return values.get(node.text, node)
    children = [_filled(child, values) for child in node.children]
    if node.kind == "product":  # so that `\nabla a` reads as `\nabla f(x)` does
        children = [part for one in children for part in (one.children if Subject(one, "").arguments else (one,))]
    return replace(node, children=tuple(children))


def _instance(template: Node, values: Values) -> Node | None:
    """None, unless each of its letters has a value."""
    needed = {node.text for node in template.walk() if node.kind == "name"} & LETTERS
    return _filled(template, values) if needed <= values.keys() else None


def _over(template: Node, family: Subject) -> Node:
    r"""Its `\sum_i` runs over the family's own index, and as far as the family was said to."""
    index = family.name.indices[0] if family.name and family.name.indices else INDEX
    if family.count is not EMPTY:
        template = swap(template, scripted(SUM, INDEX), scripted(SUM, relation(INDEX, "=", ONE), Node("name", "b")))
    return swap(template, INDEX, index)


def _is_of_a_function(quality: Quality) -> bool:
    return quality.has in OF_FUNCTIONS or any("X(" in template for template in quality.says)


def _listed(subjects: Sequence[Subject]) -> str:
    return ", ".join(one.latex for one in subjects)


class Recording:
    def __init__(self, recorder: Recorder, statement: Statement, formulas: Sequence[Formula]) -> None:
        self._recorder, self._statement, self._formulas = recorder, statement, formulas
        self.replaced: list[tuple[Name, Declared | None]] = []  # the shapes that names had before

    @property
    def phrases(self) -> Phrases:
        """In the light of what is known by now."""
        return Phrases(self._statement, self._recorder.known, self._formulas)

    def introduce(self) -> None:
        """Give each subject its shape, on which the meaning of other words may depend."""
        recorder, statement = self._recorder, self._statement
        for subject in self.phrases.subjects:
            if (defined := self._definition(subject)) and self._is_outdated(defined):
                recorder.forget_definition(defined.name)
            for left, sign, right in steps(subject.relation):
                if sign == r"\in" and subject.name:
                    declarations.declare(recorder, left, sign, right, subject.source)
        is_anew, phrases = statement.renews is not None, self.phrases
        if phrases.sort == "matrix":
            recorder.note_matrices(one.stem for one in phrases.subjects if one.is_capital)
        for subject, sizes, words in shapes_of(phrases, phrases.facts(), Reach.SENTENCE if is_anew else Reach.SECTION):
            if subject.name and not self._is_defined(subject):
                self.replaced.append(
                    (subject.name, recorder.known.declared(subject.name.template, subject.name.member))
                )
                is_lasting = is_anew and statement.end is None and sizes and EMPTY not in sizes
                (recorder.declare if is_lasting else recorder.describe)(subject.name, sizes, words)

    def _is_outdated(self, defined: Defined) -> bool:
        """After "let f be convex", or "where f is linear", f is not the function that it was."""
        mood, distance = self._statement.mood, self._recorder.known.distance(defined)
        if mood in HYPOTHESES and distance > (Reach.NEARBY if mood == "let" else Reach.SECTION):
            return True
        qualities = [QUALITIES[phrase.quality] for phrase in self._statement.phrases]
        if mood in ("let", "any") and distance > Reach.PARAGRAPH and any(one.sort == "function" for one in qualities):
            return True
        is_named_anew = any(_is_of_a_function(one) or one.is_definition for one in qualities)
        return is_named_anew and is_worded(defined.latex) and distance > Reach.SENTENCE

    def _definition(self, subject: Subject) -> Defined | None:
        name = subject.as_function().name
        defined = name and self._recorder.known.definition(name)
        return defined if defined and not defined.is_example else None

    def _is_defined(self, subject: Subject) -> bool:
        return bool(self._definition(subject) or subject.signs & {"=", ":=", r"\equiv"})

    def record(self, fact: Fact) -> None:
        quality, subject = QUALITIES[fact.quality], fact.subjects[0]
        if fact.quality == "unread":
            self._recorder.note_unread([subject.stem])
        if not (quality.has or quality.says) or not all(self._may_have(one, fact) for one in fact.subjects):
            return
        parts = {**self.phrases.lent(subject), **dict(zip("ab", fact.details, strict=False))}
        shown = dict.fromkeys(LETTERS, "") | {text: one.latex for text, one in parts.items()}
        shown |= {"a": _listed(fact.details)} if quality.has in ("independent", "constant") else {}
        words = f"{_listed(fact.subjects)} {quality.shown.format_map(shown)}"
        values = {"X": subject.node} | {text: one.node for text, one in parts.items()}
        if quality.has in ("independent", "identical"):
            self._record_group(fact, words + f" given {_listed(fact.given)}" * bool(fact.given))
        elif fact.quality == "member" and fact.details:
            declarations.declare(self._recorder, subject.node, r"\in", fact.details[0].node, words)
        elif quality.has == "law":
            self._record_law(
                fact, values, words + f" ({_listed([parts[text] for text in sorted(parts)])})" * bool(parts)
            )
        elif fact.quality == "held fixed" and (defined := self._definition(subject)):
            self._recorder.reach = Reach.NEARBY
            self._recorder.define(defined.head, _filled(_template(r"\operatorname{sg}(X)"), {"X": defined.body}), words)
        elif quality.says:
            for template in quality.says:
                self._record_formula(fact, template, values, words)
        else:
            self._record_property(fact, words)

    def _may_have(self, subject: Subject, fact: Fact) -> bool:
        """What is said of a formula is a result, and may be a wrong one, unless it is supposed."""
        quality, function = QUALITIES[fact.quality], subject.as_function()
        if fact.quality == "held fixed":
            return function.name is not None
        is_unknown = function.name is not None and core(function.node).kind == "name" and not self._is_defined(subject)
        if _is_of_a_function(quality):
            return (is_unknown or self._is_made_of_unknowns(subject)) and len(subject.arguments) < 2
        if is_unknown and not subject.arguments:
            return True
        is_a_law = subject.is_capital and quality.has in OF_CHANCE  # "U(a, b) has mean…"
        if subject.arguments and (is_a_law or letter(subject.stem) in conventions.DENSITY):
            return False
        is_supposed = self._statement.mood in ("let", "suppose", "if") and bool(subject.stem)
        return is_unknown or (is_supposed and not quality.sort and quality.has not in ("constant", "law", "random"))

    def _is_made_of_unknowns(self, subject: Subject) -> bool:
        r"""Of `F(w) = \sum_i f_i(w)`, a quality can only be a hypothesis."""
        defined, known = self._definition(subject), self._recorder.known
        if defined is None or len(defined.parameters) != 1:
            return False
        applied = {key.removesuffix("_") for key in Survey((defined.body,)).applied} & LOSSES
        return any(name.stem in applied and not known.definition(name) for name in names_in(defined.body))

    def _record_group(self, fact: Fact, words: str) -> None:
        for one in (one for one in fact.subjects if one.count.kind == "name"):
            self._recorder.settle(f"{SAMPLE} {one.stem}", one.count.text, Reach.SECTION)
        groups = [fact.subjects, fact.details] if fact.details else [(one,) for one in fact.subjects]
        node = joined("list", [joined("list", [one.node for one in group], "and") for group in groups], ",")
        self._recorder.add(
            node, words, quality=QUALITIES[fact.quality].has, details=tuple(one.node for one in fact.given)
        )

    def _record_property(self, fact: Fact, words: str) -> None:
        quality, subject = QUALITIES[fact.quality], fact.subjects[0]
        node, has = subject.as_function().node if quality.has in OF_FUNCTIONS else subject.node, quality.has
        details = tuple(one.node for one in fact.details if "{a}" in quality.shown)  # and not the set of "convex on S"
        if has.startswith("negative "):
            node, has = Node("signed", "-", (node,)), has.replace("negative", "positive")
        if not ((has == "random" and self._has_a_law(subject)) or (has == "one-hot" and subject.is_capital)):
            self._recorder.add(node, words, quality=has, details=details[: 1 if has in OF_FUNCTIONS else None])

    def _has_a_law(self, subject: Subject) -> bool:
        earlier = self._recorder.known.premises_on([subject.stem])
        return r"\sim" in subject.signs or any(
            one.quality == "random" and one.details and one.node == subject.node for one in earlier
        )

    def _record_law(self, fact: Fact, values: Values, words: str) -> None:
        """One whose parameters are not all given still keeps its name from being taken for any random variable."""
        subject, recorder = fact.subjects[0], self._recorder
        templates = list(map(_template, QUALITIES[fact.quality].says))
        laws = [_instance(template, values) for template in templates]
        if templates and (given := values.get("a", EMPTY)).text == "()" and fact.quality != "uniform":
            name = factors(templates[0].children[2])[0]  # "binomial (n, p)"
            laws = [relation(subject.node, r"\sim", joined("product", [name, given]))]
        if (law := next(filter(None, laws), None)) and r"\sim" not in subject.signs:
            declarations.declare_law(recorder, subject.node, law.children[2], words)
        elif self._has_a_law(subject):
            return
        elif fact.quality == "gaussian":
            variance = values.get("v") or _instance(_template("s^2"), values) or EMPTY
            recorder.add(subject.node, words, quality="gaussian", details=(values.get("m", EMPTY), variance))
        else:
            recorder.add(subject.node, words, quality="random", details=(EMPTY,))

    def _record_formula(self, fact: Fact, written: str, values: Values, words: str) -> None:
        quality, recorder, subject = QUALITIES[fact.quality], self._recorder, fact.subjects[0]
        template, values = _template(written), dict(values)
        if "X(" in written:
            values["X"] = subject.as_function().node
        if "a(" in written and fact.details:
            values["a"] = fact.details[0].as_function().node
        is_counted = fact.quality == "singular values of" and subject.count is not EMPTY  # as far as the rank, or not
        if written.endswith("_i") and (is_counted or not (subject.name and subject.name.indices == (INDEX,))):
            return
        if r"\sum_i " in written:
            template, values["b"] = _over(template, subject), subject.count
        node = _instance(template, values)
        is_spelled_out = (quality.is_definition or quality.is_equation) and self._is_spelled_out(subject.as_function())
        is_worked_out = quality.has == "least" and self._definition(fact.details[0])
        if node is None or is_spelled_out or (is_worked_out and not self._is_made_of_unknowns(fact.details[0])):
            return
        if quality.is_definition:
            head, body = head_of(node.children[0], node.children[2]), node.children[2]
            is_new = subject.stem not in quality.usual.split() and not self._is_defined(subject)
            if head and is_new and not recorder.depends_on(body, head.name):
                recorder.reach = recorder.reach if self._statement.end is None else Reach.SENTENCE
                recorder.define(head, body, words)
        elif quality.is_equation or "X(" in written:
            recorder.add(node, words, "equation", is_universal="X(" in written)
        else:
            recorder.add(node, words, quality=quality.has, details=(subject.node,) * (quality.has == "array"))

    def _is_spelled_out(self, subject: Subject) -> bool:
        """A formula for a name says more than the words beside it do."""
        name = re.escape("".join(subject.latex.split()))
        own = re.compile(rf"(?:^|[,&}}]|\\\\){name}(?:(?:\\left)?\([^()]*\))?&?(?::?=|\\equiv|\\triangleq|\\coloneq)")
        near = self._formulas[max(self._statement.position - 3, 0) : self._statement.position + 8]
        return any(own.search("".join(formula.latex.split())) for formula in near)
