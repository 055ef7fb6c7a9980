"""Terms as SymPy expressions: ordinary SymPy wherever that says the same, and our own classes elsewhere."""

import re
from collections.abc import Callable

import sympy

from derive.algebra.bridge import SCALAR_RULES, Expr, ScalarBridge
from derive.core import build
from derive.core.context import Context
from derive.core.term import BINDERS, Term
from derive.symbolic.inlining import inline
from derive.symbolic.names import sympy_name
from derive.symbolic.nodes import Formula, Head, Setting

_SUBSCRIPTED = re.compile(r"([^#^_]+)_\{#(?:,?#)*\}")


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
    "call": lambda term, *arguments: sympy.Function(sympy_name(term))(*arguments[term.data.count("#") :]),
    "entrywise": _slope,
}


def to_sympy(term: Term, context: Context, symbols: dict[Term, Expr] | None = None) -> Expr:
    """Defined names are written out. Those that cannot be stay, and the expression carries their definitions."""
    term = inline(term, context)
    reached = context.reach(term)
    definitions = {name: each for name, each in context.definitions.items() if name in reached}
    facts = tuple(inline(fact, context) for fact in context.facts)
    facts = tuple(fact for fact in facts if context.reach(fact) & context.definitions.keys() <= reached)
    return Writer(Setting(Context(definitions, facts, context.random, context.taken), symbols or {}), term).to_sympy(
        term
    )


class Writer(ScalarBridge):
    def __init__(self, setting: Setting, whole: Term) -> None:
        super().__init__()
        self.symbols = dict(setting.symbols)
        self.setting = Setting(setting.context, self.symbols)
        self._ordinary: dict[Term, bool] = {}
        nodes = list(whole.walk())
        bound = {node.args[1] for node in nodes if node.op in BINDERS}
        named = (node for node in nodes if node.op in ("sym", "call", "entrywise"))
        # A name under a running index must show that index to SymPy. Any other is a plain symbol.
        self.families = {_name(node) for node in named if any(index.free & bound for index in _indices(node))}

    def _to_sympy(self, term: Term) -> Expr:
        if self.is_ordinary(term):
            return super()._to_sympy(term)
        operands = tuple(map(self.to_sympy, term.args))
        return Formula(Head(term, self.setting, operands), *operands)

    def is_ordinary(self, term: Term) -> bool:
        if term not in self._ordinary:
            self._ordinary[term] = term.is_scalar and self._has_class(term) and all(map(self.is_ordinary, term.args))
        return self._ordinary[term]

    def is_defined(self, name: Term) -> bool:
        """A running index may yet come to a member that has a definition."""
        context = self.setting.context
        is_running = any(index.free for index in _indices(name))
        return bool(context.lookup(name)) or (is_running and _name(name) in context.definitions)

    def _has_class(self, term: Term) -> bool:
        if term.op in ("sym", "call", "entrywise"):
            can_be_indexed = term.op == "sym" and _SUBSCRIPTED.fullmatch(term.data)
            return not self.is_defined(term) and (_name(term) not in self.families or bool(can_be_indexed))
        if term.op in ("diff", "at") and term.args[1].op != "sym":
            return False
        return term.op in SCALAR_RULES or term.op in CALCULUS_RULES or term.op in ("num", "const", "rel")

    def _other_term(self, term: Term) -> Expr:
        arguments = [self.to_sympy(arg) for arg in term.args]
        if term.op != "sym":
            return CALCULUS_RULES[term.op](term, *arguments)
        if term.data in self.families and (found := _SUBSCRIPTED.fullmatch(term.data)):
            base = sympy.IndexedBase(sympy_name(build.sym(found[1])))
            return self.symbols.setdefault(build.sym(term.data), base)[tuple(arguments)]
        if term not in self.symbols:
            self.symbols[term] = sympy.Symbol(sympy_name(term))
        return self.symbols[term]


def _name(term: Term) -> str:
    return str(term.data[0] if term.op == "entrywise" else term.data)


def _indices(term: Term) -> tuple[Term, ...]:
    return term.args[: _name(term).count("#")]
