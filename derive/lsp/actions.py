"""What an editor offers at a step: its fix, a hint, or what goes in its hole."""

from collections.abc import Iterable, Iterator

from lsprotocol import types

from derive.checking.result import Question, Result
from derive.documents.hinting import skip_hints
from derive.documents.load import kind_of
from derive.documents.model import Formula
from derive.errors import Span
from derive.lsp.snapshots import Snapshot
from derive.running.skipping import waivers_for
from derive.running.written import Sources

FILL = "derive.fill"


def edit(snapshot: Snapshot, changes: Iterable[tuple[Span, str]]) -> types.WorkspaceEdit:
    return types.WorkspaceEdit({snapshot.uri: [types.TextEdit(snapshot.range(span), text) for span, text in changes]})


def actions(snapshot: Snapshot, span: Span) -> Iterator[types.CodeAction]:
    for result in snapshot.at(span):
        if diagnostic := snapshot.diagnostic(result):
            for title, changes in _remedies(snapshot, result):
                is_fix = title.startswith("Fix")
                yield types.CodeAction(
                    title, types.CodeActionKind.QuickFix, [diagnostic], is_fix, edit=edit(snapshot, changes)
                )
    for number, formula, _ in holes(snapshot):
        if formula.span[0] <= span[1] and span[0] <= formula.span[1]:
            for with_steps, what in ((True, "its derivation"), (False, "its result")):
                title = f"Fill the hole with {what}"
                command = types.Command(title, FILL, arguments=[snapshot.uri, snapshot.version, number, with_steps])
                yield types.CodeAction(title, types.CodeActionKind.QuickFix, command=command)


def _remedies(snapshot: Snapshot, result: Result) -> Iterator[tuple[str, list[tuple[Span, str]]]]:
    page = snapshot.page
    if (fix := result.fix) and page.position(fix.span[0]) == (fix.line, fix.column):
        yield f"Fix: {fix.message}", [(fix.span, fix.replacement)]
    waivers = list(waivers_for(snapshot.checked, lambda other: other is result))
    if hints := skip_hints(page.original, page.path, kind_of(snapshot.checked.document.path), waivers):
        yield 'Add a "skip" hint for this step', [((offset, offset), hint) for offset, hint in hints]


def holes(snapshot: Snapshot) -> Iterator[tuple[int, Formula, Question]]:
    for number, (index, question) in enumerate(snapshot.checked.holes):
        formula = snapshot.checked.document.formulas[index]
        if snapshot.is_here(formula.path) and "?" in formula.latex[slice(*question.span)]:
            yield number, formula, question


def filled(snapshot: Snapshot, formula: Formula, question: Question, with_steps: bool) -> types.WorkspaceEdit:
    """Raises DeriveError where the hole cannot be filled."""
    from derive.calculus.holes import fill_hole
    from derive.calculus.solving.solution import answer_latex
    from derive.notation.latex.printer import to_latex, where_latex

    derivation = fill_hole(
        question.term, question.context, question.updated, question.unknown, question.relation, question.order
    )
    steps = [step for step in derivation.steps if step.left == derivation.subject and step.right != derivation.result]
    sides = [to_latex(step.right) for step in steps if with_steps and question.unknown is None]
    mark = formula.latex.rindex("?", *question.span)
    _, span = Sources(snapshot.checked.document).locate(formula, (mark, mark + 1))
    line = snapshot.page.text[: span[0]].rpartition("\n")[2]
    new_line = ("\r\n" if "\r\n" in snapshot.page.original else "\n") + line[: len(line) - len(line.lstrip(" \t>"))]
    is_aligned, stands_alone = "&" in line, formula.display and "\n" in snapshot.page.text[slice(*formula.span)]
    between = rf" \\{new_line}&" if is_aligned and stands_alone else new_line if stands_alone else " "
    text = f"{between}{question.relation} ".join([*sides, answer_latex(derivation)])
    if where := where_latex(derivation.where):
        text += r", \quad \text{where } " + r", \; ".join(where)
    return edit(snapshot, [(span, text)])
