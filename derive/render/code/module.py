"""What goes round generated statements: imports, helpers, the signature and its docstring."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from derive.core.build import real_axes
from derive.core.term import Term
from derive.numeric.program import Program
from derive.numeric.roles import family_counts, indexed
from derive.render.code.forms import Forms
from derive.render.code.graph import INDENT, Node
from derive.render.code.helpers import HELPERS
from derive.render.code.names import plain_name

LIBRARIES = {"numpy": "import numpy as np", "torch": "import torch"}
STANDARD_IMPORTS = {"math.": "import math", "@cache": "from functools import cache"}
WIDTH = 100
QUIET = '@np.errstate(all="ignore")  # np.where also works out the branch that it does not take\n'


@dataclass(frozen=True)
class Input:
    """A free name. With `first`, it is a whole family, whose indices start there."""

    term: Term
    node: Node
    first: int | None = None

    @property
    def identifier(self) -> str:
        return self.node.template

    @property
    def axes(self) -> int:
        """How many indices pick out a member."""
        return 0 if self.first is None else len(self.term.args)

    @property
    def member(self) -> str:
        return self.identifier + "[0]" * self.axes

    @property
    def sizes(self) -> list[Term]:
        return real_axes(self.term)


def module_source(forms: Forms, name: str, summary: str, inputs: list[Input], body: list[str], program: Program) -> str:
    numbers = {own.term: own for own in inputs if own.term.is_scalar and not own.axes}
    measured: dict[Term, str] = {}
    for size, measure in _measures(inputs, family_counts(program)):
        if size in numbers:
            measured.setdefault(size, f"{numbers[size].identifier} = {measure}")
    parameters = [own for own in inputs if own.term not in measured]
    opening = [*_conversions(parameters), *measured.values()]
    if any("DTYPE)" in line or "like[" in line for line in body):
        array = next((own.member for own in parameters if own.sizes), None)
        like = (
            f'"dtype": {array}.dtype, "device": {array}.device' if array else '"dtype": torch.float64, "device": "cpu"'
        )
        opening.append(f"like = {{{like}}}")
        body = [line.replace(", DTYPE)", ", **like)") for line in body]
    indices = {index.args[0] if index.op == "entry" else index for node in program.nodes for index, _ in indexed(node)}
    docstring = [f'"""{summary}', "", *(_describe(own, own.term in indices) for own in parameters), '"""']
    head = f"def {name}({', '.join(own.identifier for own in parameters)}):"
    head = textwrap.fill(head, WIDTH, subsequent_indent=INDENT * 2, break_long_words=False)
    function = head + "\n" + textwrap.indent("\n".join((*docstring, *opening, *body)), INDENT)
    needed = (own[forms.is_torch] for helper, own in HELPERS.items() if re.search(rf"(?<![\w.]){helper}\(", function))
    code = "\n\n\n".join((*filter(None, needed), QUIET * (forms.discards and not forms.is_torch) + function))
    standard = "\n".join(line for mark, line in STANDARD_IMPORTS.items() if mark in code)
    libraries = [LIBRARIES["torch" if forms.is_torch else "numpy"]]
    libraries += (f"import {module}" for module in sorted(set(re.findall(r"(?<!\w)scipy\.\w+", code))))
    return "\n\n".join(filter(None, (standard, "\n".join(libraries)))) + "\n\n\n" + code


def _conversions(parameters: list[Input]) -> Iterator[str]:
    if arrays := [own.identifier for own in parameters if own.sizes and not own.axes]:
        names = ", ".join(arrays)
        yield f"{names if arrays[1:] else f'({names},)'} = real({names})"
    yield from (f"{own.identifier} = real(*{own.identifier})" for own in parameters if own.sizes and own.axes == 1)


def _measures(inputs: list[Input], counts: dict[tuple[str, int], Term]) -> Iterator[tuple[Term, str]]:
    """The sizes that can be read off the arrays, and how."""
    for own in inputs:
        for axis in range(own.axes):
            if (count := counts.get((own.term.name, axis))) and own.first == 1:
                yield count, f"len({own.identifier}{'[0]' * axis})"
        for axis, size in enumerate(own.sizes):
            if not (own.axes and size.args):
                yield size, f"{own.member}.shape[{axis}]"


def _describe(own: Input, is_index: bool) -> str:
    shape = f"shape ({', '.join(map(_size, own.sizes))}{',' * (len(own.sizes) == 1)})"
    if own.axes:
        members = "sequences of " * (own.axes - 1) + (f"arrays of {shape}" if own.sizes else "numbers")
        return f"{own.identifier}: a sequence of {members}, starting with index {own.first}"
    shape += ", of indices counted from 1" * is_index
    return f"{own.identifier}: {shape if own.sizes else 'an index, counted from 1' if is_index else 'a number'}"


def _size(size: Term) -> str:
    if size.op in ("add", "mul"):
        parts = (f"({_size(own)})" if own.op == "add" else _size(own) for own in size.args)
        return (" + " if size.op == "add" else " * ").join(parts).replace("-1 * ", "-").replace("+ -", "- ")
    return str(size.value) if size.op == "num" else plain_name(size)
