"""The values of a hint's formulas: read in the document's scope, differentiated by the calculus, and compiled once."""

from collections.abc import Sequence

import numpy as np

from derive.core.build import spell
from derive.core.term import Term
from derive.errors import DeriveError, LimitError, ShapeError
from derive.meaning.names import lone_name
from derive.meaning.readings import with_examples
from derive.meaning.scope import Scope
from derive.notation.latex.printer import to_latex
from derive.numeric.backend import UndefinedError, Value
from derive.numeric.evaluate import Evaluator
from derive.reporting.derivations import Derivations
from derive.reporting.figures.deriving import Deriver
from derive.reporting.figures.script import Expression
from derive.reporting.figures.states import Values
from derive.syntax.tree import Node

MAX_EVALUATIONS = 100_000
MAX_WORK = 5_000_000  # of the evaluator's steps
MAX_ENTRIES = 100_000  # of one array
READING_WORK = 200  # what it costs to read a formula or a name, in those steps


class NoValueError(DeriveError):
    """A formula that is not defined at one point, though it may be at others."""


class Calculator:
    """One for each hint, since it keeps count of the work."""

    def __init__(self, scope: Scope, derivations: Derivations) -> None:
        self._scope = scope
        self._derivations = derivations
        self._compiled: dict[object, _Compiled] = {}
        self._evaluations = 0
        self._work = 0

    def spend(self, work: int = 0) -> None:
        self._evaluations += 1
        self._work += work
        if self._evaluations > MAX_EVALUATIONS or self._work > MAX_WORK:
            raise LimitError("this hint asks for too much work; ask for fewer steps or points, or smaller arrays")

    def value(self, expression: Expression, values: Values) -> Value:
        return self.values((expression,), values)[0]

    def number(self, expression: Expression, values: Values) -> float:
        value = self.value(expression, values)
        if np.size(value) != 1:
            raise ShapeError(f"${expression.latex}$ must be one number, and it has {np.size(value)} entries")
        return float(np.ravel(value)[0])

    def values(self, expressions: Sequence[Expression], values: Values) -> list[Value]:
        return self._run(expressions, values, sizes=False)

    def size(self, name: Expression, values: Values) -> tuple[int, int]:
        """The rows and columns that the document declares."""
        rows, columns = self._run((name,), values, sizes=True)
        if min(rows, columns) < 1 or rows % 1 or columns % 1:
            raise ShapeError(f"${name.latex}$ cannot have {rows:g} × {columns:g} entries")
        if rows * columns > MAX_ENTRIES:
            raise LimitError(f"${name.latex}$ would have {rows * columns:g} entries, and the limit is {MAX_ENTRIES:,}")
        return int(rows), int(columns)

    def _run(self, expressions: Sequence[Expression], values: Values, sizes: bool) -> list[Value]:
        names = {name: _rank(value) for name, value in values.items()}
        key = (*(id(one.node) for one in expressions), sizes, *((id(name), rank) for name, rank in names.items()))
        self.spend(0 if key in self._compiled else READING_WORK * len(key))
        try:
            if key not in self._compiled:
                self._compiled[key] = _Compiled(self._scope, self._derivations, expressions, names, sizes)
            return self._counted(self._compiled[key], values)
        except DeriveError as error:
            kind = NoValueError if isinstance(error.__cause__, UndefinedError) else type(error)
            advice = '; give one, as in "with $a = 1$"' if error.message.startswith("no value is given") else ""
            place = ", ".join(f"${expression.latex}$" for expression in expressions)
            raise kind(f"{'the size of' if sizes else 'in'} {place}: {error.message}{advice}") from None

    def _counted(self, compiled: "_Compiled", values: Values) -> list[Value]:
        before = compiled.evaluator.spent
        try:
            results = compiled(values)
        finally:  # a point that has no value took work too
            self._work += compiled.evaluator.spent - before
        self._work += sum(map(np.size, results)) // 4
        return results


def _rank(value: Value) -> int:
    return 0 if isinstance(value, float) else 1 if 1 in value.shape else 2


class _Compiled:
    def __init__(
        self,
        scope: Scope,
        derivations: Derivations,
        expressions: Sequence[Expression],
        names: dict[Node, int],
        sizes: bool,
    ) -> None:
        self._filed_by = expressions, names  # kept, so that their ids are not used again
        ranks = {
            name.template if name.patterns else str(name): rank
            for node, rank in names.items()
            if (name := lone_name(node)) and (rank or not name.indices)
        }
        nodes = [*(expression.node for expression in expressions), *names]
        meaning = scope.read(nodes, ranks)
        asked, given = meaning.terms[: len(expressions)], meaning.terms[len(expressions) :]
        stated = with_examples(meaning)
        deriver = Deriver(stated, [_whole(term) for term in given], derivations)
        terms = list(asked[0].shape) if sizes else [deriver.worked(term) for term in asked]
        context = deriver.context_for(terms)
        self._bounds = deriver.relied_on
        terms += (side for bound in self._bounds for side in bound.args)
        self.evaluator = Evaluator(terms, context)
        needed = context.reach(*terms)
        needed |= {size.data for term in terms for node in term.walk() for part in node.shape for size in part.free}
        self._given = [
            (place, term)
            for place, term in enumerate(given)
            if _whole(term).data in needed or any(size.data in needed for part in term.shape for size in part.free)
        ]
        # A size that the document states, as in m = 20, is a fact and not a definition.
        self._stated = {
            fact.args[0]: float(fact.args[1].data)
            for fact in stated.facts
            if fact.data == "=" and [side.op for side in fact.args] == ["sym", "num"] and fact.args[0].data in needed
        }

    def __call__(self, values: Values) -> list[Value]:
        in_order = list(values.values())
        known: dict[Term, Value] = dict(self._stated)
        for place, term in self._given:
            if term.op == "entry":
                known[term.args[0]] = _with_entry(known.get(term.args[0]), term, in_order[place])
            else:
                value = in_order[place]
                known[term] = value.ravel() if _rank(value) == 1 and not term.is_matrix else value
        results = self.evaluator(known)
        for bound in reversed(self._bounds):
            high, low = results.pop(), results.pop()
            if np.any(low > high):  # the edge is let through, so that a path may start at λ = 0
                raise NoValueError(f"the document assumes ${to_latex(bound)}$, and these values break it")
        return results


def _whole(name: Term) -> Term:
    return name.args[0] if name.op == "entry" else name


def _with_entry(array: Value, entry: Term, value: Value) -> Value:
    """A vector can be given entry by entry, as `w_1` and `w_2`. Those that are left out are zero."""
    place = [int(index.data) if index.op == "num" else 0 for index in entry.args[1:]]
    if min(place) < 1 or place[0] * place[1] > MAX_ENTRIES or np.size(value) != 1:
        raise DeriveError(f"an entry of {spell(entry.args[0])} must be one number, at an index such as 1 or 2")
    old = np.zeros((0, 0)) if np.ndim(array) == 0 else np.reshape(array, (len(array), -1))
    new = np.zeros(np.maximum(old.shape, place))
    new[: old.shape[0], : old.shape[1]] = old
    new[place[0] - 1, place[1] - 1] = value
    return new
