"""An equation in one number, or in each entry of an array by itself, solved by SymPy."""

from collections.abc import Callable, Iterator
from itertools import product

import sympy

from derive.algebra.bridge import SCALAR_ALGEBRA, Expr, ScalarBridge, bounded, scalar_operation
from derive.algebra.normal.decide import decide
from derive.core import build
from derive.core.context import Context
from derive.core.term import ONE, ZERO, Term
from derive.errors import UnsupportedError


class InfinitelyManyError(UnsupportedError):
    pass


class _TangledError(Exception):
    """The unknown cannot be taken out of a sum or a product of arrays."""


def real_roots(gap: Term, unknown: Term, context: Context) -> list[Term] | None:
    """Every value that may make `gap` zero, of which some may not be real. None if there is no closed form."""
    bridge = _Separator(unknown, context)
    try:
        with bounded():
            name = bridge.to_sympy(unknown)
            expr = bridge.to_sympy(gap)
            roots = sympy.solveset(expr, name, sympy.Reals)
            is_open = roots.has(sympy.ConditionSet, sympy.Interval) and expr.is_algebraic_expr(name)
            members = sympy.solve(expr, name, check=False) if is_open else _members(roots)
            return [build.broadcast(bridge.from_sympy(root), unknown.shape) for root in _tidied(members)]
    except InfinitelyManyError:
        raise
    except (_TangledError, UnsupportedError, NotImplementedError, TypeError, ValueError):
        return None


def _members(roots: Expr) -> list[Expr]:
    """Of a finite set that holds the roots."""
    if roots.is_FiniteSet or roots is sympy.EmptySet:
        return list(roots.args)
    if isinstance(roots, sympy.Intersection):
        return _members(min(roots.args, key=lambda part: not part.has(sympy.FiniteSet)))
    if isinstance(roots, sympy.Complement | sympy.ConditionSet):
        inner = roots.base_set if isinstance(roots, sympy.ConditionSet) else roots.args[0]
        if inner.has(sympy.FiniteSet, sympy.ImageSet):
            return _members(inner)
    if isinstance(roots, sympy.Union):
        return [root for part in roots.args for root in _members(part)]
    if roots is sympy.Reals or (isinstance(roots, sympy.ImageSet) and not roots.has(sympy.I)):
        raise InfinitelyManyError("there are infinitely many solutions")
    raise _TangledError


def _tidied(roots: list[Expr]) -> Iterator[Expr]:
    for root in sympy.ordered(
        roots, keys=lambda root: sympy.N(root) if root.is_number and root.is_real else 0, warn=False
    ):
        if root.is_real is not False:
            yield min(root, sympy.together(root), sympy.factor(root), key=sympy.count_ops)


class _Separator(ScalarBridge):
    """Arrays cross as if they were their entries. What does not hold the unknown keeps the author's form."""

    def __init__(self, unknown: Term, context: Context) -> None:
        super().__init__()
        self._unknown, self._context = unknown, context

    def _to_sympy(self, term: Term) -> Expr:
        moves = self._unknown in term.free
        if term.op in ("num", "const", "ones", "zeros"):
            return super()._to_sympy({"ones": ONE, "zeros": ZERO}.get(term.op, term))
        if term.op in ("mul", "pow") or (moves and term.op in SCALAR_ALGEBRA):
            return scalar_operation(term, self.to_sympy)
        if not moves or term == self._unknown:
            return self._other_term(term)
        if not self._unknown.is_scalar:
            raise _TangledError
        return sympy.Add(*self._separated(term))

    def _other_term(self, term: Term) -> Expr:
        is_positive = term != self._unknown and decide(ZERO, "<", term, self._context)
        self._positive = {term} if is_positive else set()
        return super()._other_term(term)

    def _separated(self, term: Term) -> Iterator[Expr]:
        """A sum or a product of arrays, with the unknown in front of each of its terms."""
        if term.op == "sum":
            body, index, low, high = term.args
            for outer, inner in self._pairs(body, lambda part: index in part.free):
                count = build.add(build.sub(high, low), ONE)
                yield outer * self.to_sympy(count if inner == ONE else build.over("sum", inner, index, low, high))
        elif term.op in ("matmul", "transpose", "trace", "entry") and all(
            self._unknown not in i.free for i in term.args[1:] if term.op == "entry"
        ):
            parts = [
                self._pairs(arg, lambda part: not part.is_scalar) if self._unknown in arg.free else [(1, arg)]
                for arg in term.args
            ]
            for pairs in product(*parts):
                inners = (build.broadcast(inner, arg.shape) for (_, inner), arg in zip(pairs, term.args, strict=True))
                yield sympy.Mul(*(outer for outer, _ in pairs)) * self.to_sympy(term.with_args(tuple(inners)))
        else:
            raise _TangledError

    def _pairs(self, term: Term, is_inner: Callable[[Term], bool]) -> list[tuple[Expr, Term]]:
        """The term as a sum of products, each of a factor that may come out, and one that stays inside."""
        expr = self.to_sympy(term)
        inner = [symbol for symbol in expr.free_symbols if is_inner(self.from_sympy(symbol))]
        pairs: dict[Expr, Expr] = {}
        for part in sympy.Add.make_args(sympy.expand(expr, log=False)):
            outside, inside = (
                sympy.separatevars(part).as_independent(*inner, as_Add=False) if inner else (part, sympy.S.One)
            )
            if inside.has(self.to_sympy(self._unknown)):
                raise _TangledError
            pairs[inside] = pairs.get(inside, 0) + outside
        return [(outside, self.from_sympy(inside)) for inside, outside in pairs.items()]
