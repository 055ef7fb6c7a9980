"""Formulas read one after another, into steps."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

from derive.documents.model import Formula
from derive.errors import DeriveError, LimitError, NotationError, UnsupportedError
from derive.meaning import conventions
from derive.meaning.knowledge import declarations
from derive.meaning.knowledge.heads import head_of, is_bare, is_numeric
from derive.meaning.knowledge.points import is_a_member_case, is_to_be_met
from derive.meaning.knowledge.recorder import Recorder, is_property
from derive.meaning.knowledge.records import NEARBY_PARAGRAPHS, Place, Premise, Reach
from derive.meaning.knowledge.regularity import take_regularity
from derive.meaning.knowledge.runs import take_run
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import has_derivative, split_fraction, variable_of_derivative
from derive.meaning.names import Name, letter, lone_name, names_in
from derive.meaning.outline.constraints import with_constraints
from derive.meaning.outline.quantifiers import bounds_in, depends_on_a_choice, quantified_in, singled_out
from derive.meaning.outline.roles import ZEROS, Chain, Roles, set_to_zero
from derive.meaning.outline.steps import Role, Side, Step
from derive.meaning.outline.unwritten import gradient_of, objective_in
from derive.meaning.outline.witnesses import sentence_of, witnesses_of
from derive.meaning.scope import Scope
from derive.meaning.survey import Survey
from derive.meaning.trees import COMPARISONS, first_side, stems, steps
from derive.meaning.words import cues
from derive.meaning.words.premises import take_words
from derive.meaning.words.reasons import cited_for, reasons_after, reasons_within
from derive.meaning.words.settings import settings_at, settings_in
from derive.meaning.words.standing import is_an_exception, is_no_supposition, reach_of
from derive.syntax.parser import parse_formula
from derive.syntax.tree import Clause, Node

WHERE_FORMULAS = 12
NAME_LENGTH = 30
RIVAL_PARAGRAPHS = 8
FEW_STEPS = 14  # that a name may stand in, in a document that is all in view
ARROW = re.compile(r"[Rr]ightarrow|\\implies|\\iff|[⇒⇔⟹⟺]")
_DEFINES = re.compile(r":=|=:|≔|≜|coloneq|triangleq|defeq|equiv|doteq|def\}")
_VERB = re.compile(r"\s*(?:follows an?|satisf(?:y|ies)|converges?|obeys|is distributed|is unbiased)\b")
_THEN = re.compile(r"\W*then\b", re.IGNORECASE)
_RELATION = re.compile(r"[=<>≤≥≈]|\\(?:le|ge|approx)")


class Outliner:
    def __init__(self) -> None:
        self.scope = Scope()
        self._chain: Chain | None = None
        self._previous: Formula | None = None
        self._has_concluded = False  # the theorem has come to its "then"
        self._is_universal = False
        self._lead = ""  # the words of its clause, past any names in it
        self._sentence = ""  # its words so far
        self._slope: Chain | None = None
        self._update: Chain | None = None
        self._objective: tuple[Side, Place] | None = None  # the cost that was last written down
        self._last: tuple[Side, Place] | None = None  # of all formulas that are more than a name
        self._solved: Step | None = None
        self._reasons: tuple[Formula, ...] = ()  # that the words give for the last step
        self._supposed = -1  # the sentence that last supposed a value
        self._zeroed = -1  # the sentence that last set a derivative to zero

    @property
    def recorder(self) -> Recorder:
        return self.scope.recorder

    def copy(self) -> "Outliner":
        other = Outliner()
        other.scope, other._previous = self.scope.copy(), self._previous
        other._slope, other._update, other._objective = self._slope, self._update, self._objective
        other._lead, other._sentence, other._reasons = self._lead, self._sentence, self._reasons
        other._solved, other._last, other._supposed = self._solved, self._last, self._supposed
        other._chain = self._chain and replace(self._chain, sides=list(self._chain.sides))
        return other

    def read_all(self, formulas: Sequence[Formula]) -> list[list[Step]]:
        """The steps of each formula. What a theorem asserts is also given what is known at the end of its proof."""
        self._note_variables(formulas)
        outline: list[list[Step]] = []
        after_proof: dict[int, Knowledge] = {}
        for position, formula in enumerate(formulas):
            outline.append(self.read(formulas, position))
            if formula.block and formula.block.proves:
                after_proof[formula.block.proves] = self.recorder.known
        every = [step for own in outline for step in own]
        busy, rivals = _busy_names(every), _rivals(every)

        def finished(step: Step) -> Step:
            block = step.formula.block
            later = after_proof.get(block.number) if block else None
            is_busy, has_a_rival = not busy.isdisjoint(_names(step)), id(step) in rivals
            if later or is_busy or has_a_rival:
                return replace(step, after_proof=later, has_busy_names=is_busy, has_a_rival=has_a_rival)
            return step

        return [list(map(finished, own)) for own in outline]

    def _note_variables(self, formulas: Sequence[Formula]) -> None:
        """The names by which the document differentiates, anywhere."""
        clauses = (one for formula in formulas if "partial" in formula.latex for one in parse_formula(formula.latex))
        for fraction in filter(None, (split_fraction(node) for clause in clauses for node in clause.node.walk())):
            for name in (name for variable in fraction.variables for name in names_in(variable)):
                self.recorder.note_topic(f"by {name.stem}")

    def read(self, formulas: Sequence[Formula], position: int, as_claim: bool = False) -> list[Step]:
        formula = formulas[position]
        is_required = as_claim or bool(formula.directives & {"claim", "wrong"})
        try:
            self._move_to(formulas, position)
            if formula.problem:
                raise UnsupportedError(formula.problem)
            found = self._statements(formulas, position, is_required)
            if is_required and not found:
                raise UnsupportedError("there is no relation here to check")
            return found
        except Exception as error:  # a fault of ours on one formula must neither pass it nor stop the rest
            self._chain = None
            return [self._lone("unreadable", formula, (0, len(formula.latex)), is_required, as_user_error(error))]

    def _move_to(self, formulas: Sequence[Formula], position: int) -> None:
        formula, previous = formulas[position], self._previous
        if "reset" in formula.directives:
            self.scope, self._chain = Scope(), None
        recorder, place = self.recorder, self.recorder.place
        if formula.section != place.section:
            recorder.close_section()
        if formula.section != place.section or "reset" in formula.directives:
            self._chain = self._slope = self._update = self._objective = self._solved = None
        is_new = previous is None or cues.ends_sentence(formula.before) or cues.has_stop(previous)
        is_new |= formula.paragraph != place.paragraph and not (formula.display or (previous and previous.display))
        is_new |= previous is not None and previous.display and cues.starts_a_sentence(formula.before)
        if is_new:
            recorder.cited, self._is_universal = (), False
        if formula.block != place.block:
            self._has_concluded = False
        recorder.place = Place(
            formula.section, formula.paragraph, place.sentence + is_new, formula.block, place.serial + 1, formula.within
        )
        recorder.line = formula.path, formula.position(0)[0]
        if formula.block and formula.block.proves and formula.block != place.block:
            if place.block is None or place.block.number != formula.block.proves:
                recorder.recall(formula.block.proves)
        recorder.is_in_passing = not (formula.display or formula.hidden or _DEFINES.search(formula.latex))
        said = cues.sentence_before(formula)
        is_named = previous is not None and _only_names(previous) and not (is_new or cues.ends_clause(formula.before))
        self._lead = f"{self._lead[-200:] * is_named} {cues.lead_in(formula)}"
        self._sentence = said if is_new else f"{self._sentence[-400:]} {said}"
        recorder.cite(cited_for(formulas, position))
        self._is_universal |= bool(cues.find("universal", f"{said} {cues.tail(formula)}"))
        self._quantify(formulas, position)
        self._has_concluded |= bool(cues.find("conclusion", formula.before))
        recorder.is_by_chance = bool(cues.find("by chance", f"{self._sentence} {cues.tail(formula)}"))
        recorder.is_goal = self._is_goal(formulas, position)
        recorder.reach = reach_of(formulas, position, self._sentence)
        if formula.hidden or "assume" in formula.directives:
            recorder.reach, recorder.is_goal, recorder.place = (
                Reach.DOCUMENT,
                False,
                replace(recorder.place, block=None),
            )
        text = formula.after if previous and previous.after == formula.before else f"{formula.before} {formula.after}"
        known = recorder.known
        for topic in cues.TOPICS if len(text) > 2 else ():
            if not known.has_said(topic) and cues.find(topic, text):
                recorder.note_topic(topic)
        is_explained = position + 1 < len(formulas) and cues.WHERE.match(formula.after)
        explained = settings_at(formulas, position + 1) if is_explained else ()
        for setting in (*settings_at(formulas, position), *explained, *settings_in(text)):
            recorder.settle(*setting)
        following = formulas[position + 1 : position + 1 + formula.display]
        text += "".join(one.after for one in following if one.section == formula.section and not one.display)
        if cues.find("drawn apart", text):
            recorder.note_topic(
                "independent" + f" in {formula.section}" * (not cues.find("examples drawn apart", text))
            )
        if self._slope and cues.find("zeroing", f"{formula.before} {formula.latex[:12]}"):
            saved, recorder.reach = recorder.reach, Reach.DOCUMENT
            set_to_zero(recorder, self._slope)
            recorder.advance()
            recorder.reach, self._zeroed = saved, recorder.place.sentence
        self._previous = formula

    def _is_asserted(self, formula: Formula) -> bool:
        """Whether it follows the "then" of a theorem at once."""
        is_in_a_theorem = formula.block is not None and formula.block.kind == "theorem"
        return is_in_a_theorem and self._has_concluded and not cues.find("hypothesis", cues.last_words(formula, 4))

    def _quantify(self, formulas: Sequence[Formula], position: int) -> None:
        """Tell the recorder for which values of its names the formula is said to hold."""
        recorder, latex = self.recorder, formulas[position].latex
        has_arguments = ("_" in latex or "(" in latex) and _RELATION.search(latex)
        is_needed = has_arguments or self._is_universal or "all" in latex
        sentence = sentence_of(formulas, position) if is_needed else ()
        self._is_universal = self._is_universal and not depends_on_a_choice(sentence)
        recorder.singled_out = singled_out(sentence) if has_arguments and "_" in latex else frozenset()
        recorder.quantified = frozenset(quantified_in(sentence) if self._is_universal or "all" in latex else ())
        recorder.free(latex.strip())
        recorder.bounds = bounds_in(sentence, formulas[position]) if has_arguments else ()

    def _is_goal(self, formulas: Sequence[Formula], position: int) -> bool:
        formula = formulas[position]
        if formula.block is None or formula.block.kind != "theorem" or not formula.display or _is_a_subject(formula):
            return False
        later = (other for other in formulas[position + 1 : position + 40] if other.block == formula.block)
        is_last = not any(other.display for other in later)
        # "The iterates satisfy ..." is what it asserts, unless that is supposed or more follows.
        is_told = is_last and (
            self._has_concluded or not cues.find("hypothesis", self._sentence.partition("satisf")[0])
        )
        lead = cues.last_words(formula, 4)
        if cues.find("hypothesis", lead.replace("satisf", "") if is_told and not _THEN.match(formula.after) else lead):
            return False
        return self._has_concluded or is_last

    def _statements(self, formulas: Sequence[Formula], position: int, is_required: bool) -> list[Step]:
        formula, recorder = formulas[position], self.recorder
        clauses = with_constraints(self.scope.parse(formula.latex))
        if cues.find("generalising", self._sentence[-80:]):
            names = {name for clause in clauses for name in names_in(clause.node)}
            recorder.leave_cases(names | {Name(index) for name in names for index in name.patterns})
        if formula.display and cues.find("of matrices", cues.last_words(formula, 8)):
            survey = Survey(tuple(clause.node for clause in clauses))
            recorder.note_matrices(survey.values & conventions.MATRIX - survey.scalars)
        if _supposes_a_value(formula, clauses):
            self._supposed = recorder.place.sentence
        take_words(recorder, formulas, position, clauses)
        with self._as_given():
            self._take_where_clause(formulas, position, clauses)
        if len(clauses) == 2 and clauses[1].link == "or" and all(_gives_a_value(one.node) for one in clauses):
            recorder.reach = Reach.NOWHERE
        reasons, replaced = self._take_reasons(formulas, position, clauses)
        start = recorder.place.serial
        found: list[Step] = []
        for main, attached in _grouped(clauses):
            glosses = [clause for clause in attached if clause.link == "where"]
            with self._as_given():
                for clause in filter(_introduces_a_name, glosses):
                    found += self._clause(formula, clause, self._roles(formula, clause))
            asides = [one for one in attached if one.link == "if" and is_no_supposition(one.remark, formula)]
            conditions = [clause for clause in attached if clause.link == "if" and clause not in asides]
            roles = self._roles(formula, main, is_required)
            roles.later_words = cues.rest_of_sentence(formulas, position) if r"\sim" in formula.latex else ""
            roles.witnesses = tuple(witnesses_of(formulas, position)) if "=" in formula.latex else ()
            roles.remark += "".join(f" {one.remark}" for one in asides if is_an_exception(one.remark))
            roles.follows |= formula.display and main is not clauses[0] and not main.link and not main.remark
            ranges = [*conditions, *(one for one in clauses[1:2] if main is clauses[0] and _is_a_bare_bound(one.node))]
            roles.conditions = tuple(dict.fromkeys(clause.node for clause in ranges if clause.node.kind == "chain"))
            roles.is_universal |= any("all" in clause.remark for clause in conditions)
            if any(clause.node.kind != "chain" or "only if" in clause.remark for clause in conditions):
                roles.remark += " " + " ".join(clause.remark for clause in conditions)
            with self._supposing(formula, [*conditions, *_side_conditions(formula, main, clauses)]) as is_narrowed:
                roles.is_partial = is_narrowed and any("if" in clause.remark for clause in conditions)
                found += self._clause(formula, main, roles)
            for clause in glosses:
                if not _introduces_a_name(clause):
                    found += self._clause(formula, clause, self._roles(formula, clause))
        if len(clauses) == 2 and clauses[1].link == "implies" and _is_a_bare_bound(clauses[0].node):
            stated = recorder.known.premises_on([stem for one in clauses for stem in stems(one.node)])
            recorder.retire(premise for premise in stated if premise.place.serial > start)  # it was only supposed
        recorder.leave_aside(reasons, replaced)  # each is stated, and judged, in its own place
        return _with_unknowns(found)

    def _roles(self, formula: Formula, clause: Clause, is_required: bool = False) -> Roles:
        is_assumed = "assume" in formula.directives or formula.hidden
        follows = clause.link == "implies" or bool(cues.find("following", self._lead))
        is_implied = clause.link in ("implies", "or") or self._zeroed == self.recorder.place.sentence
        roles = Roles(self.recorder, is_required, is_assumed, False, self._is_universal, follows or is_implied)
        is_loose = cues.find("up to a constant", f"{self._lead} {cues.tail(formula)}")
        remark = clause.remark + " const" * bool(is_loose)
        if self._objective and not self._slope and self.recorder.place.distance(self._objective[1]) <= Reach.NEARBY:
            roles.objective = self._objective[0] if cues.find("zeroing", self._sentence) else None
        if self._last and self.recorder.place.distance(self._last[1]) <= Reach.NEARBY:
            roles.optimised = self._last[0] if cues.find("optimising", self._sentence) else None
        roles.sentence = self._sentence
        roles.is_a_case = self._supposed == self.recorder.place.sentence and not _gives_a_value(clause.node)
        roles.is_a_reason = formula in self._reasons
        return replace(roles, remark=remark, is_implied=is_implied, slope=self._slope, update=self._update)

    @contextmanager
    def _as_given(self) -> Iterator[None]:
        """What a theorem says of its names is no part of what it asserts."""
        saved, self.recorder.is_goal = self.recorder.is_goal, False
        try:
            yield
        finally:
            self.recorder.is_goal = saved

    @contextmanager
    def _supposing(self, formula: Formula, conditions: Sequence[Clause]) -> Iterator[bool]:
        """Take "for x > 0" as given, for the statement that it qualifies. Says whether that narrows anything."""
        recorder = self.recorder
        names = [stem for clause in conditions for stem in stems(clause.node)]
        before = recorder.known.premises_on(names)
        with self._as_given():
            for clause in conditions:
                latex = formula.latex[clause.start : clause.end]
                for left, sign, right in steps(clause.node) if clause.node.kind == "chain" else ():
                    if not declarations.declare(recorder, left, sign, right, latex) and (right.kind, sign) != (
                        "list",
                        "=",
                    ):
                        recorder.assume(left, sign, right, latex, "property")
        after = recorder.known.premises_on(names)
        local = [premise for premise in after if premise not in before]
        yield any(premise.node.kind == "chain" for premise in local)
        recorder.leave_aside(local, _ranges(one for one in before if one not in after))

    def _take_where_clause(self, formulas: Sequence[Formula], position: int, clauses: Sequence[Clause]) -> None:
        """The inline formulas of the sentence that goes on after this one apply to it."""
        formula = formulas[position]
        if not cues.WHERE.match(formula.after):
            return
        used = {letter(stem) for clause in clauses for stem in stems(clause.node)}
        chains = (clause.node for clause in clauses if clause.node.kind == "chain")
        own = {head.name for chain in chains if (head := head_of(chain.children[0]))}
        for count, later in enumerate(formulas[position + 1 : position + 1 + WHERE_FORMULAS]):
            is_far = later.section != formula.section or later.paragraph > formula.paragraph + 2
            if is_far or (later.display and count) or cues.ends_clause(later.before) or later.directives:
                return
            if is_no_supposition(later.before, formula):
                return
            for clause in parse_formula(later.latex, self.scope.words):
                if clause.node.kind == "chain" and used.intersection(map(letter, stems(clause.node))):
                    node = self.recorder.indexing.marked(clause.node)
                    self._take_gloss(node, later.latex[clause.start : clause.end], own)

    def _take_reasons(
        self, formulas: Sequence[Formula], position: int, clauses: Sequence[Clause]
    ) -> tuple[list[Premise], list[Premise]]:
        """Take as given, for this formula, the relations that justify it. Gives those, and those that they replace."""
        recorder = self.recorder
        own = [step for clause in clauses if clause.node.kind == "chain" for step in steps(clause.node)]
        if len(own) < (1 if formulas[position].display else 2):
            return [], []
        used = {letter(stem) for clause in clauses for stem in stems(clause.node)}
        sides = {frozenset((left, right)) for left, _, right in own}
        before = recorder.known.premises_on(used)
        self._reasons = tuple(reasons_after(formulas, position))
        notes = (sign.note for clause in clauses if clause.node.kind == "chain" for sign in clause.node.children[1::2])
        within = (*reasons_within(formulas[position]), *filter(_RELATION.search, notes))
        for reason in (*(later.latex for later in self._reasons), *within):
            for clause in parse_formula(reason, self.scope.words):
                node, latex = recorder.indexing.marked(clause.node), reason[clause.start : clause.end]
                for left, sign, right in steps(node) if node.kind == "chain" and not clause.error else ():
                    name = lone_name(left) or ((head := head_of(left, right)) and head.name)
                    is_worked_out = sign == "=" and name and recorder.known.definition(name)
                    is_about_it = used.intersection(map(letter, (*stems(left), *stems(right))))
                    if is_about_it and not is_worked_out and frozenset((left, right)) not in sides:
                        with self._as_given():
                            recorder.assume(left, sign, right, latex)
        after = recorder.known.premises_on(used)
        return [one for one in after if one not in before], _ranges(one for one in before if one not in after)

    def _take_gloss(self, chain: Node, latex: str, own: set[Name]) -> None:
        recorder = self.recorder
        if declarations.declare_function(recorder, chain, latex):
            return
        for left, sign, right in steps(chain):
            head = head_of(left, right)
            if declarations.declare(recorder, left, sign, right, latex):
                continue
            if sign == "=" and head and (is_to_be_met(head, right) or is_a_member_case(head, right)):
                continue
            if sign in ("=", ":=") and head and left is chain.children[0]:
                if head.name not in own and right.kind != "list" and not recorder.depends_on(right, head.name):
                    recorder.define(head, right, latex)
            elif sign == r"\sim":
                declarations.declare_law(recorder, left, right, latex)
            elif is_property(left, sign, right):
                recorder.assume(left, sign, right, latex)

    def _lone(
        self, role: Role, formula: Formula, span: tuple[int, int], is_required: bool, error: DeriveError | None
    ) -> Step:
        side = Side(Node("error", "", (), *span), formula)
        return Step(role, side, "", side, self.recorder.known, is_required=is_required, error=error)

    def _clause(self, formula: Formula, clause: Clause, roles: Roles) -> list[Step]:
        recorder, node, span = self.recorder, clause.node, (clause.start, clause.end)
        latex = formula.latex[clause.start : clause.end]
        recorder.advance()
        recorder.line = formula.path, formula.position(clause.start)[0]
        recorder.labels = tuple(label for _, label in formula.labels)
        if (block := formula.block) and (recorder.is_goal or self._is_asserted(formula) or block.kind == "assumption"):
            recorder.labels += tuple(filter(None, (block.label, *cues.citations(block.title.partition("(")[0]))))
        for name, body in clause.named:
            if (head := head_of(name)) and not recorder.known.definition(head.name) and head.name not in names_in(node):
                recorder.define(
                    head, recorder.indexing.marked(body), f"{head.name} = {formula.latex[body.start : body.end]}"
                )
        if clause.error is not None:
            self._chain = None
            is_shown = isinstance(clause.error, NotationError) or roles.is_required or _RELATION.search(latex)
            return [self._lone("unreadable", formula, span, roles.is_required, clause.error)] if is_shown else []
        if objective := objective_in(node):
            self._objective = Side(objective, formula), recorder.place
        if not is_bare(last := node.children[-1] if node.kind == "chain" else node):
            self._last = Side(objective or last, formula), recorder.place
        if node.kind != "chain":
            side = Side(node, formula)
            again = self._just_shown(side) if formula.display else None
            self._chain = Chain([side], recorder.place.serial) if formula.display else self._chain
            is_formula = node.kind in ("product", "sum", "fraction", "script", "group") and len(latex) > 8
            step = Step("expression", side, "", side, recorder.known, chain=recorder.place.serial, again=again)
            return [step] if is_formula and not roles.is_required else []
        if sum(relation.text == ":" for relation in node.children[1::2]) > 1:
            return [
                self._lone("unreadable", formula, span, roles.is_required, UnsupportedError("ratios are not checked"))
            ]
        if declarations.declare_function(recorder, node, latex):
            return [self._lone("declaration", formula, node.span, False, None)]
        found = self._steps(formula, node, roles)
        take_run(recorder, node, latex)
        is_supposed = formula.block is not None and formula.block.kind == "assumption"
        if (roles.is_universal or is_supposed) and not (roles.is_required or roles.follows or recorder.is_goal):
            if not cues.find("spelling out", self._sentence):
                take_regularity(recorder, node, latex)
        return found

    def _just_shown(self, side: Side) -> Side | None:
        """What a formula that is displayed by itself may be worked out from: the one before, or its gradient."""
        last = self._chain.sides[-1] if self._chain else None
        if last is None or not last.formula.display or last.formula is side.formula or last.node == side.node:
            return None
        if side.formula.paragraph - last.formula.paragraph > NEARBY_PARAGRAPHS:
            return None
        return gradient_of(last) if cues.find("differentiating", self._sentence) else last

    def _with_solution(self, step: Step) -> Step:
        """A solution leaves its name a variable, so a second formula for that is compared here."""
        solved, self._solved = self._solved, step if step.role == "solution" else self._solved
        is_again = step.role == "definition" and solved is not None and solved.left.node == step.left.node
        return replace(step, again=solved.right) if solved and is_again else step

    def _name_ahead(self, formula: Formula, node: Node) -> None:
        """The L of `a \\ge L := b` is defined where it is first compared."""
        for left, sign, right in steps(node)[1:]:
            if sign == ":=" and (head := head_of(left, right)) and not self.recorder.depends_on(right, head.name):
                self.recorder.define(head, right, f"{Side(left, formula).latex} := {Side(right, formula).latex}")

    def _steps(self, formula: Formula, node: Node, roles: Roles) -> list[Step]:
        first, *rest = node.children
        serial = self.recorder.place.serial
        if first.kind != "empty":
            chain = Chain([Side(first, formula)], serial)
        elif self._chain is not None and (formula.display or not formula.before.strip()):
            chain = self._chain
        else:
            chain, rest = Chain([Side(rest[1], formula)], serial, is_worked=True), rest[2:]
        pairs = zip(rest[::2], rest[1::2], strict=True)
        if rest and rest[0].text in COMPARISONS - {"="}:
            self._name_ahead(formula, node)
        found = [
            self._with_solution(roles.read(chain, relation, Side(right, formula)))
            for relation, right in pairs
            if right.kind != "empty"
        ]
        if formula.display or first.kind == "empty" or self._chain is None or not self._chain.sides[-1].formula.display:
            self._chain = chain
        is_slope = chain.overall == "=" and len(chain.sides) > 1 and variable_of_derivative(chain.sides[0].node)
        if is_slope and chain.sides[-1].node.text not in ZEROS:
            self._slope = chain
        if chain.updated:
            self._update = chain
        return found


def _ranges(premises: Iterable[Premise]) -> list[Premise]:
    return [premise for premise in premises if premise.kind == "property" and not premise.quality]


def _is_a_subject(formula: Formula) -> bool:
    """In "the estimate ... satisfies", the formula names what the theorem is about."""
    return _VERB.match(cues.tail(formula)) is not None and not cues.has_stop(formula)


def _gives_a_value(node: Node) -> bool:
    return node.kind == "chain" and all(map(is_bare, node.children[::2]))


def _supposes_a_value(formula: Formula, clauses: Sequence[Clause]) -> bool:
    is_a_value = len(clauses) == 1 and _gives_a_value(node := clauses[0].node) and node.children[1].text == "="
    words = cues.last_words(formula, 2)
    is_supposed = cues.find("restricting", words) or words.lower().startswith("with ")
    return is_a_value and not formula.display and bool(is_supposed)


def _rivals(found: Iterable[Step]) -> set[int]:
    """The ids of the steps that give one derivative two formulas within a few paragraphs."""
    last: dict[Node, Step] = {}
    rivals: set[int] = set()
    for step in found:
        if step.relation == "=" and not step.is_later and variable_of_derivative(step.left.node):
            other, last[step.left.node] = last.get(step.left.node), step
            is_near = other and step.formula.paragraph - other.formula.paragraph <= RIVAL_PARAGRAPHS
            if other and is_near and other.right.node != step.right.node:
                rivals |= {id(step), id(other)}
    return rivals


def _names(step: Step) -> set[str]:
    sides = (step.left.node, step.right.node)
    return {node.text for side in sides for node in side.walk() if node.kind == "name"} - conventions.COUNT


def _busy_names(found: Iterable[Step]) -> set[str]:
    counts = Counter(name for step in found if step.relation for name in _names(step))
    return {name for name, count in counts.items() if count > FEW_STEPS}


def _only_names(formula: Formula) -> bool:
    return not formula.display and len(formula.latex) < NAME_LENGTH and not _RELATION.search(formula.latex)


def as_user_error(error: Exception) -> DeriveError:
    if isinstance(error, RecursionError):
        return LimitError("this formula and its definitions are nested too deeply, or refer to one another")
    return error if isinstance(error, DeriveError) else UnsupportedError(f"internal error, please report it: {error!r}")


def _with_unknowns(found: list[Step]) -> list[Step]:
    r"""`\nabla_w J = 0 \Rightarrow w = ?` asks for the equation before the arrow to be solved."""
    for place, (before, step) in enumerate(pairwise(found), 1):
        is_solving = step.role == "hole" and step.follows and before.relation == "=" and before.role != "hole"
        if is_solving and head_of(step.left.node):
            equation = {"knowledge": before.knowledge, "earlier": (before.left, before.right)}
            found[place] = replace(step, unknown=step.left, **equation)  # type: ignore[arg-type]
            found[place - 1] = replace(before, role="assumption")
        elif (
            _is_implied(before, step)
            and (step.equation or _is_to_solve(before))
            and before.role == "relation"
            and not (before.is_later or before.is_required or _is_derived(before))
        ):
            found[place - 1] = replace(before, role="assumption")  # it is there to be solved
    return found


def _is_derived(step: Step) -> bool:
    """A row that sets something to a number starts afresh, unless an arrow leads to it."""
    start, is_setting = step.left.node.start, is_numeric(step.right.node)
    return (step.follows and not is_setting) or ARROW.search(step.formula.latex[max(start - 24, 0) : start]) is not None


def _is_to_solve(step: Step) -> bool:
    return step.relation == "=" and (
        step.right.node.text in ZEROS or is_bare(step.right.node) or is_bare(step.left.node)
    )


def _is_implied(before: Step, step: Step) -> bool:
    return (
        step.equation is not None
        or ARROW.search(step.formula.latex[before.right.node.end : step.left.node.start]) is not None
    )


def _is_a_bare_bound(node: Node) -> bool:
    return node.kind == "chain" and all(
        sign != "=" and is_bare(left) and is_bare(right) for left, sign, right in steps(node)
    )


def _side_conditions(formula: Formula, main: Clause, clauses: Sequence[Clause]) -> list[Clause]:
    """The signs, ranges and sums to one that follow a bound on its row."""

    def is_a_property(clause: Clause) -> bool:
        return clause.node.kind == "chain" and all(is_property(*step) for step in steps(clause.node))

    if main is not clauses[0] or main.node.kind != "chain" or main.node.children[1].text == "=" or is_a_property(main):
        return []
    beside = (
        one for one in clauses[1:] if one.link in ("", "and") and r"\\" not in formula.latex[main.end : one.start]
    )
    return list(filter(is_a_property, beside))


def _introduces_a_name(clause: Clause) -> bool:
    return not has_derivative(first_side(clause.node))


def _grouped(clauses: Sequence[Clause]) -> list[tuple[Clause, list[Clause]]]:
    """Each statement, with the conditions and the "where" clauses that hang on it."""
    groups: list[tuple[Clause, list[Clause]]] = []
    leading: list[Clause] = []
    for clause in clauses:
        if clause.link == "and" and groups and [one.link for one in groups[-1][1][-1:]] == ["where"]:
            clause = replace(clause, link="where")
        if clause.link not in ("if", "where"):
            groups.append((clause, leading))
            leading = []
        else:
            (groups[-1][1] if groups else leading).append(clause)
    return groups + [(replace(clause, link=""), []) for clause in leading]
