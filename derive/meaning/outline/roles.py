"""The role of each step of a chain, and what it adds to what is known. No number is worked out here."""

from dataclasses import dataclass, field, replace

from derive.meaning import conventions, vocabulary
from derive.meaning.drafting.likelihoods import product_of
from derive.meaning.drafting.moments import is_named_moment
from derive.meaning.knowledge import declarations
from derive.meaning.knowledge.heads import head_of, is_bare, is_numeric, is_of_a_variable, undoes_a_known_function
from derive.meaning.knowledge.laws import at_its_variable
from derive.meaning.knowledge.points import gives_one_value, is_a_member_case, is_to_be_met
from derive.meaning.knowledge.recorder import Recorder
from derive.meaning.knowledge.records import Defined, Head, Premise, Reach
from derive.meaning.knowledge.slots import has_joint_density, placed
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import split_fraction, unmarked, variable_of_derivative
from derive.meaning.names import (
    Name,
    Parts,
    bold,
    capital,
    is_capital,
    is_greek,
    letter,
    light,
    lone_name,
    name_of,
    names_in,
    parts_of,
)
from derive.meaning.outline import unwritten
from derive.meaning.outline.limits import approach_of
from derive.meaning.outline.steps import Role, Side, Step
from derive.meaning.outline.unwritten import unknowns_in
from derive.meaning.outline.witnesses import Witness, witness_in
from derive.meaning.ranges import OVER
from derive.meaning.survey import Survey
from derive.meaning.trees import (
    COMPARISONS,
    ZERO,
    core,
    factors,
    is_argument,
    items,
    joined,
    neighbours,
    relation,
    scripted,
    stems,
    steps,
    terms_of,
    unscripted,
)
from derive.meaning.words import cues
from derive.syntax.tree import EMPTY, Node
from derive.syntax.words import OTHERWISE

DEFINING = (":=", r"\equiv")
EQUATING = ("=", *DEFINING, r"\leftarrow")
LOOSE = (r"\approx", r"\propto", r"\lesssim", r"\gtrsim", r"\ll", r"\gg", r"\succeq", r"\succ", r"\preceq", r"\prec")
DRAWS = frozenset({"rand", "randn", "randint", "random", "sample"})
NEARBY_STATEMENTS = 4
ZEROS = conventions.ZEROS | {"0"}
EARLIER_SIDES = 3
QUALIFIERS = ("d", "?", "!", "c", "+C", "+c")  # over an equals sign: in distribution, asked, set, up to a constant


@dataclass
class Chain:
    """A chain as far as it has been read. It may go on in the next display."""

    sides: list[Side]
    serial: int
    equal: list[Side] = field(default_factory=list)  # the sides that are said to equal the last
    updated: Side | None = None
    is_worked: bool = False
    overall: str = "="  # how its first side relates to its last, if at all
    defined: Name | None = None  # by its first step


@dataclass
class Roles:
    """Reads the steps of one clause."""

    recorder: Recorder
    is_required: bool = False
    is_assumed: bool = False
    is_partial: bool = False  # it is stated under a condition, so it defines nothing in general
    is_universal: bool = False
    follows: bool = False
    remark: str = ""
    sentence: str = ""
    is_implied: bool = False  # by an arrow, or by setting a derivative to zero
    later_words: str = ""  # of its sentence, past the next formulas too
    is_a_case: bool = False  # see `Step`
    is_a_reason: bool = False  # for the formula before it, so it cannot be that formula solved
    slope: Chain | None = None  # the derivative that was last worked out
    update: Chain | None = None  # the update rule just before
    objective: Side | None = None  # whose gradient the words have set to zero
    optimised: Side | None = None  # whose best point the words say that this is; unsaid constraints may bind it
    conditions: tuple[Node, ...] = ()  # that hang on it
    witnesses: tuple[Witness, ...] = ()  # of its sentence

    def read(self, chain: Chain, relation: Node, right: Side) -> Step:
        earlier = tuple(dict.fromkeys((*chain.equal[:-EARLIER_SIDES:-1], *chain.equal[:1])))
        step = Step(
            "relation",
            chain.sides[-1],
            relation.text,
            right,
            self.recorder.known,
            relation.span,
            earlier,
            chain.serial,
            chain.is_worked,
            self.is_required,
            self.follows and len(chain.sides) == 1,
            self.remark,
            self.sentence,
            is_a_case=self.is_a_case,
            updated=chain.updated,
            approach=approach_of(chain.sides[-1].node, relation, self.conditions),
            indexing=self.recorder.indexing,
            witness=witness_in(self.witnesses, chain.sides[-1].node, right.node) if relation.text == "=" else None,
        )
        if any(term.text == "?" and term.kind == "symbol" for term in terms_of(right.node)):
            return replace(step, role="hole")
        if relation.note.strip() in QUALIFIERS:
            chain.sides.append(right)
            chain.equal, chain.overall, chain.is_worked = [], "", False
            return replace(step, role="assumption")
        for rule in (self._declaration, self._other, self._update, self._bare, self._definition, self._relation):
            if found := rule(chain, step):
                break
        assert found is not None
        chain.equal = [*chain.equal, step.left] if relation.text in EQUATING else []
        if relation.text != r"\in":
            chain.sides.append(right)
        return found

    def _declaration(self, chain: Chain, step: Step) -> Step | None:
        subject = chain.sides[0] if step.relation == r"\in" else step.left
        if step.is_required and step.relation != r"\in":
            return None
        if declarations.declare(
            self.recorder, subject.node, step.relation, step.right.node, replace(step, left=subject).latex
        ):
            return replace(step, role="assumption" if step.relation == "=" else "declaration", is_required=False)
        return None

    def _other(self, chain: Chain, step: Step) -> Step | None:
        """Neither an equation nor an inequality."""
        if step.relation in (*COMPARISONS, *EQUATING, "=:") and not is_loose(step):
            return None
        head = head_of(step.left.node) if len(chain.sides) == 1 and step.relation == "=" else None
        if head and not step.knowledge.definition(head.name) and not is_loose(replace(step, remark="")):
            return None  # a new name is defined, whatever constant the words leave out
        chain.overall = ""
        if step.relation == r"\sim" and (own := head_of(step.left.node)) and at_its_variable(own, step.right.node):
            self.recorder.define(own, step.right.node, step.latex)
        elif step.relation == r"\sim":
            law = EMPTY if _may_have_other_parameters(step, self.later_words) else step.right.node
            declarations.declare_law(self.recorder, step.left.node, law, step.latex)
        elif step.relation in declarations.ORDERED:
            declarations.declare_order(self.recorder, step.left.node, step.relation, step.right.node, step.latex)
        elif step.relation == r"\perp":
            declarations.declare_independent(self.recorder, step.left.node, step.right.node, step.latex)
        chain.is_worked = step.relation in (*LOOSE, "=")
        is_a_law = step.relation == r"\sim" and not self.is_assumed and _is_made_of_laws(step.knowledge, step.left.node)
        return step if chain.is_worked or step.is_required or is_a_law else replace(step, role="assumption")

    def _update(self, chain: Chain, step: Step) -> Step | None:
        if step.relation == r"\leftarrow" and len(chain.sides) == 1 and (iterate := _next_iterate(step)):
            self.recorder.define(iterate, step.right.node, step.latex)
        if step.relation != r"\leftarrow":
            head = head_of(step.left.node) if len(chain.sides) == 1 and not step.is_required else None
            used = names_in(step.right.node)
            if head is None or head.parameters or step.relation not in ("=", ":=") or head.name not in used:
                return None
            if step.relation == "=" and used - {Name("T")} == {head.name} and is_capital(head.name.stem):
                return None  # `P = P^2` is a property of a matrix
        chain.updated, chain.is_worked, chain.overall = step.left, True, ""
        if name := lone_name(step.left.node):
            self.recorder.outdate(name)
        if self.update and self.update.sides[0].node == step.left.node:  # it may be the same rule, regrouped
            return replace(step, role="update", again=self.update.sides[-1])
        return replace(step, role="update")

    def _bare(self, chain: Chain, step: Step) -> Step | None:
        """Bare names and numbers, as in `0 < δ ≤ ε` and `α = β = 1`."""
        left, right, recorder = step.left.node, step.right.node, self.recorder
        if step.is_required or not (is_bare(left) and is_bare(right)) or (is_numeric(left) and is_numeric(right)):
            return None
        is_of_indices = left.text in conventions.INDEX and core(right).text in conventions.INDEX | {"y"}
        is_of_indices &= step.relation in ("=", r"\ne")
        if is_of_indices:
            recorder.note_topic("cases of indices")
        if (step.relation == "=" or is_of_indices) and self._is_a_case(step):
            recorder.assume(left, step.relation, right, step.latex, "property" if self.is_assumed else "case")
        elif step.relation in ("=", *DEFINING):
            names, values = items(left), items(right)
            if len(names) == len(values) == 1:
                return None
            for name, value in zip(names, values * len(names), strict=False) if len(values) in (1, len(names)) else ():
                if head := head_of(name):
                    recorder.define(head, value, step.latex)
        elif self._is_defined(left) or self._is_defined(right):
            return None
        else:
            recorder.assume(left, step.relation, right, step.latex)
            chain.overall = ""  # each of its bounds is a premise by itself
        return replace(step, role="assumption")

    def _is_a_case(self, step: Step) -> bool:
        """`i = j`, `y_i = 0` and "at y = x" pick out a case, and define nothing."""
        left, right = step.left.node, step.right.node
        head = head_of(left)
        if head is None or right.kind == "list" or step.is_later or self._is_defined(left):
            return False
        if is_numeric(right):
            return is_a_member_case(head, right)
        if letter(core(left).text) in conventions.RANDOM_CAPITAL and core(right).text == core(left).text.lower():
            return True
        words = cues.last_words(step.formula)
        is_supposed = cues.find("supposing", words) or cues.find("case", words) or step.formula.in_table
        return bool(is_supposed and left.kind == right.kind) or head.name.template in conventions.INDEX

    def _is_defined(self, node: Node) -> bool:
        head = head_of(node)
        defined = head and self.recorder.known.definition(head.name)
        return bool(defined and not defined.is_example)

    def _definition(self, chain: Chain, step: Step) -> Step | None:
        is_named_after = step.relation == ":=" and head_of(step.left.node) is None and lone_name(step.right.node)
        if step.relation == "=:" or (is_named_after and core(factors(step.left.node)[0]).text in OVER):
            step = replace(step, left=step.right, right=step.left, relation=":=")
        body, recorder = step.right.node, self.recorder
        head = head_of(step.left.node, body)
        is_plain = step.relation == "="
        if head is None or step.relation not in ("=", *DEFINING) or (step.is_required and is_plain):
            return None
        if _is_drawn(body):
            recorder.forget_definition(head.name)
            return replace(step, role="definition")
        if (step.witness and head.parameters) or (is_plain and _relates_densities(head, body)):
            return None
        is_found = bool(cues.find("finding a point", f"{self.sentence} {cues.tail(step.formula)}"))
        if (is_plain and gives_one_value(head, body, is_found)) or (
            factors(body)[0].text == r"\Omega" and len(factors(body)) == 2 and not head.parameters
        ):
            return None
        if is_plain and len(chain.sides) == 1 and is_to_be_met(head, body) and not self._is_said_of_all(step):
            return None
        head = placed(step.knowledge, head)
        old = step.knowledge.definition(head.name)
        if is_plain and old and _multiplies_both_sides(old, step):
            return None
        if old and (old.is_example or 0 != len(old.parameters) != len(head.parameters) != 0 or self._starts(head, old)):
            old = None
        if old and _is_of_another_proof(old, step.knowledge):
            old = None
        if old and len(chain.sides) == 1 and (function := _named_as_a_function(step.knowledge, old, body)):
            recorder.define(function, old.body, step.latex)
            return replace(step, role="definition")
        is_renamed = len(chain.sides) == 2 and is_bare(chain.sides[0].node) and head.parameters and not chain.updated
        if len(chain.sides) > 1 and is_plain and not is_renamed and (old or (chain.updated and not head.parameters)):
            return None
        is_repeated = old is not None and (old.body, old.parameters) == (body, head.parameters)
        is_circular = recorder.depends_on(body, head.name)
        is_circular |= "@" in head.name.template and factors(step.left.node)[0] in body.walk()
        role: Role = "value" if is_numeric(body) and not head.parameters else "definition"
        step = replace(step, role=role, otherwise=role)
        defines = not is_circular
        if is_plain and not is_repeated and not self.is_assumed:
            if old or is_circular or self._has_meaning(head, step.left.node, body):
                is_a_value = old is not None and is_numeric(body) and not step.knowledge.is_old(old)
                is_a_value &= bool(head.parameters) or not cues.find("redefining", cues.last_words(step.formula))
                defines &= not is_a_value and not self._is_one_entry(head, step.left.node)
                defines &= not (old and old.name == head.name and self.is_a_case and not step.knowledge.is_old(old))
                defines &= not (old and head.name.patterns and _is_a_derivative(old.body) > _is_a_derivative(body))
                step = replace(step, role="restatement", is_later=False, otherwise=role if defines else "assumption")
                if is_circular:
                    recorder.assume(step.left.node, "=", body, step.latex, "equation")
            elif len(chain.sides) == 1 and (equation := self._solved_by(head, step)):
                step = replace(step, role="solution", equation=equation)
                if self.is_implied and equation.details == (step.left.node,):  # the name is still a variable
                    recorder.assume(step.left.node, "=", body, step.latex, "case")
                    defines = False
        is_worked_out = not (head.parameters or core(factors(body)[0]).text.startswith("arg"))
        if step.role == "definition" and len(chain.sides) == 1 and self.optimised and is_worked_out:
            step = replace(step, equation=unwritten.stationary_point(self.optimised, head, step))
        chain.is_worked = step.role == "restatement" or not is_bare(body) or self._is_defined(body) or is_numeric(body)
        chain.overall = ""
        if defines:
            body = declarations.by_a_coin(recorder, step.left.node, body, step.latex) or body
            recorder.define(head, self._qualified(head, body), step.latex)
            chain.defined = head.name if len(chain.sides) == 1 and not self.conditions else None
        return step

    def _is_said_of_all(self, step: Step) -> bool:
        is_named = cues.find("naming", cues.last_words(step.formula, 4)) and not cues.tail(step.formula).startswith(
            "at "
        )
        return (
            self.is_universal
            or self.is_assumed
            or bool(is_named or self.conditions)
            or self._is_defined(step.right.node)
        )

    def _starts(self, head: Head, old: Defined) -> bool:
        """`h_0 = 0` may come after the recurrence."""
        name = head.name
        is_recurrence = bool(old.name.patterns) and any(one.template == name.template for one in names_in(old.body))
        has_start = set(self.recorder.known.members("defined", name.template)) != {"*"}
        return is_recurrence and not has_start and [index.text for index in name.indices] in (["0"], ["1"])

    def _qualified(self, head: Head, body: Node) -> Node:
        """A density that is given on a range is zero outside it."""
        is_density = head.name.stem in conventions.DENSITY or head.name.template[:-2] == "f_{"
        own = [node for node in self.conditions if any(one in node.children for one in head.parameters[:1])]
        if is_density and own and all(map(_is_a_range, own)):
            rows = Node("row", "", (body, joined("list", own, ","))), Node("row", "", (ZERO, EMPTY))
            return Node("cases", "", rows, body.start, body.end)
        is_partial = self.is_partial or bool(head.parameters and self.conditions and is_numeric(body))
        return Node("error", "it holds only under a condition") if is_partial else body

    def _solved_by(self, head: Head, step: Step) -> Premise | None:
        """A name on the left may be an equation just before, rearranged; or where a derivative was set to zero."""
        known, body = self.recorder.known, step.right.node
        if head.parameters or self.is_a_reason or (is_bare(body) and not self.is_implied):
            return None
        names = unknowns_in(body) | {head.name}
        for premise in reversed(known.premises_on([head.name.stem])):
            is_near = known.distance(premise) <= Reach.NEARBY or known.is_cited(premise)
            if premise.kind != "equation" or premise.quality or not is_near or premise.node.children[1].text != "=":
                continue
            if premise.details and letter(core(premise.details[0]).text) == letter(head.name.stem):
                is_same_member = unscripted(premise.details[0])[1] == unscripted(step.left.node)[1]
                if is_same_member or not head.name.indices:
                    is_written = head.name in names_in(premise.node) and not head.name.indices
                    return replace(premise, details=(step.left.node,)) if is_written else premise
            own = unknowns_in(premise.node) | ({head.name} & names_in(premise.node))
            is_alike = names <= own and len(own - names) <= 1 + self.follows
            if head.name in own and (is_alike or (self.is_implied and known.distance(premise) is Reach.SENTENCE)):
                return replace(premise, details=(step.left.node,))
        rule = self.update.sides if self.update and step.chain - self.update.serial <= NEARBY_STATEMENTS else ()
        is_drawn = rule and (self.follows or cues.find("conclusion", self.sentence))
        fixed = unwritten.fixed_point(rule, step) if is_drawn else None
        return fixed or (unwritten.stationary_point(self.objective, head, step) if self.objective else None)

    def _has_meaning(self, head: Head, left: Node, body: Node) -> bool:
        """Whether a left side with no definition of its own is a known function, a moment, or an entry."""
        first, known = factors(left)[0], self.recorder.known
        parts = parts_of(first)
        if parts is None or (core(first).kind == "word" and vocabulary.is_function(core(first).text)):
            return True
        if undoes_a_known_function(known, left) or _is_a_textbook_function(parts, body):
            return True
        if known.has_independent_examples() and parts.stem in conventions.DENSITY and len(factors(left)) == 2:
            if product_of(Survey((left, body)), first, factors(left)[1].children[0]):
                return True
        is_pseudo_inverse = parts.mark in ("+", r"\dagger") and is_capital(parts.stem)
        is_pseudo_inverse &= parts.stem in stems(body) or known.definition(Name(parts.stem)) is not None
        if is_pseudo_inverse or (factors(left)[-1].children or (EMPTY,))[0].text == "‖":
            return True
        bare, order = unmarked(parts)
        if order and known.definition(name_of(bare)):
            return True
        if parts.subscripts and not parts.parameters and head.parameters and not head.name.patterns:
            if known.definition(name_of(replace(parts, parameters=1))):  # `T_4(m)`, after `T_p(m)`
                return True
        if head.parameters or not parts.subscripts:
            is_information = parts.stem in ("H", "I", r"\rho") and bool(head.parameters)
            is_random = is_information and (
                letter(head.parameters[0].text) in ("X", "Y", "Z") or known.law_of(head.parameters[0]) is not None
            )
            return is_random or "(" in head.name.template
        used = names_in(body)
        return any(known.definition(name) or name in used for name in _owners(parts.stem)) or is_named_moment(parts)

    def _is_one_entry(self, head: Head, left: Node) -> bool:
        """An assignment to one entry of a defined array changes nothing."""
        parts = parts_of(left)
        if parts is None or head.name.patterns or not head.name.indices or not parts.subscripts:
            return False
        defined = filter(None, map(self.recorder.known.definition, _owners(parts.stem)))
        return any(one.body.kind == "matrix" or core(one.body).kind == "group" for one in defined)

    def _relation(self, chain: Chain, step: Step) -> Step:
        left, right, recorder = step.left.node, step.right.node, self.recorder
        if step.relation in (":=", "=:"):
            if step.relation == "=:" or left not in right.walk():  # or it overwrites its left side
                recorder.assume(left, "=", right, step.latex, "property")
            chain.is_worked = True
            return replace(step, role="definition")
        step = replace(step, relation="=") if step.relation == r"\equiv" else step
        if self.is_assumed:
            recorder.assume(left, step.relation, right, step.latex, "property")
            return replace(step, role="assumption")
        if "list" in (left.kind, right.kind) and not step.is_required:
            recorder.assume(left, step.relation, right, step.latex)
            return replace(step, role="assumption")
        if step.relation == "=" and not step.is_required and self._names_the_value(chain, step):
            return replace(step, otherwise="declaration")
        slope = self.slope if self.slope and self.slope.sides[0].node == chain.sides[0].node else chain
        if OTHERWISE.fullmatch(self.remark):
            return step  # it holds in a case that is not written down
        if step.relation == "=" and right.text in ZEROS and slope is not chain:
            set_to_zero(recorder, slope)
        elif step.relation == "=" and right.text in ZEROS and variable_of_derivative(chain.sides[0].node):
            set_to_zero(recorder, chain)
        elif not (self.is_partial and is_numeric(right)):  # the next case may have the opposite bound
            self._state(chain, step)
        chain.is_worked |= not is_bare(right) or is_numeric(left)
        return step

    def _state(self, chain: Chain, step: Step) -> None:
        """What a chain shows is how its first side relates to its last."""
        signs = {chain.overall, step.relation} - {"="}
        is_two_sided = len(chain.sides) == 2 and "=" not in (chain.overall, step.relation) and bool(chain.overall)
        is_two_sided &= step.left.formula is step.right.formula and "\\\\" not in step.formula.latex
        chain.overall = signs.pop() if len(signs) == 1 else "=" if not signs else ""
        if len(chain.sides) > 2:
            known = self.recorder.known.premises_on(stems(chain.sides[-1].node))
            self.recorder.retire(
                one for one in known if one.node.children[::2] == (chain.sides[0].node, step.left.node)
            )
        first = chain.sides[0] if chain.overall else step.left
        whole = replace(step, left=first, relation=chain.overall or step.relation)
        self.recorder.assume(
            first.node, whole.relation, step.right.node, whole.latex, None, self.is_universal, step.is_later
        )
        if chain.defined and step.relation == "=" and chain.sides[0] in chain.equal:
            self.recorder.work_out(chain.defined, step.right.node, replace(step, left=chain.sides[0]).latex)
        if first is not step.left and is_bare(step.right.node):
            self.recorder.assume(step.left.node, step.relation, step.right.node, step.latex)
        elif is_two_sided:
            self.recorder.assume(step.left.node, step.relation, step.right.node, step.latex, None, self.is_universal)

    def _names_the_value(self, chain: Chain, step: Step) -> bool:
        r"""A chain that ends in a new name defines it, and so does `\mathrm{Var}(X) = \sigma^2`."""
        name, body = step.right.node, step.left.node
        row = factors(body)
        is_moment = len(row) == 2 and (parts := parts_of(row[0])) is not None and vocabulary.moment_of(parts.stem)
        if not (step.is_later or (is_moment and is_greek(core(name).text))):
            return False
        base, below, above = unscripted(name)
        if above.text == "2" and is_moment:
            name, body = scripted(base, below), Node("root", "", (body, EMPTY))
        head, known = head_of(name), step.knowledge
        if not head or known.definition(head.name) or self.recorder.depends_on(body, head.name) or is_numeric(name):
            return False
        if any(head.name in names_in(side.node) for side in chain.sides) or self._has_meaning(head, name, body):
            return False
        laws = (law for one in known.premises_on(stems(step.left.node)) for law in one.details)
        if is_moment and any(head.name.stem in stems(law) for law in laws):
            return False  # it is a parameter of a law
        self.recorder.define(head, body, step.latex)
        return True


def set_to_zero(recorder: Recorder, slope: Chain) -> None:
    """A first-order condition, in the form that the derivative was last given."""
    variable, last = variable_of_derivative(slope.sides[0].node), slope.sides[-1]
    condition = relation(last.node, "=", ZERO)
    recorder.add(condition, f"{last.latex} = 0", "equation", details=(variable,) if variable else (), is_derived=True)


def _next_iterate(step: Step) -> Head | None:
    r"""`x_{t+1} \leftarrow x_t - \eta g_t` overwrites nothing, so it defines."""
    head, used = head_of(step.left.node), names_in(step.right.node)
    if head is None or head.parameters or not head.name.patterns or head.name in used:
        return None
    return head if any(name.template == head.name.template for name in used) else None


def _is_drawn(body: Node) -> bool:
    """`rand()` gives another value each time, so it is no formula."""
    return any(one.text.lower() in DRAWS and is_argument(after) for one, after in neighbours(body.walk()))


def _is_a_derivative(body: Node) -> bool:
    r"""After `\delta_j = \partial C / \partial z_j`, each formula for δ is a claim about that."""
    found = split_fraction(body)
    return found is not None and bool(found.variables) and lone_name(found.body) is not None


def _is_of_another_proof(old: Defined, known: Knowledge) -> bool:
    there, here = old.place.block, known.place.block
    return there is not None and here is not None and there != here and there.kind == here.kind == "proof"


def _multiplies_both_sides(old: Defined, step: Step) -> bool:
    """After `M = A B`, `M (P) = A B (P)` makes no function of M."""
    added = factors(step.left.node)[1:]
    return bool(added) and not old.parameters and factors(step.right.node) == (*factors(old.body), *added)


def _named_as_a_function(known: Knowledge, old: Defined, body: Node) -> Head | None:
    """After a formula for Y in X, `Y = g(X)` gives that formula the name g."""
    head = head_of(body)
    if head is None or old.parameters or not head.parameters or known.definition(head.name) or known.is_old(old):
        return None
    is_in_it = names_in(old.body) >= {name for node in head.parameters for name in names_in(node)}
    return head if is_in_it and head.name.template in conventions.ANY_FUNCTION - {*stems(old.body)} else None


def _may_have_other_parameters(step: Step, later: str) -> bool:
    """A Gamma by its scale, an exponential by its mean, or a Gaussian by its deviation or its precision."""
    row = factors(step.right.node)
    if len(row) != 2 or row[1].kind != "group" or not (parameters := items(row[1].children[0])):
        return False
    name, last = letter(core(row[0]).text).lower(), parameters[-1]
    words = f"{step.sentence} {later}"
    is_plain = lone_name(last) is not None or (last.kind == "number" and last.text != "1")
    is_by_its_mean = name.startswith("exp") and last.text != r"\lambda" and "mean" in words
    is_known = name in ("n", "normal", "gamma", "gam", "ga") or name.startswith("exp")
    return (
        is_plain and is_known and "rate" not in words and bool(is_by_its_mean or cues.find("another parameter", words))
    )


def _is_made_of_laws(known: Knowledge, node: Node) -> bool:
    """Whether it is a formula, or the name of one, in names that have laws of their own."""
    name = lone_name(node)
    defined = known.definition(name) if name and not known.law_of(node) else None
    body = defined.body if defined and not known.is_old(defined) else EMPTY if name or node.kind == "list" else node
    return any(known.law_of(one) for one in body.walk() if parts_of(one))


def _is_a_range(chain: Node) -> bool:
    return all(
        sign in COMPARISONS - {"="} or (sign == r"\in" and right.kind == "group" and right.text != "{}")
        for _, sign, right in steps(chain)
    )


def _is_a_textbook_function(parts: Parts, body: Node) -> bool:
    """`M_{aX}(t)` and `P(X > x)`, in terms of `M_X` or `F_X`."""
    stems_ = {own.stem for own in map(parts_of, body.walk()) if own and is_of_a_variable(own)}
    return parts.stem in stems_ if is_of_a_variable(parts) else "F" in stems_ and parts.stem in conventions.DENSITY


def _owners(stem: str) -> list[Name]:
    return list(map(Name, dict.fromkeys((stem, bold(stem), light(stem), capital(stem), bold(capital(stem))))))


def _relates_densities(head: Head, body: Node) -> bool:
    """Bayes' rule, a marginal or a factorisation says how the densities of one family hang together."""
    stem, survey = head.name.stem, Survey((body,))
    if head.written and stem + "_" in survey.applied and has_joint_density((head.written, *body.walk()), stem):
        return True
    is_a_mixture = head.name.template == stem and not survey.summed.isdisjoint(conventions.INDEX)
    return (
        stem in conventions.DENSITY
        and ("(" in head.name.template or bool(head.parameters))
        and (stem in survey.applied or (stem + "_" in survey.applied and not is_a_mixture))
    )


def is_constant_term(term: Node) -> bool:
    return term.kind in ("word", "text", "name") and term.text.lower().strip(" .") in (
        "const",
        "constant",
        "cst",
        "constants",
    )


def order_of(term: Node) -> tuple[str, Node] | None:
    """The letter and the argument of `O(h^2)`."""
    row = factors(term.children[0] if term.kind == "signed" else term)
    if len(row) != 2 or letter(row[0].text) not in ("O", "o", r"\Theta") or row[1].kind != "group":
        return None
    return letter(row[0].text), row[1].children[0]


def is_loose(step: Step) -> bool:
    """An equation that is true only up to a constant or a remainder, or between indefinite integrals."""
    terms = [term for side in (step.left, step.right) for term in terms_of(side.node)]
    has_rest = any(is_constant_term(term) or order_of(term) for term in terms) or "const" in step.remark.lower().split()
    return step.relation == "=" and has_rest
