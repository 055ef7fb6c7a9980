"""`derive grad`."""

import json
import sys
from typing import Any

import click

from derive.api.functions import answers
from derive.calculus.request import Answer
from derive.errors import DeriveError
from derive.files import decode, read_bytes, within_limit
from derive.render.derivations import answer_json, answer_latex, answer_text

MAX_POINT_BYTES = 20_000_000
PRINTERS = {"text": answer_text, "latex": answer_latex, "json": answer_json}
LIBRARIES = ("numpy", "torch", "sympy")


@click.command("grad")
@click.argument("cost")
@click.option(
    "--wrt", required=True, multiple=True, metavar="NAME", help="A name to differentiate by. Give one or more."
)
@click.option("--let", multiple=True, metavar="STATEMENT", help="A declaration, definition or assumption.")
@click.option("--at", metavar="VALUES.json", help="Also give the values at this point: names, as LaTeX, to arrays.")
@click.option("--format", "style", type=click.Choice([*PRINTERS, *LIBRARIES]), default="text", show_default=True)
def command(cost: str, wrt: tuple[str, ...], let: tuple[str, ...], at: str | None, style: str) -> None:
    r"""Derive the gradient of a cost, step by step, and check it by finite differences.

    COST is LaTeX, or - to read it from standard input.


    derive grad '\frac{1}{2m} \|Xw - y\|^2' --wrt w --let 'X \in \mathbb{R}^{m \times n}'
    """
    if cost == "-" == at:
        raise DeriveError("the cost and --at cannot both come from standard input")
    if at is not None and style in LIBRARIES:
        raise DeriveError(f"--at has no use with --format {style}; give the values to the generated code")
    point = None if at is None else _read_point(at)
    found = answers(_read_text(cost) if cost == "-" else cost, wrt, let, point)
    click.echo(PRINTERS[style](found) if style in PRINTERS else _code(found, style))


def _read_text(path: str) -> str:
    if path == "-":
        return decode(within_limit(sys.stdin.buffer.read(MAX_POINT_BYTES + 1), "<stdin>", MAX_POINT_BYTES), "<stdin>")
    return decode(read_bytes(path, MAX_POINT_BYTES), path)


def _read_point(path: str) -> dict[str, Any]:
    try:
        point = json.loads(_read_text(path))
    except json.JSONDecodeError as error:
        hint = r'; a backslash is written twice, as in "\\lambda"' if "escape" in error.msg else ""
        raise DeriveError(f"{path}:{error.lineno}:{error.colno}: this is not JSON: {error.msg}{hint}") from None
    except (RecursionError, ValueError):
        raise DeriveError(f"{path}: its lists are nested too deeply, or a number in it is too long") from None
    if not isinstance(point, dict):
        raise DeriveError(f'{path}: the point must be an object from names to values, such as {{"w": [1, 2], "m": 5}}')
    for name in point:
        if not name.isprintable():  # "\beta" is a backspace and "eta" to JSON
            raise DeriveError(f"{path}: the name {json.dumps(name)} needs its backslash written twice")
    return point


def _code(found: list[Answer], library: str) -> str:
    if library == "sympy":
        from derive.symbolic.explicit.script import sympy_script

        if len(found) > 1:
            raise DeriveError("a SymPy script is printed for one --wrt at a time")
        return sympy_script(found[0])
    from derive.render.code.function import gradient_code

    return gradient_code([answer.derivation for answer in found], library)
