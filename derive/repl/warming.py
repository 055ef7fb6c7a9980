"""A little of each kind of work, done while the user types their first line."""

from importlib import import_module

from derive.calculus.holes import fill
from derive.checking.session import Session
from derive.documents.model import Formula
from derive.notation.unicode import to_unicode

MODULES = ("derive.repl.interpreter", "derive.numeric.arithmetic.precise", "derive.algebra.bridge")
# A proof, a counterexample with its second reader, an inequality for the solver, and two kinds of hole.
EXERCISES = (
    r"w \in \mathbb{R}^n",
    r"\nabla_w \|w\|^2 = 2 w",
    "(a + b)^2 = a^2 - 2 a b + b^2",
    r"|a + b| \le |a| + |b|",
    r"w \leftarrow w - a \nabla_w \|w\|^2 = ?",
    r"\frac{a^2 - 1}{a - 1} = ?",
)


def warm_up() -> None:
    for module in MODULES:
        import_module(module)
    session = Session()
    for latex in EXERCISES:
        to_unicode(latex)
        for question in session.read(Formula(latex)).holes:
            fill(question.term, question.context, question.updated)
