"""Terms of scalars alone as ordinary SymPy."""

from collections.abc import Callable

import sympy

from derive.algebra.bridge import SCALAR_ALGEBRA, Expr, ScalarBridge
from derive.core import build
from derive.core.term import BINDERS, Term
from derive.symbolic.carrier import Setting
from derive.symbolic.names import sympy_name


def _over(kind: type) -> Callable[..., Expr]:
    return lambda term, body, *limits: kind(body, limits)


def _slope(term: Term, *arguments: Expr) -> Expr:
    name, order = term.data
    function, point = sympy.Function(sympy_name(build.sym(name, *term.args[:-1]))), sympy.Dummy("t")
    return function(point).diff(point, order).subs(point, arguments[-1]) if order else function(arguments[-1])


# Each takes the term, and then its arguments as SymPy's.
CALCULUS_RULES: dict[str, Callable[..., Expr]] = {
    "sum": _over(sympy.Sum),
    "prod": _over(sympy.Product),
    "integral": _over(sympy.Integral),
    "limit": lambda term, body, name, point: sympy.Limit(body, name, point, term.data or "+-"),
    "diff": lambda term, body, variable: sympy.Derivative(body, variable),
    "at": lambda term, body, variable, value: sympy.Subs(body, variable, value),
    "call": lambda term, *arguments: sympy.Function(sympy_name(term))(*arguments[len(term.indices) :]),
    "entrywise": _slope,
}


class Writer(ScalarBridge):
    """`families` are the names that stand under a running index in `whole`."""

    def __init__(self, setting: Setting, whole: Term) -> None:
        super().__init__()
        self.context, self.symbols = setting.context, dict(setting.symbols)
        self._ordinary: dict[Term, bool] = {}
        nodes = list(whole.walk())
        bound = {node.args[1] for node in nodes if node.op in BINDERS}
        named = (node for node in nodes if node.op in ("sym", "call", "entrywise"))
        self.families = {node.name for node in named if any(index.free & bound for index in node.indices)}

    def is_ordinary(self, term: Term) -> bool:
        """Whether SymPy's own calculus would be right about it."""
        if term not in self._ordinary:
            self._ordinary[term] = term.is_scalar and self._has_class(term) and all(map(self.is_ordinary, term.args))
        return self._ordinary[term]

    def is_defined(self, name: Term) -> bool:
        """A running index may yet come to a member that has a definition."""
        is_running = any(index.free for index in name.indices)
        return bool(self.context.lookup(name)) or (is_running and name.name in self.context.definitions)

    def symbol(self, name: Term) -> Expr:
        """An array has one too, since SymPy gives 0 for a derivative by any symbol that it cannot find."""
        own = self.symbols.get(name)
        return own if isinstance(own, sympy.Symbol) else sympy.Symbol(sympy_name(name))

    def _has_class(self, term: Term) -> bool:
        if term.op in ("sym", "call", "entrywise"):
            return not (self.is_defined(term) or term.name in self.families or "@" in term.name)
        if term.op in ("diff", "at") and term.args[1].op != "sym":
            return False
        return term.op in SCALAR_ALGEBRA or term.op in CALCULUS_RULES or term.op in ("num", "const")

    def _other_term(self, term: Term) -> Expr:
        return self.symbol(term) if term.op == "sym" else CALCULUS_RULES[term.op](term, *map(self.to_sympy, term.args))
