"""`derive repl`."""

import sys
from collections.abc import Iterator, Sequence

import click

from derive.errors import DeriveError
from derive.files import decode
from derive.syntax.limits import MAX_LENGTH

MAX_LINE_BYTES = 4 * MAX_LENGTH


@click.command("repl")
@click.argument("documents", nargs=-1, metavar="[FILE | TOPIC]...")
@click.option("--latex", "as_latex", is_flag=True, help="Show mathematics as LaTeX, not as Unicode.")
@click.option("--strict", is_flag=True, help="With piped input, also fail what is unchecked, and doubtful assumptions.")
def command(documents: tuple[str, ...], as_latex: bool, strict: bool) -> None:
    """Check and derive a line at a time, after loading any documents. Type :help at the prompt.

    With piped input there are no prompts, and the exit status is that of `derive check`.
    """
    first_lines = [f":load {document}" for document in documents]
    if sys.stdin is None:
        raise DeriveError("standard input is closed, so there is nothing to read")
    if sys.stdin.isatty():
        from derive.repl.terminal import Terminal

        Terminal(as_latex).run(first_lines)
    else:
        sys.exit(_run_piped(first_lines, as_latex, strict))


def _run_piped(first_lines: Sequence[str], as_latex: bool, strict: bool) -> int:
    from derive.repl.interpreter import UNUSABLE, Interpreter
    from derive.repl.lines import statements

    interpreter = Interpreter(as_latex=as_latex, strict=strict)

    def lines() -> Iterator[str]:
        for number, data in enumerate(iter(lambda: sys.stdin.buffer.readline(MAX_LINE_BYTES), b""), 1):
            if len(data) == MAX_LINE_BYTES:
                raise DeriveError(f"line {number} is longer than {MAX_LENGTH:,} characters; split it")
            try:
                yield decode(data, "<stdin>")
            except DeriveError:
                interpreter.screen.place = ""
                interpreter.fail(DeriveError(f"line {number} is not UTF-8 text, and is left out"), UNUSABLE)
                yield ""

    for line in first_lines:
        interpreter.run(line)
    for number, text in statements(lines()):
        interpreter.screen.place = f"line {number}: "
        interpreter.run(text)
        if interpreter.is_finished:
            break
    return interpreter.status
