"""A scope: what has been declared, defined and assumed, and expressions read in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from derive.core import build
from derive.core.context import Context, Definition
from derive.core.term import BINDERS, Term
from derive.errors import DeriveError, NotationError, UnsupportedError
from derive.meaning import declarations, statements
from derive.meaning.conditions import COMPARISONS, steps
from derive.meaning.definitions import spell_name
from derive.meaning.interpret import Meaning, interpret
from derive.meaning.knowledge import Knowledge
from derive.meaning.names import is_word, lone_name, stems
from derive.meaning.reader import Options
from derive.meaning.readings import readings, usual_choices
from derive.syntax.parser import parse_expression, parse_formula
from derive.syntax.tree import Clause, Node


@dataclass(frozen=True, slots=True)
class Posed:
    terms: tuple[Term, ...]
    context: Context
    variable: Term | None = None


def undelimited(latex: str) -> str:
    """A formula that was pasted with its delimiters, with blanks in their place so that columns stay right."""
    for opening, closing in (("$$", "$$"), ("$", "$"), (r"\[", r"\]"), (r"\(", r"\)")):
        head, found, rest = latex.partition(opening)
        inside, closed, tail = rest.rpartition(closing)
        if found and closed and not head.strip() and not tail.strip() and closing not in inside:
            return " " * len(head + opening) + inside
    return latex


class Scope:
    def __init__(self, knowledge: Knowledge | None = None) -> None:
        self.knowledge = knowledge or Knowledge()

    def copy(self) -> "Scope":
        return Scope(self.knowledge.copy())

    def describe(self) -> list[str]:
        """The LaTeX of each statement in force."""
        return self.knowledge.statements()

    def names(self) -> list[str]:
        """The LaTeX of each name that was declared or defined."""
        tables = (self.knowledge.declared, self.knowledge.defined)
        return list(
            dict.fromkeys(
                spell_name(record.name) for table in tables for members in table.values() for record in members.values()
            )
        )

    def parse(self, latex: str) -> list[Clause]:
        clauses = parse_formula(undelimited(latex), self.knowledge.words)
        nodes = self.knowledge.take_in([clause.node for clause in clauses])
        self.knowledge.taken.update(stem for node in nodes for stem in stems(node))
        return [replace(clause, node=node) for clause, node in zip(clauses, nodes, strict=True)]

    def let(self, latex: str) -> None:
        """Take declarations, definitions and assumptions as given."""
        try:
            for clause in self.parse(latex):
                if clause.error:
                    raise clause.error
                if unread := next((side for side in clause.node.children if side.kind in ("error", "empty")), None):
                    raise UnsupportedError(unread.text or "a side of this is missing", (clause.start, clause.end))
                if clause.node.kind != "chain":
                    raise UnsupportedError(
                        r"this is no statement; write one like w \in \mathbb{R}^n or z = W x",
                        (clause.start, clause.end),
                    )
                self.knowledge.move_to(self.knowledge.place.section, self.knowledge.place.paragraph)
                self._take(clause.node, latex[clause.start : clause.end])
        except DeriveError as error:
            error.source = error.source or latex
            raise

    def _take(self, chain: Node, latex: str) -> None:
        knowledge = self.knowledge
        if declarations.declare_function(knowledge, chain, latex):
            return
        subject = chain.children[0]
        for left, sign, right in steps(chain):
            if declarations.declare(knowledge, subject if sign == r"\in" else left, sign, right, latex):
                continue
            head = statements.head_of(left, right) if left is subject or right.kind == "number" else None
            if sign in ("=", ":=") and head and not statements.depends_on(knowledge, right, head.name):
                self._read([right], shallow=True)
                statements.define(knowledge, head, right, latex)
            elif sign == r"\sim":
                statements.note_distribution(knowledge, left, right)
            elif sign in COMPARISONS:
                if not (statements.is_bare(left) and statements.is_bare(right)):
                    self._read([left, right], shallow=True)
                statements.assume(knowledge, left, sign, right, latex, lasting=True)
            else:
                raise UnsupportedError(f"cannot take {sign} as given", (left.start, right.end))

    def pose(self, *latex: str, wrt: str | None = None, ranks: Mapping[str, int] | None = None) -> Posed:
        """Read expressions together, so that undeclared names have one shape in all.

        `wrt` names a variable to differentiate by. `ranks` says of undeclared names, as LaTeX, whether each is a scalar
        (0), a vector (1) or a matrix (2).
        """
        texts = [*latex, *([] if wrt is None else [wrt])]
        words = self.knowledge.words | ({wrt} if wrt and wrt.isalpha() and is_word(wrt) else set())
        nodes = [parse_expression(undelimited(text), words) for text in texts]
        nodes = list(map(self.knowledge.indexing.after(nodes, self.knowledge.labels).marked, nodes))
        known = {
            key: rank
            for text, rank in (ranks or {}).items()
            if (name := lone_name(parse_expression(text, words)))
            for key in (name.template if name.patterns else spell_name(name),)
        }
        try:
            meaning = self._read(nodes, variable=wrt is not None, ranks=known)
        except DeriveError as error:
            error.source = error.source or self._at_fault(texts, nodes)
            raise
        if wrt is None:
            return Posed(meaning.terms, with_examples(meaning))
        variable = meaning.terms[-1]
        if variable.op not in ("sym", "entry", "row", "column"):
            raise UnsupportedError(
                "a derivative can be taken only by a name, or by an entry of one", nodes[-1].span, wrt
            )
        return Posed(meaning.terms[:-1], with_examples(meaning), variable)

    def _at_fault(self, texts: Sequence[str], nodes: Sequence[Node]) -> str:
        unread = (
            text
            for text, node in zip(texts, nodes, strict=True)
            if isinstance(interpret(self.knowledge, [node], Options()).outcome, DeriveError)
        )
        return next(unread, texts[0])

    def _read(
        self,
        nodes: Sequence[Node],
        shallow: bool = False,
        variable: bool = False,
        ranks: Mapping[str, int] | None = None,
    ) -> Meaning:
        return sensible_reading(self.knowledge, nodes, shallow, variable, ranks)


def sensible_reading(
    knowledge: Knowledge,
    nodes: Sequence[Node],
    shallow: bool = False,
    variable: bool = False,
    ranks: Mapping[str, int] | None = None,
) -> Meaning:
    """The first reading that makes sense. A cost is a scalar if any reading makes it one."""
    found: list[Meaning | DeriveError] = []
    for attempt in readings(
        usual_choices(knowledge),
        lambda choices: interpret(knowledge, nodes, Options(choices, shallow), variable=variable, ranks=ranks),
    ):
        outcome = attempt.outcome
        if not found or all(choice.standing != "possible" for choice in attempt.choices):
            found.append(outcome)
            if isinstance(outcome, Meaning) and (not variable or outcome.terms[0].is_scalar):
                break
    else:
        outcome = next((one for one in found if isinstance(one, Meaning)), found[0])
    if isinstance(outcome, DeriveError):
        raise outcome
    for defined, error in outcome.unread:
        kind = NotationError if isinstance(error, NotationError) else UnsupportedError
        raise kind(f"the definition of {spell_name(defined.name)} cannot be used: {error.message}")
    return outcome


def with_examples(meaning: Meaning, examples: Mapping[Term, Term] | None = None) -> Context:
    """The context with the section's equations and example values in force."""
    context = meaning.context
    everything = [*meaning.terms, *(found.body for members in context.definitions.values() for found in members)]
    counting = {name for term in everything for node in term.walk() for part in _counts(node) for name in part.free}
    definitions = dict(context.definitions)
    facts = [*context.facts, *(term for term, _ in meaning.equations)]
    for name, value in (meaning.examples if examples is None else examples).items():
        if name in counting or name.args or name.data in context.random:
            facts.append(build.rel(name, "=", value))
        else:
            definitions[name.data] = (Definition(name, value),)
    return replace(context, definitions=definitions, facts=tuple(facts))


def _counts(term: Term) -> tuple[Term, ...]:
    """The parts of a node that are sizes or indices."""
    indices = term.args[2:] if term.op in BINDERS else term.args[1:] if term.op in ("entry", "row", "column") else ()
    return (*term.shape, *indices, *(term.args if term.op == "sym" else ()))
