"""What solving adds to a derivation: relations other than `=`, and more answers than one."""

from collections.abc import Iterable
from dataclasses import dataclass

from derive.calculus.derivation import Derivation, Step
from derive.core import build
from derive.core.term import SCALAR, ZERO, Term
from derive.notation.latex.printer import equation_latex, to_latex

IMPLIES = r"\Rightarrow"


@dataclass(frozen=True, slots=True)
class Statement(Step):
    """A step with a relation of its own. The sides of an implication are equations."""

    relation: str = IMPLIES


@dataclass(frozen=True, slots=True)
class Solution(Derivation):
    others: tuple[Term, ...] = ()  # the answers besides `result`, which are as good
    unknown: Term | None = None  # if the subject is an equation
    relation: str = "="  # of the subject to the result
    value: Term | None = None  # of the objective at an optimum, where putting the result in would not show it


def implication(equation: Term, consequence: Term, rule: str) -> Statement:
    return Statement(equation, consequence, rule)


def tuple_of(*values: Term) -> Term:
    """The values of several names."""
    return Term("and", values, None, SCALAR)


def is_zero(term: Term) -> Term:
    return build.rel(term, "=", build.zeros(term.shape))


def answer_latex(derivation: Derivation) -> str:
    """What takes the place of the `?`."""
    if derivation.result.op == "and" and isinstance(derivation, Solution):
        return rf"\left( {', '.join(map(to_latex, derivation.result.args))} \right)"
    if not isinstance(derivation, Solution) or not derivation.others:
        return to_latex(derivation.result)
    answers = map(to_latex, (derivation.result, *derivation.others))
    if derivation.unknown is None:
        return rf"\left\{{ {', '.join(answers)} \right\}}"
    return rf" \text{{ or }} {to_latex(derivation.unknown)} = ".join(answers)


def sides_latex(step: Step, derivation: Derivation) -> tuple[str, str]:
    """The left side, and the rest of the step from its relation on."""
    left, relation = to_latex(step.left), step.relation if isinstance(step, Statement) else "="
    if relation == IMPLIES:
        return left, rf"\; {relation} \; {to_latex(step.right)}"
    is_last = (step.left, step.right) == (derivation.subject, derivation.result)
    if is_last and isinstance(derivation, Solution) and (derivation.others or step.right.op == "and"):
        return left, f"{relation} {answer_latex(derivation)}"
    return left, equation_latex(step.left, step.right, relation).removeprefix(f"{left} ")


def proviso(conditions: Iterable[Term]) -> str:
    """For a note."""

    def spelled(condition: Term) -> str:
        if condition.op == "rel" and condition.args[0] == ZERO and condition.data in ("<", r"\le"):
            return to_latex(condition.args[1]) + (" > 0" if condition.data == "<" else r" \ge 0")
        return to_latex(condition)

    return " and ".join(f"${spelled(condition)}$" for condition in dict.fromkeys(conditions))
