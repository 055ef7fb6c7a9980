"""Which name of a formula each parameter of a function stands for."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from derive.core.build import spell
from derive.core.term import BINDERS, Term
from derive.errors import DeriveError
from derive.numeric.program import Program
from derive.render.code.names import plain_name

# Python reserves `lambda`, so code spells it in many ways.
SHORT_FORMS = {"lambda": ("lam", "lmbda", "lambd", "lamb", "lamda", "lmbd"), "epsilon": ("eps",)}


@dataclass(frozen=True)
class Binding:
    """A `whole` family is passed with one axis for each index."""

    parameter: inspect.Parameter
    term: Term
    whole: bool = False


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    if not callable(function):
        raise DeriveError(f"the first argument must be a function, not {type(function).__name__}")
    try:
        # A PyTorch module is called through a wrapper that takes anything.
        found = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):
        raise DeriveError("this function does not tell its parameters; wrap it, as in lambda x: f(x)") from None
    return [own for own in found if own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD)]


def candidates(program: Program) -> dict[str, list[tuple[Term, bool]]]:
    """The names of the formula by their spelling in Python, each with whether it is a whole family."""
    running = {node.args[1] for node in program.nodes if node.op in BINDERS}
    running |= {name for definition in program.definitions for name in definition.patterns}
    free = {name for term in program.terms for name in term.free}
    found: dict[str, dict[object, tuple[Term, bool]]] = {}
    for node in sorted(
        (node for node in program.nodes if node.op == "sym"), key=lambda node: (len(repr(node)), repr(node))
    ):
        if node.args and all(index in running for index in node.args):
            found.setdefault(plain_name(node.data), {}).setdefault(node.data, (node, True))
        if node in free or not running & node.free:
            found.setdefault(plain_name(node), {})[node] = (node, False)
            if node.args and not any(index.op == "num" for index in node.args):
                found.setdefault(plain_name(node.data), {}).setdefault(node.data, (node, False))
    return {spelling: list(names.values()) for spelling, names in found.items()}


def _spellings(identifier: str) -> Iterator[Callable[[str], bool]]:
    """Tests of a name's spelling, the strictest first. Case always matters, since X and x are two names."""
    yield lambda spelling: spelling == identifier
    squeezed = identifier.replace("_", "")
    yield lambda spelling: spelling.replace("_", "") == squeezed
    yield lambda spelling: any(
        spelling.replace(word, short).replace("_", "") == squeezed
        for word, forms in SHORT_FORMS.items()
        for short in forms
    )


def find(identifier: str, known: Mapping[str, list[tuple[Term, bool]]]) -> tuple[Term, bool] | None:
    for test in _spellings(identifier):
        found = list(dict.fromkeys(name for spelling, names in known.items() if test(spelling) for name in names))
        if len(found) > 1:
            choices = " or ".join(spell(term) for term, _ in found)
            raise DeriveError(
                f'the parameter "{identifier}" could be {choices}; say which with names={{"{identifier}": ...}}'
            )
        if found:
            return found[0]
    return None


def bind(parameters: Sequence[inspect.Parameter], program: Program, given: Mapping[str, Term]) -> list[Binding]:
    """A parameter that has a default, and is no name of the formula, keeps its default."""
    known = candidates(program)
    wholes = {term.data for names in known.values() for term, whole in names if whole}
    bindings = []
    for parameter in parameters:
        name = parameter.name
        if name in given:
            term = given[name]
            bindings.append(Binding(parameter, term, term.data in wholes and all(i.op == "sym" for i in term.args)))
        elif found := find(name, known):
            bindings.append(Binding(parameter, *found))
        elif parameter.default is parameter.empty:
            listed = ", ".join(sorted(known)) or "none"
            raise DeriveError(
                f'the parameter "{name}" is no name of the formula, whose names are {listed}; '
                f'rename it, or say what it stands for with names={{"{name}": r"..."}}'
            )
    return bindings
