"""What a report says about its checks, in Markdown: beside a wrong step, in a table of checks, and in the appendix."""

import math
import re
from collections.abc import Iterable

from derive.calculus.derivation import Check
from derive.checking.result import Result
from derive.meaning.words.wording import typeset
from derive.notation.latex.printer import to_latex
from derive.reporting.exhibits import Table
from derive.reporting.model import Mark
from derive.reporting.working import Answer, Solved
from derive.symbolic.explicit.comparison import AGREED_DIGITS, POINTS

WORST_FIRST: tuple[Mark, ...] = ("wrong", "conditional", "unchecked", "tested", "proved")
# Rounding errors differ from one machine to the next, so all below this are printed as one bound.
SMALLEST_BOUND = -6
MEASURED_ERROR = re.compile(r"(error\b[a-z ]{0,12}?) (?:of |is |was )?(\d(?:\.\d+)?e[-+]?\d+|0(?:\.\d+)?(?!\d))")
COMMAND = r"\\[A-Za-z]+(?:[_^]?\{[^{}`$]*\}|[_^]\w)*"
MARKUP = re.compile(rf"(\$[^$]+\$|`[^`]+`)|({COMMAND}(?: ?{COMMAND})*)|([\\*_\[\]&~$|`]|<(?! ))")


def mark_of(result: Result) -> Mark | None:
    """None for what is not a claim."""
    if result.waived and not is_objected_to(result):
        return None
    return next((mark for mark in WORST_FIRST if mark == result.verdict), None)


def is_objected_to(result: Result) -> bool:
    return result.verdict in ("wrong", "conditional")


def worst_mark(solved: Solved) -> Mark | None:
    marks = {mark_of(result) for result in solved.results}
    marks |= {"tested"} if solved.answers else set()
    marks |= {"unchecked"} if solved.obstacles else set()
    return next((mark for mark in WORST_FIRST if mark in marks), None)


def as_markdown(message: str) -> str:
    """One of the checker's messages, in which only `$…$` and code are markup. LaTeX that it quotes becomes code."""
    text = " ".join(message.split())
    return MARKUP.sub(lambda found: found[1] or (f"`{found[2]}`" if found[2] else "\\" + found[3]), text)


def sentence(markdown: str) -> str:
    first = markdown.split(" ", 1)[0]
    opening = markdown[0].upper() if first.isascii() and first.rstrip(":,").isalpha() and first[1:] else markdown[:1]
    return markdown and opening + markdown[1:] + ("" if markdown.endswith((".", "?")) else ".")


def bound(error: float) -> str:
    exponent = math.floor(math.log10(error)) + 1 if error > 0 else SMALLEST_BOUND
    return f"10^{{{max(exponent, SMALLEST_BOUND)}}}"


def _reason(result: Result) -> str:
    reason = as_markdown(result.reason)
    return sentence(MEASURED_ERROR.sub(lambda found: f"{found[1]} below ${bound(float(found[2]))}$", reason))


def objection(result: Result) -> str:
    """Why a step is wrong, and what would mend it."""
    lead = "Wrong" if result.verdict == "wrong" else "Not always true"
    says_no_more = re.fullmatch(r"this (?:step )?does not hold", result.reason)
    parts = [f"**{lead}{', on purpose' if result.waived else ''}.**", "" if says_no_more else _reason(result)]
    if result.condition and "holds if" not in result.reason:
        parts.append(f"It holds if ${result.condition}$.")
    parts.append(sentence(as_markdown(result.counterexample or "")))
    if result.fix:
        parts.append(f"It holds with ${' '.join(result.fix.latex.split())}$.")
    return " ".join(filter(None, parts))


def open_hole(obstacle: str) -> str:
    return f"**Not worked out.** {sentence(as_markdown(obstacle))}"


def how_judged(result: Result) -> str:
    parts = [_reason(result), sentence(as_markdown(result.counterexample or ""))]
    if result.reading:
        parts.append(sentence(f"Reading: {as_markdown(result.reading)}"))
    if result.assumptions:
        parts.append(f"It uses {', '.join(f'${typeset(latex)}$' for latex in result.assumptions)}.")
    return " ".join(filter(None, parts))


def how_compared(check: Check) -> str:
    points = f"{check.points} point{'s' * (check.points != 1)}"
    error = bound(check.max_relative_error)
    return f"Against {as_markdown(check.method)} at {points}: error below ${error}$."


def how_repeated(answer: Answer) -> str:
    """By SymPy."""
    agreement = answer.agreement
    if agreement is None:
        return ""
    if agreement.sizes is None:
        return f"SymPy could not repeat this: {as_markdown(agreement.reason)}."
    chosen = sorted(f"{to_latex(name)} = {size}" for name, size in agreement.sizes.chosen.items() if not name.args)
    sizes = f" at ${'$, $'.join(chosen)}$" if chosen else ""
    sizes += ", with each distribution on two points" * agreement.sizes.has_outcomes
    work = "differentiates the cost and collects the update" if answer.question.updated else "differentiates it"
    outcome = (
        "the same exactly" if agreement.kind == "exact" else f"the same to {AGREED_DIGITS} digits at {POINTS} points"
    )
    return f"SymPy {work}{sizes}, and gets {outcome}."


def checks_table(answers: Iterable[Answer]) -> Table:
    rows = (
        (
            f"${to_latex(found.subject)}$",
            as_markdown(found.check.method),
            str(found.check.points),
            f"$< {bound(found.check.max_relative_error)}$",
        )
        for found in (answer.derivation for answer in answers)
    )
    header = ("Result", "Compared with", "Points", "Relative error")
    return Table("The numerical check of each result that was derived above.", header, tuple(dict.fromkeys(rows)))
