"""A line of mathematics: read into a copy of the scope, answered, and kept only if all went well."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from derive.calculus.derivation import Derivation
from derive.calculus.expressions.names import reading_of
from derive.calculus.solving.solution import answer_latex
from derive.checking.result import Outcome, Result
from derive.core.operators import SPELLINGS
from derive.documents.load import document_from_text
from derive.documents.macros.definitions import DEFINING
from derive.documents.model import Directive, Formula
from derive.errors import DeriveError, LimitError, NotationError, UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.repl.pad import Pad, State
from derive.repl.screen import Screen, result_latex
from derive.repl.shorthand import Rewritten, rewrite
from derive.reporting.derivations import answer
from derive.syntax.limits import MAX_LENGTH
from derive.syntax.tree import Clause

# What is typed around a formula, and is no part of it: delimiters, "let", comments, and a backslash that joins lines.
_AROUND = re.compile(
    r"(\\\\|\\[$%#])|^\s*(?:[Ll]et|[Dd]efine)\s+(?=[\\$\w])(?!in\s)|\$|\\[()\[\]]|\\(?=\n|$)"
    r"|(?<!\S)(?:#|%(?! [0-9]+ *(?:[=)]|$)))(?![0-9])[^\n]*|\n"
)


# What other systems call, and would here be read as an unknown function.
_ELSEWHERE = {
    "expand": "end the expression with = ?, as in (a + b)^2 = ?",
    "factor": "type the expression alone to simplify it, or state the factored form as a claim",
    "integrate": "write an integral, as in int_0^1 x^2 dx",
    "limit": "write a limit, as in lim_{x -> 0} sin(x)/x",
    "series": "ask for an expansion, as in log(1 + x) ~= ? + O(x^4)",
}


class UnreadError(DeriveError):
    """A relation in notation that is not known. As in a document, it is unchecked, and fails nothing."""


def as_latex(typed: str, state: State) -> Rewritten:
    if len(typed) > MAX_LENGTH:
        raise LimitError(f"this line is longer than {MAX_LENGTH:,} characters; split it")
    bare = _AROUND.sub(lambda found: found[1] or " " * len(found[0]), typed)
    for found in re.finditer(r"(?<![\w\\^])([A-Za-z]+)\[(?:[^][]*, *)?(?:0|-[0-9]+)(?:,[^][]*)?\]", bare):
        if {found[1], f"\\{found[1]}"} & set(state.session.scope.names()):
            raise NotationError("entries are counted from 1 here, as on paper", found.span(), typed)
    line = replace(rewrite(bare, state.session.scope.words), typed=typed)
    if not state.macros or not line.latex.strip():
        return line
    formulas = document_from_text(f"$${state.macros} {line.latex}$$", kind="markdown").formulas
    if formulas and formulas[0].problem:
        raise DeriveError(formulas[0].problem)
    expanded = formulas[0].latex.strip() if formulas else line.latex.strip()
    return line if expanded == line.latex.strip() else rewrite(expanded, state.session.scope.words)


@contextmanager
def pointing_at(line: Rewritten) -> Iterator[None]:
    """An error in the line's LaTeX is shown under what was typed."""
    try:
        yield
    except DeriveError as error:
        if error.span is not None and error.source == line.latex:
            error.span, error.source = line.typed_span(error.span), line.typed
        raise


def enter(pad: Pad, screen: Screen, typed: str, directive: Directive | None = None) -> tuple[Result, ...]:
    state = pad.state
    if re.match(rf"[\s$]*{DEFINING}", typed):
        return _define_macro(pad, screen, typed)
    called = re.match(r"\s*([a-z]+)\(", typed)
    if called and called[1] in _ELSEWHERE.keys() - state.session.scope.words:
        raise NotationError(f"there is no {called[1]}(); {_ELSEWHERE[called[1]]}")
    line = as_latex(_as_hole(typed, state), state)
    latex = line.latex.rstrip()
    if not latex and not directive:
        return ()
    session = state.session.copy()
    with pointing_at(line):
        clauses = session.scope.parse(line.latex)
        _require_readable(clauses, line.latex, directive)
    is_bare = clauses[0].node.kind != "chain"
    if re.fullmatch("[A-Za-z ]+", latex):
        for word in latex.split():
            if len(word) > 2 and word.islower() and word not in session.scope.words | SPELLINGS.keys():
                raise NotationError(f"{word} is neither a name in scope nor a command; :help shows what can be typed")
    if is_bare:
        latex = f"{latex[: clauses[0].end]} = ?{latex[clauses[0].end :]}"
    directives = frozenset([directive] if directive else [])
    formula = Formula(latex, section=state.section, paragraph=state.paragraph + 1, directives=directives)
    outcome = session.read(formula)
    _require_an_answer(outcome, line, is_bare)
    for result in outcome.results:
        if not (result.verdict == "defined" and any(question.updated for question in outcome.holes)):
            screen.verdict(result, line, _exception(result, formula, state) if result.doubtful else None)
    after = replace(state, session=session, paragraph=state.paragraph + 1, formula=latex.strip(), cause=typed)
    for question in outcome.holes:
        derivation = answer(question)
        if is_bare:
            derivation = _simplified(derivation)
            screen.result(shown := answer_latex(derivation), derivation)
            reading, known = reading_of(question.term, question.context), state.session.scope.names()
            if any(not name.is_scalar and (reading.constant or to_latex(name) not in known) for name in reading.names):
                screen.reading(reading)
            latex = latex if derivation.steps else line.latex
        else:
            shown = result_latex(question, derivation)
            screen.derivation(question, derivation, unasked=True)
        after = replace(after, question=question, derivation=derivation, formula=shown)
    if any(result.verdict == "defined" for result in outcome.results) or not any(map(Result.fails, outcome.results)):
        hint = f"<!-- derive: {directive} -->\n" if directive else ""
        pad.advance(replace(after, blocks=(*state.blocks, f"{hint}$${latex.strip()}$$")))
    return outcome.results


def _as_hole(typed: str, state: State) -> str:
    """`solve E for w` and `solve(E, w)`, as a document would ask. An expression by itself is set to zero."""
    if not re.match(r"\s*solve[\s(]", typed) or "solve" in state.session.scope.words:
        return typed
    found = re.fullmatch(r"\s*solve\s+(.+)\s+for\s+(\S.*)|\s*solve\((.+),([^,]+)\)\s*", typed, re.DOTALL)
    if found is None:
        raise NotationError("say what to solve for, as in solve grad_w J = 0 for w")
    equation, name = (part.strip() for part in found.groups() if part)
    has_relation = re.search("[=<>]", re.sub(r"[_^]\{[^{}]*\}", "", equation))
    return rf"{equation}{'' if has_relation else ' = 0'} \Rightarrow {name} = ?"


def _exception(assumed: Result, formula: Formula, state: State) -> str | None:
    """Whoever types an equation here may well have meant to ask whether it holds."""
    results = state.session.copy().read(formula, as_claim=True).results
    return next((result.counterexample for result in results if result.span == assumed.span), None)


def _simplified(derivation: Derivation) -> Derivation:
    """A hole asks for another form, even a longer one. An expression by itself does not."""
    steps = tuple(step for step in derivation.steps if step.rule != "write out by entries")
    if steps == derivation.steps and steps:
        return derivation
    result = steps[-1].right if steps else derivation.subject if derivation.steps else derivation.result
    notes = tuple(note for note in derivation.notes if not note.startswith("No simpler"))
    return replace(derivation, result=result, steps=steps, notes=notes)


def _require_readable(clauses: list[Clause], latex: str, directive: Directive | None) -> None:
    if not clauses:
        raise DeriveError("there is no formula in this line; :help shows what can be typed")
    is_relation = directive is None and "?" not in latex and bool(re.search(r"[=<>]|\\[lg]e", latex))
    for clause in clauses:
        errors = [UnsupportedError(node.text, node.span) for node in clause.node.walk() if node.kind == "error"]
        if error := clause.error or next(iter(errors), None):
            kind = UnreadError if is_relation and not isinstance(error, NotationError) else NotationError
            raise kind(error.message, error.span, latex)
    if directive and clauses[0].node.kind != "chain":
        raise DeriveError("a relation is needed here, as in x > 0", (clauses[0].start, clauses[0].end), latex)


def _require_an_answer(outcome: Outcome, line: Rewritten, is_bare: bool) -> None:
    """The checker leaves a hole that it cannot read unchecked. Here that is an error."""
    if not outcome.holes and (is_bare or "?" in line.latex):
        for result in outcome.results:
            if result.verdict in ("wrong", "unchecked"):
                reason = result.reason.removeprefix("this hole cannot be filled: ")
                raise NotationError(reason, line.typed_span(result.span), line.typed)
    if not outcome.holes and not outcome.results:
        raise NotationError("this is neither a statement nor an expression; :help shows what can be typed")


def _define_macro(pad: Pad, screen: Screen, typed: str) -> tuple[Result, ...]:
    definition = " ".join(typed.replace("$", " ").split())
    is_whole = re.fullmatch(rf"{DEFINING}\*?\s*\{{?\s*\\[A-Za-z]+.+", definition)
    if not is_whole or document_from_text(f"$${definition}$$", kind="markdown").formulas:
        raise NotationError(r"a macro is defined on a line of its own, as in \newcommand{\norm}[1]{\|#1\|}")
    state = pad.state
    pad.advance(replace(state, macros=f"{state.macros} {definition}", cause=typed))
    screen.say(f"defined: {definition}")
    return ()
