"""All that the REPL prints. Results go to standard output, and errors to standard error."""

import re
from dataclasses import dataclass

import click

from derive.calculus.derivation import Derivation
from derive.calculus.expressions.names import Reading, reading_of
from derive.calculus.solving.solution import Solution, answer_latex, sides_latex
from derive.checking.result import Question, Result
from derive.errors import DeriveError, Span
from derive.notation.latex.printer import equation_latex, space_latex, to_latex, where_latex
from derive.notation.unicode import to_unicode
from derive.render.derivations import check_text, reading_rows, steps_text
from derive.render.findings import notes
from derive.render.messages import COLOURS
from derive.render.terminal import format_error, one_line, printable
from derive.repl.shorthand import Rewritten

MAX_STEPS_UNASKED = 30


@dataclass
class Screen:
    colour: bool = False
    as_latex: bool = False
    place: str = ""  # of the line being read, where the input is a pipe

    def say(self, text: str, dim: bool = False) -> None:
        click.echo(click.style(printable(text), dim=True) if dim and self.colour else printable(text))

    def maths(self, latex: str) -> str:
        return one_line(latex if self.as_latex else to_unicode(latex))

    def _with_maths(self, markdown: str) -> str:
        return re.sub(r"\$([^$]+)\$", lambda found: self.maths(found[1]), markdown)

    def error(self, error: DeriveError, level: str = "error") -> None:
        message = error.message if error.source else self._with_maths(error.message)
        text = format_error(DeriveError(message, error.span, error.source)).removeprefix("error: ")
        click.echo(f"{self._painted(level, 'red' if level == 'error' else 'yellow')}: {self.place}{text}", err=True)

    def _painted(self, text: str, colour: str | None) -> str:
        return click.style(text, fg=colour, bold=True) if self.colour else text

    def verdict(self, result: Result, line: Rewritten, exception: str | None = None) -> None:
        """`exception` is a point at which an assumed equation is false."""
        word = self._painted(result.verdict, COLOURS.get(result.verdict))
        remarks = notes(result)
        if result.verdict in ("wrong", "conditional", "unchecked"):
            click.echo(f"{word}: {self.place}{one_line(result.reason)}")
            span, label = (result.fix.span, f" {one_line(result.fix.message)}") if result.fix else (result.span, "")
            click.echo(_quoted(line, span) + label)
        else:
            reason = f"   ({result.reason})" if result.reason and result.verdict != "defined" else ""
            dimmed = click.style(one_line(reason), dim=True) if self.colour else one_line(reason)
            click.echo(f"{word}: {self.maths(result.latex)}{'   ' + dimmed if reason else ''}")
        if result.doubtful:
            remarks += [f"this is not an identity: {exception}"] if exception else []
            remarks.append("it is taken as given from here on; :undo takes it back")
        for remark in remarks:
            self.say(f"  = {one_line(remark)}")

    def steps(self, derivation: Derivation) -> None:
        as_latex = (f"{' '.join(sides_latex(step, derivation))}   % {step.rule}" for step in derivation.steps)
        for line in as_latex if self.as_latex else steps_text(derivation):
            self.say(f"  {line}")

    def derivation(self, question: Question, derivation: Derivation, unasked: bool) -> None:
        """The steps, then the result by itself, and how it was checked."""
        is_long = unasked and len(derivation.steps) > MAX_STEPS_UNASKED
        if not is_long:
            self.steps(derivation)
        self.result(result_latex(question, derivation), derivation)
        more = f"; :steps shows the {len(derivation.steps)} steps" if is_long else ""
        self.say(f"  {check_text(derivation.check)}{more}", dim=True)
        self.reading(reading_of(derivation.subject, derivation.context, getattr(derivation, "unknown", None)))

    def reading(self, reading: Reading) -> None:
        if rows := reading_rows(reading, self.maths):
            self.say("  " + ". ".join(f"{label}: {text}" for label, text in rows), dim=True)

    def result(self, latex: str, derivation: Derivation) -> None:
        shape = self.maths(rf"\in {space_latex(derivation.result.shape)}")
        click.echo(f"{self._painted(self.maths(latex), None)}   {'% ' * self.as_latex}{shape}")
        for definition in where_latex(derivation.where):
            self.say(f"  where {self.maths(definition)}")
        for note in derivation.notes:
            self.say(f"  {self._with_maths(note)}", dim=True)


def result_latex(question: Question, derivation: Derivation) -> str:
    if question.updated is not None:
        return equation_latex(question.updated, derivation.result, r"\leftarrow")
    if isinstance(derivation, Solution):
        left = to_latex(derivation.unknown) if derivation.unknown else question.latex
        return f"{left} {derivation.relation} {answer_latex(derivation)}"
    return f"{question.latex} = {to_latex(derivation.result)}"


def _quoted(line: Rewritten, span: Span) -> str:
    return format_error(DeriveError("", line.typed_span(span), line.typed)).partition("\n")[2]
