"""A step confirmed part by part: each part that it changes was stated before, or holds by itself."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from derive.checking import wording
from derive.checking.claims import claim_of
from derive.checking.findings import Judgement
from derive.checking.parts.differences import BINDING, Goal, splits, units
from derive.checking.parts.following import follow
from derive.checking.parts.linking import ORDERS
from derive.checking.parts.optima import by_objectives
from derive.checking.parts.statements import Statements, calls_in
from derive.checking.trial import MOVING, Trial, says_nothing, try_reading
from derive.checking.work import Work
from derive.errors import DeriveError
from derive.meaning import conventions, vocabulary
from derive.meaning.choices import Trait
from derive.meaning.interpret import Meaning, Options, interpret
from derive.meaning.knowledge.domains import is_beside_the_point
from derive.meaning.knowledge.heads import is_bare, is_numeric
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import has_derivative
from derive.meaning.names import is_bold, is_index, letter, lone_name, name_of, names_in, parts_of
from derive.meaning.outline.steps import Step
from derive.meaning.survey import Survey
from derive.meaning.trees import (
    bracketed,
    core,
    factors,
    is_argument,
    items,
    joined,
    scripted,
    spell,
    stems,
    unbracketed,
    unscripted,
)
from derive.syntax.tree import EMPTY, Node

MAX_TRIALS = 4
MAX_UNFOLDED = 2  # functions on each side
FOR_THE_PARTS = 25_000


@dataclass(frozen=True, slots=True)
class Grounds:
    premises: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()
    is_proved: bool = True

    def __add__(self, other: "Grounds") -> "Grounds":
        both = self.premises + other.premises, self.positive + other.positive
        return Grounds(*both, self.is_proved and other.is_proved)


def by_parts(step: Step, knowledge: Knowledge, whole: Trial) -> Judgement | None:
    """`whole` is what came of the step as it stands."""
    if step.relation not in ORDERS:
        return None
    left, right = (unbracketed(side.node) for side in (step.left, step.right))
    if left == right or any(node.kind == "error" for side in (left, right) for node in side.walk()):
        return None
    goal = Goal(*((right, left) if step.relation in (">", r"\ge") else (left, right)), step.relation != "=")
    search = _Search(step, knowledge, Statements(knowledge, step.chain, Survey((step.left.node, step.right.node))))
    said = search.statements.path(goal)
    if said is not None and len(said) < 2 and not step.is_later and not search.statements.is_derived(goal):
        return None  # a hypothesis said again earns no pass
    grounds = None
    if step.relation not in ("<", ">"):
        grounds = Grounds(said) if said else search.split(goal) or search.rewritten(goal) or search.restated(goal)
        grounds = grounds or search.averaged(goal)
        if grounds is None and whole.status == "undecided":
            grounds = search.for_any_values(goal)
        if grounds and whole.status != "undecided" and not (grounds.premises or grounds.positive):
            grounds = None
        if grounds is None and whole.attempt.traits >= {Trait.PROBABILITY, Trait.DEFINED_NAME}:
            grounds = search.undefined(goal)
        if grounds is None and (whole.status == "undecided" or Trait.UNKNOWN_FUNCTION in whole.attempt.traits):
            grounds = search.unfolded(goal)
    if grounds is None:
        return by_what_was_stated(step, knowledge, whole)
    return Judgement(
        "proved" if grounds.is_proved else "tested",
        "by the part that it changes" if grounds.is_proved else "the part that it changes held at every point",
        reading=wording.as_positive(grounds.positive) or None,
        assumptions=tuple(dict.fromkeys(grounds.premises)),
    )


def by_what_was_stated(step: Step, knowledge: Knowledge, whole: Trial) -> Judgement | None:
    is_complex = whole.meaning is not None and bool(whole.meaning.context.complex_names)
    followed = follow(step, knowledge, may_combine=not is_complex)
    if followed is None:
        return None
    # Samples have the last word on all that they were given, unless they took its parts for unrelated names.
    is_partial = whole.unmet or whole.met_once or (whole.given and whole.given.is_abstract)
    if whole.status == "fails" and whole.meaning and not (is_partial or followed.is_combined):
        tried = [one.latex for one in whole.meaning.definitions] + list(whole.given.used if whole.given else ())
        if set(tried).issuperset((*followed.stated, *followed.defined)) and not followed.positive:
            return None
    return Judgement(
        "proved",
        "from what was stated before" if followed.stated or followed.defined else "by arithmetic",
        reading=wording.as_positive(followed.positive) or None,
        assumptions=(*followed.stated, *dict.fromkeys(followed.signs)),
        definitions=followed.defined,
    )


@dataclass
class _Search:
    step: Step
    knowledge: Knowledge
    statements: Statements
    work: Work = field(default_factory=lambda: Work(FOR_THE_PARTS))
    trials: int = 0

    def establish(self, goal: Goal) -> Grounds | None:
        scales = tuple(name for node in goal.kept for name in self._scales(node) or ())
        if goal.left == goal.right:
            return Grounds((), scales)
        if said := self.statements.path(goal):
            return Grounds(said, scales)
        is_whole = goal.is_moved and goal.left.kind == "sum"  # its terms are regrouped, and do not pair off
        found = (self._sampled(goal) or self.split(goal)) if is_whole else (self.split(goal) or self._sampled(goal))
        return found and found + Grounds((), scales)

    def split(self, goal: Goal) -> Grounds | None:
        def is_positive(node: Node) -> bool:
            return self._scales(node) is not None

        for goals in filter(None, chain(splits(goal, is_positive), by_objectives(goal, is_positive))):
            total = Grounds()
            for part in goals:
                if (found := self.establish(part)) is None:
                    break
                total += found
            else:
                return total
        return None

    def rewritten(self, goal: Goal) -> Grounds | None:
        """With a part of one side in the last form that earlier equations gave it."""
        exact = replace(goal, is_bound=False)
        for side, other in ((goal.left, goal.right), (goal.right, goal.left)):
            if has_derivative(side):
                continue
            wanted = set(stems(other))
            for part in _parts(side):
                forms = {} if set(stems(part)) <= wanted else self.statements.forms(part, exact)
                best = max(
                    forms, key=lambda form: len(wanted & {*stems(form)}) - len({*stems(form)} - wanted), default=part
                )
                if best == part or is_bare(best) or (len(forms[best]) == 1 and lone_name(part)):
                    continue  # a definition has been put in already
                changed = _swapped(side, part, best)
                found = self._sampled(goal.of(*((changed, other) if side is goal.left else (other, changed))))
                if found:
                    return found + Grounds(forms[best])
                break
        return None

    def restated(self, goal: Goal) -> Grounds | None:
        """A bound that was stated for one side, in another form."""
        ends = (goal.left, ("<", r"\le"), goal.right), (goal.right, (">", r"\ge"), goal.left)
        for side, signs, other in ends if goal.is_bound else ():
            for bound, premise in islice(self.statements.bounds(side, signs), 1):
                if set(stems(bound)) == set(stems(other)) and not (premise.is_derived or self.step.is_later):
                    continue  # a hypothesis said again earns no pass
                if found := self._sampled(replace(goal.of(bound, other), is_bound=False)):
                    return found + Grounds((premise.latex,))
        return None

    def averaged(self, goal: Goal) -> Grounds | None:
        """The mean of an earlier bound, and then what that comes to."""
        ends = (goal.left, ("<", r"\le"), goal.right), (goal.right, (">", r"\ge"), goal.left)
        for side, signs, other in ends if goal.is_bound else ():
            sign, inner, given = _as_a_mean(side)
            for bound, premise in islice(self.statements.bounds(inner, signs), 1) if sign is not EMPTY else ():
                mean = joined("product", [sign, bracketed(joined("list", [bound, *given], "|"), "[]")])
                if found := self._sampled(replace(goal.of(mean, other), is_bound=False)):
                    return found + Grounds((premise.latex,))
        return None

    def unfolded(self, goal: Goal) -> Grounds | None:
        """With the formula of each function that only one side has. One that refers to itself is put in once."""
        sides, used = [goal.left, goal.right], list[str]()
        for place in (0, 1) * MAX_UNFOLDED:
            own = (call for call in calls_in(sides[place]) if call not in calls_in(sides[1 - place]))
            found = ((call, form) for call in own if (form := self.statements.value_of(call)) and form[1] not in used)
            if first := next(found, None):
                call, (body, latex) = first
                sides[place] = _swapped(sides[place], call, bracketed(body, "()"))
                used.append(latex)
        is_circular = not self.step.is_later and len(used) < 2 and unbracketed(sides[0]) == unbracketed(sides[1])
        grounds = self.undefined(goal.of(*sides)) if used and not is_circular else None
        return grounds and grounds + Grounds(tuple(used))

    def _scales(self, node: Node) -> list[str] | None:
        """The names that must be positive for a factor not to be negative. None if that would not do."""
        node = unbracketed(node)
        base, _, above = unscripted(node)
        row = [joined("product", unit) for unit in units(node)]
        if (
            node.kind in ("number", "root")
            or base.text in ("‖‖", "||")
            or (len(row) == 1 and factors(node)[0].text == "exp")
        ):
            return []
        if parts := parts_of(node):
            name = name_of(replace(parts, exponent=EMPTY))
            said = self.knowledge.premises_on([parts.stem])
            is_open = not (self.knowledge.definition(name) or is_bold(parts.stem) or name.patterns)
            is_open &= not ((declared := self.knowledge.declaration(name)) and declared.dimensions)
            is_open &= not any(
                sign.text in ("<", r"\le") and one.node.children[2].text == "0"
                for one in said
                for sign in one.node.children[1:2]
            )
            step = self.step
            is_proof = (
                step.is_later or step.formula.block is not None or step.relation == "="
            ) and not step.is_required
            is_scale = letter(parts.stem) in conventions.SCALE and above.text not in conventions.TRANSPOSE
            return [str(name)] if is_open and is_proof and is_scale else None
        if node.kind not in ("fraction", "sum") and len(row) == 1:
            return None
        found = [self._scales(part) for part in (row if node.kind == "product" else node.children)]
        return None if None in found else [name for names in found for name in names or ()]

    def _sampled(self, goal: Goal) -> Grounds | None:
        sides = goal.left, goal.right
        if any(side.kind in ("list", "chain", "row", "empty", "symbol") for side in sides):
            return None
        if all(map(is_bare, sides)) and not any(
            self.knowledge.definition(name) for name in filter(None, map(lone_name, sides))
        ):
            return None
        trial = self._trial(goal, self.knowledge)
        if trial is None or trial.status == "undecided":
            return self.for_any_values(goal)
        if trial.status != "holds" or trial.meaning is None or trial.comparison is None:
            return None
        meaning, used = trial.meaning, trial.proof.used if trial.proof else trial.comparison.used
        premises = [meaning.sources[fact] for fact in used if fact in meaning.sources]
        premises += [premise for _, premise in trial.stated]
        if any(is_beside_the_point(premise, self.statements.whole, self.knowledge) for premise in premises):
            return None
        fixed = {one.name.template for one in meaning.definitions}
        fixed |= {text for one in premises for text in Survey((one.node,)).values if one.kind != "equation"}
        if fixed & goal.bound or (
            trial.given and (goal.is_moved or meaning.examples or (trial.test and says_nothing(trial.test)))
        ):
            return None
        latex = [one.latex for one in (*premises, *meaning.held)] + [one.latex for one in meaning.definitions]
        latex += trial.given.used if trial.given else ()
        return Grounds(tuple(latex), meaning.positive, trial.proof is not None)

    def for_any_values(self, goal: Goal) -> Grounds | None:
        """What holds with a name for each value of a function, and no definition, holds whatever they stand for."""
        nodes = [node for side in (goal.left, goal.right) for node in side.walk()]
        if self.knowledge.has_a_set(node.text for node in nodes):
            return None
        names: dict[Node, Node] = {}
        has_binder = any(node.text in BINDING or _averages(node) for node in nodes)
        has_binder |= any(map(has_derivative, (goal.left, goal.right)))
        left, right = (side if has_binder else _with_names(side, names) for side in (goal.left, goal.right))
        return self.undefined(goal.of(left, right))

    def undefined(self, goal: Goal) -> Grounds | None:
        """With no definition. Bayes' rule holds whatever formula one of its densities was given."""
        trial = self._trial(goal, self.knowledge.without_definitions(), with_premises=False)
        if trial is None or trial.status != "holds" or Trait.FOREIGN_WORD in trial.attempt.traits:
            return None
        meaning, comparison = trial.meaning, trial.comparison
        if meaning is None or comparison is None or self._loses_a_dependence(goal, meaning):
            return None
        used = trial.proof.used if trial.proof else comparison.used
        premises = [meaning.sources[fact] for fact in used if fact in meaning.sources]
        if any(not goal.bound.isdisjoint(Survey((one.node,)).values) for one in premises):
            return None
        return Grounds(tuple(one.latex for one in premises), meaning.positive, trial.proof is not None)

    def _loses_a_dependence(self, goal: Goal, meaning: Meaning) -> bool:
        """Without its definition, a name may seem to stay fixed under a derivative, a mean or a sum."""
        written = (name for side in (goal.left, goal.right) for name in sorted(names_in(side), key=str))
        defined = {name.template: one for name in written if (one := self.knowledge.definition(name))}
        made = {name for name, one in defined.items() if not (one.parameters or is_numeric(one.body))}
        for node in (node for term in meaning.terms for node in term.walk() if node.op in MOVING):
            inside = {name.name for name in node.args[0].free} & made
            if node.op == "expect":
                inside -= meaning.context.random
            elif node.op == "diff":
                inside -= {name.name for name in node.args[1].free}
            if inside and node.op != "at":
                return True
        return False

    def _trial(self, goal: Goal, knowledge: Knowledge, with_premises: bool = True) -> Trial | None:
        if self.trials >= MAX_TRIALS or self.work.is_spent:
            return None
        self.trials += 1
        step = self.step
        sides = replace(step.left, node=goal.left), replace(step.right, node=goal.right)
        part = replace(step, left=sides[0], right=sides[1], relation=r"\le" if goal.is_bound else "=", equation=None)
        try:
            claim = claim_of(replace(part, is_later=True), self.work)
        except DeriveError:
            return None
        if not claim.is_exact or claim.nodes != (goal.left, goal.right):
            return None
        attempt = interpret(knowledge, claim.nodes, Options(related=True))
        trial = try_reading(claim, knowledge, attempt, screen=True, with_premises=with_premises)
        return None if trial.test and trial.test.tolerance else trial


def _as_a_mean(side: Node) -> tuple[Node, Node, list[Node]]:
    """The sign of an expectation that is the whole side, what it is taken of, and what is given."""
    sign, *rest = factors(side)
    if core(sign).text not in conventions.EXPECTATION or unscripted(sign)[2] is not EMPTY or len(rest) != 1:
        return EMPTY, side, []
    inner, *given = items(rest[0].children[0], ("|",)) if rest[0].text in ("[]", "()") else rest
    return sign, unbracketed(inner), given


def _averages(node: Node) -> bool:
    is_chance = node.text in conventions.DENSITY - {"p", "q"} or node.text in (r"\int", "lim")
    return is_chance or ((parts := parts_of(node)) is not None and vocabulary.moment_of(parts.stem) is not None)


def _parts(node: Node) -> Iterator[Node]:
    """Those that an equation could be about, the largest first."""
    pending = [node]
    for node in pending:
        if is_numeric(node):
            continue
        yield node
        row = units(node)
        if len(row) > 1:
            pending += [joined("product", unit) for unit in row]
        elif node.kind == "product":
            pending += [joined("product", row[0][1:])] * (not parts_of(row[0][0]) or core(row[0][0]).kind == "word")
        elif not parts_of(node) and node.kind != "chain":
            pending += node.children[:1] if node.kind == "script" else node.children


def _swapped(node: Node, old: Node, new: Node) -> Node:
    if node == old:
        return Node("group", "{}" if new.children else "()", (new,), node.start, node.end)
    row, run = list(node.children), factors(old)
    if node.kind == "product" and len(run) > 1:
        for place in reversed(range(len(row))):
            if tuple(row[place : place + len(run)]) == run:
                row[place : place + len(run)] = [old]
    return node if parts_of(node) or not row else replace(node, children=tuple(_swapped(one, old, new) for one in row))


def _with_names(node: Node, names: dict[Node, Node]) -> Node:
    """`H(x, y)` becomes an H with a label, so that its letter still tells its shape."""
    if node.kind == "text":
        return names.setdefault(node, scripted(Node("name", "c"), Node("word", f"words {len(names)}")))
    if not node.children or parts_of(node):
        return node
    row: list[Node] = []
    for child in node.children:
        inside = core(child).children[0] if is_argument(child) else EMPTY
        is_call = inside.kind == "list" or lone_name(inside) or (inside.kind == "sum" and is_index(inside))
        if node.kind == "product" and row and is_call and child.kind in ("group", "script") and _is_function(row[-1]):
            head, (bracket, below, above) = row.pop(), unscripted(child)
            own = letter(next(stems(head)))
            stem = Node("name", "F" if own in conventions.IDENTITY else own)  # or it would be read as that matrix
            name = scripted(stem, Node("word", f"call {len(names)} {spell(head)}"))
            row.append(scripted(names.setdefault(joined("product", [head, bracket]), name), below, above))
        else:
            row.append(_with_names(child, names))
    return joined("product", row) if node.kind == "product" else replace(node, children=tuple(row))


def _is_function(head: Node) -> bool:
    parts = parts_of(head)
    return parts is not None and parts.exponent is EMPTY and core(head).kind != "word"
