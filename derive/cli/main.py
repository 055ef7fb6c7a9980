"""The `derive` command: finds the subcommand, and gives every way of ending its message and exit status."""

import io
import os
import re
import sys
from importlib import import_module
from typing import NoReturn

import click

from derive.errors import DeriveError
from derive.process import tune_process
from derive.render.terminal import format_error

# Listed here so that `derive --help` imports none of them.
COMMANDS = {
    "check": "Give each formula in documents, or on the command line, a verdict.",
    "grad": "Derive the gradient of a cost, step by step, and check it.",
    "report": "Fill a document's holes and typeset it as .tex and PDF.",
    "repl": "Check and derive a line at a time.",
    "lsp": "Serve an editor: verdicts as you type, and fixes.",
}
TAKES_A_FORMULA = {"grad"}
LONG_OPTION = re.compile(r"--[a-z][a-z-]+(=.*)?", re.DOTALL)

UNUSABLE = 2
INTERRUPTED = 130  # as a shell reports SIGINT
PIPE_CLOSED = 141  # and SIGPIPE


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"derive.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and name in TAKES_A_FORMULA:
            rest = _formulas_last(rest, command.get_params(ctx))
        return name, command, rest

    def invoke(self, ctx: click.Context) -> object:
        """Caught here, since click would turn an interruption or a closed pipe into status 1: a failed formula."""
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except DeriveError as error:
            _stop(UNUSABLE, format_error(error))
        except KeyboardInterrupt:
            _stop(INTERRUPTED, "interrupted")
        except BrokenPipeError:
            _stop(PIPE_CLOSED)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            _stop(UNUSABLE, format_error(DeriveError(f"{place}{error.strerror or error}")))


def _formulas_last(args: list[str], parameters: list[click.Parameter]) -> list[str]:
    """The same call with its operands after `--`, so that `-\\log p` is not taken for an option."""
    takes_value = {
        name: not (parameter.is_flag or parameter.count)
        for parameter in parameters
        if isinstance(parameter, click.Option)
        for name in (*parameter.opts, *parameter.secondary_opts)
    }
    options: list[str] = []
    operands: list[str] = []
    remaining = iter(args)
    for arg in remaining:
        if arg == "--":
            operands.extend(remaining)
        elif arg not in takes_value and not LONG_OPTION.fullmatch(arg):
            operands.append(arg)
        elif not takes_value.get(arg):
            options.append(arg)
        elif (value := next(remaining, None)) is not None:
            options += [arg, value]
        else:
            return [*options, arg]  # click names the option that lacks its value
    return [*options, "--", *operands]


def _stop(status: int, message: str = "") -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # or Python would try again as it exits, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if message:
        click.echo(message, err=True)
    sys.exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="derive-math", prog_name="derive")
def cli() -> None:
    """Derive, check and typeset the mathematics of machine learning, from ordinary LaTeX.

    Exit status: 0 all is well, 1 a formula failed, 2 the call or a file could not be used.
    """


def main() -> None:
    tune_process()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    cli(prog_name="derive")
