"""`derive grad --format sympy`: the second derivation, as a script in stock SymPy."""

import inspect
import re
from contextlib import suppress

import sympy

from derive.algebra.bridge import Expr, bounded
from derive.calculus.request import Answer
from derive.core import build
from derive.errors import LimitError, UnsupportedError
from derive.render.code.names import Identifiers
from derive.symbolic.explicit import helpers
from derive.symbolic.explicit.comparison import EXACT_SHARE, Facts, compare_with_sympy
from derive.symbolic.explicit.source import Source, SourceLibrary
from derive.symbolic.explicit.translation import Translation, Workspace

HELPERS = [name for name, own in vars(helpers).items() if inspect.isfunction(own)]
RESULTS = ("sp", "cost", "gradient", "update", "shown", "shown_update", "assumed", "point")


def sympy_script(answer: Answer) -> str:
    derivation, update = answer.derivation, answer.update
    agreement = compare_with_sympy(derivation)
    if agreement.sizes is None:
        raise UnsupportedError(f"there is no script for this cost: {agreement.reason}")
    library, identifiers = SourceLibrary(helpers), Identifiers()
    for name in (*HELPERS, *RESULTS):
        identifiers.new(name)
    translation = Translation(Workspace(library, agreement.sizes, identifiers))
    lines = library.lines

    def assign(name: str, value: Source) -> Source:
        return library.assign(name, translation.released(value))

    cost, variable = answer.cost, answer.variable
    if cost.op != "sym" and (variable.op == "sym" and not derivation.context.lookup(variable)):
        translation.remember(cost, library.assign("cost", translation.value(cost)))
    gradient = assign("gradient", translation.value(derivation.subject))
    lines.append('print("gradient:", gradient)')
    pairs = []
    if update is not None:
        (rate,) = (update.free - derivation.result.free - variable.free) or {build.sym("alpha")}
        old = translation.value(variable)
        new = old + library.Rational(-1, 1) * translation.value(rate) * gradient
        pairs.append((assign("update", library.collected(new, old)), "shown_update", update))
        lines.append('print("update:", update)')
    lines += ["", "# What derive shows, by its matrix rules."]
    shown = [
        (own, assign(name, library.S(value) if repr(value := translation.value(term)).lstrip("-").isdigit() else value))
        for own, name, term in [(gradient, "shown", derivation.result), *pairs]
    ]
    zeros = Facts(translation).zeros if agreement.assumed else []
    assumed: object = (
        library.assign("assumed", library.solve(library.entries(*zeros), dict=True, manual=True)[0]) if zeros else {}
    )
    if _expands_to_zero(agreement.gaps):
        lines += (f"assert {library.same(theirs, ours, assumed)}" for theirs, ours in shown)
    else:
        values = ", ".join(f'"{symbol}": "{value}"' for symbol, value in agreement.point.items())
        lines.append(f"point = {{{values}}}  # the two are too long to be expanded, so they are compared here")
        lines += (f"assert {library.same_at(theirs, ours, Source('point'))}" for theirs, ours in shown)
    lines.append('print("SymPy agrees.")')
    return "\n\n\n".join(["import sympy as sp", *_sources(library.used), "\n".join(lines)])


def _expands_to_zero(gaps: list[Expr]) -> bool:
    with suppress(LimitError), bounded(EXACT_SHARE):
        return all(helpers.same(gap, sympy.S.Zero, {}) for gap in gaps)
    return False


def _sources(used: set[str]) -> list[str]:
    sources = {name: inspect.getsource(getattr(helpers, name)).rstrip() for name in HELPERS}
    for name in reversed(HELPERS):  # each calls only those before it
        used = used | (set(re.findall(r"(?<![.\w])(\w+)\(", sources[name])) if name in used else set())
    return [source for name, source in sources.items() if name in used]
