"""The SymPy expression for arrays, and for scalars that are made from them. Each method goes to terms and back."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import sympy
from sympy.printing.pretty.stringpict import prettyForm

from derive.algebra import factoring
from derive.algebra.bridge import RELATIONS, SCALAR_ALGEBRA, Expr
from derive.algebra.simplifier import Simplifier, simplify
from derive.calculus.expressions.names import inputs
from derive.calculus.expressions.written import squares_multiplied_out
from derive.calculus.solving.equations import solve
from derive.calculus.solving.solution import is_zero
from derive.core import build
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import DeriveError, ShapeError, UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode
from derive.numeric.evaluate import evaluate
from derive.symbolic import operations
from derive.symbolic.carrier import Carrier, Head, Setting
from derive.symbolic.claims import check_expression
from derive.symbolic.evaluation import unpickled_function
from derive.symbolic.inlining import inline
from derive.symbolic.matrices import MatrixWriter
from derive.symbolic.names import sympy_name
from derive.symbolic.reading import Reader, as_expression
from derive.symbolic.writing import Writer


def to_sympy(term: Term, context: Context, symbols: Mapping[Term, Expr]) -> Expr:
    """Defined names are written out. Those that cannot be stay, and the expression carries their definitions."""
    term = inline(term, context)
    reached = context.reach(term)
    definitions = {name: each for name, each in context.definitions.items() if name in reached}
    facts = tuple(inline(fact, context) for fact in context.facts)
    facts = tuple(fact for fact in facts if context.reach(fact) & context.definitions.keys() <= reached)
    return _express(term, Setting(Context(definitions, facts, context.random, context.taken), symbols))


def _express(term: Term, setting: Setting) -> Expr:
    writer = Writer(setting, term)
    if writer.is_ordinary(term):
        return writer.to_sympy(term)
    if term.op == "rel":
        return getattr(sympy, RELATIONS[term.data])(*(_express(side, setting) for side in term.args), evaluate=False)
    if term.op == "and":
        return sympy.And(*(_express(part, setting) for part in term.args))
    symbols = tuple(map(writer.symbol, inputs(term, setting.context)))
    return Formula(Head(term, setting, symbols), *symbols)


def _combine(operation: Callable[..., Term], *operands: object) -> Expr:
    expressions = [as_expression(operand) for operand in operands]
    if not all(isinstance(expr, sympy.Expr) for expr in expressions):
        raise DeriveError("a condition is not a value; for 1 where it holds and 0 elsewhere, use sympy.Piecewise")
    reader = Reader(*expressions)
    return _express(operation(*reader.read(*expressions)), reader.setting)


def _arithmetic(ours: Callable[[Term, Term], Term], stock: Callable[..., Expr]) -> tuple[Callable[..., Expr], ...]:
    def apply(left: Expr, right: Expr) -> Expr:
        try:
            return _combine(ours, left, right)
        except UnsupportedError:  # SymPy's own routines divide by `I`, and the like, to see what comes of it
            return stock(left, right)

    return apply, lambda self, other: apply(other, self)


class _Opener(Writer):
    """Writes the scalar algebra of a formula in SymPy's classes, around the norms, traces and sums in it."""

    def _other_term(self, term: Term) -> Expr:
        if self.is_ordinary(term):
            return super()._other_term(term)
        return _express(term, Setting(self.context, self.symbols))


class Formula(Carrier):
    """An expression with arrays or defined names in it. As with SymPy's matrices, `*` is the matrix product."""

    __slots__ = ()
    _op_priority = 12.0  # above that of SymPy's matrices
    _iterable = False  # though it can be indexed

    def __new__(cls, head: Head, *values: Expr) -> Expr:
        formula = sympy.Expr.__new__(Scalar if head.term.is_scalar else Array, head, *head.symbols)
        changes = [(old, new) for old, new in zip(head.symbols, values, strict=True) if old != new]
        return formula.subs(changes, simultaneous=True) if changes else formula

    __add__, __radd__ = _arithmetic(build.add, sympy.Add)
    __sub__, __rsub__ = _arithmetic(build.sub, lambda left, right: sympy.Add(left, -right))
    __mul__, __rmul__ = _arithmetic(build.matmul, sympy.Mul)
    __matmul__, __rmatmul__ = __mul__, __rmul__
    __truediv__, __rtruediv__ = _arithmetic(
        lambda left, right: build.matmul(left, build.inverse(right)), lambda left, right: sympy.Mul(left, right**-1)
    )
    __pow__, __rpow__ = _arithmetic(build.matpow, sympy.Pow)

    def __neg__(self) -> Expr:
        return _combine(build.neg, self)

    @property
    def is_symbol(self) -> bool:
        """Whether it is a name or an entry of one, which SymPy may differentiate by."""
        return operations.is_variable(self.term)

    _diff_wrt = is_symbol

    @property
    def name(self) -> str:
        if self.term.op != "sym":
            raise AttributeError("only a single name has a `name`")
        return sympy_name(self.term)

    def _like(self, term: Term) -> Expr:
        return _express(term, self.setting)

    def subs(self, *args: Any, simultaneous: bool = False, **_: Any) -> Expr:
        """Takes a name as a symbol, a `MatrixSymbol` or a string, and an array as a matrix, a list or NumPy's.

        Once every array has its entries, the result is a stock SymPy number, expression or matrix.
        """
        pairs = operations.pairs_of(args)
        reader = Reader(self, *(new for _, new in pairs))
        term = operations.substituted(reader.from_sympy(self), pairs, simultaneous, reader)
        if term is None:
            return self
        is_approximate = any(value.has(sympy.Float) for _, value in pairs)
        if is_approximate and not inputs(term, reader.context):
            with suppress(DeriveError):  # SymPy has a word for what has no real value
                return as_expression(evaluate(term, reader.context, {}))
        result = to_sympy(term, reader.context, reader.symbols)
        if isinstance(result, Formula):
            if all(name.is_scalar and not name.args for name in result.term.free):
                with suppress(UnsupportedError):
                    result = MatrixWriter(result.setting, result.term).to_sympy(result.term).doit()
            else:
                result = result._eval_simplify()
        return result.evalf() if is_approximate and hasattr(result, "evalf") else result

    def _eval_subs(self, old: Expr, new: Expr) -> Expr:
        return self.subs(old, new)

    def diff(self, *variables: Any, **_: Any) -> Expr:
        """By an array, the gradient has that array's shape. `"x_1"` is the first entry of a vector `x`."""
        if not variables and len(variables := self.args[1:]) != 1:
            raise DeriveError('say what to differentiate by, as in diff("w")')
        reader = Reader()
        term = operations.differentiated(reader.from_sympy(self), variables, reader)
        return to_sympy(term, reader.context, reader.symbols)

    def _eval_derivative(self, variable: Expr) -> Expr:
        return self.diff(variable)

    def doit(self, **_: Any) -> Expr:
        """With its derivatives worked out."""
        reader = Reader()
        return to_sympy(operations.worked_out(reader.from_sympy(self), reader), reader.context, reader.symbols)

    def solve(self, name: Any) -> list[Expr]:
        """The values of a scalar or an array that make this zero."""
        reader = Reader()
        term = reader.from_sympy(self)
        found = solve(is_zero(term), operations.variable_of(name, term, reader), reader.context)
        return [to_sympy(value, reader.context, reader.symbols) for value in (found.result, *found.others)]

    def equals(self, other: Any, failing_expression: bool = False) -> bool | None:
        """True if the two are proved or tested equal, False if they differ, and None if that was not decided."""
        verdicts = {result.verdict for result in check_expression(sympy.Eq(self, as_expression(other), evaluate=False))}
        return True if verdicts <= {"proved", "tested"} else False if verdicts & {"wrong", "conditional"} else None

    def _eval_simplify(self, **_: Any) -> Expr:
        return self._like(simplify(self.term, self.setting.context))

    def _opened(self, term: Term) -> Expr:
        return _Opener(self.setting, term).to_sympy(term)

    def _multiplied_out(self) -> Term:
        simplifier = Simplifier(self.setting.context)
        normal = simplifier.normal(squares_multiplied_out(self.term))
        try:
            return simplifier.polish(factoring.expand(simplifier.normal, normal))
        except factoring.TooManyTermsError:
            raise UnsupportedError("this has too many terms to be multiplied out") from None

    def _eval_expand_mul(self, **_: Any) -> Expr:
        opened = self._opened(self._multiplied_out())
        # SymPy's rule for a quotient would close it up again, and `expand` would go on for ever.
        return self if opened.is_Mul and sympy.denom(opened) != 1 else opened

    def expand(self, *args: Any, **hints: Any) -> Expr:
        return _combine(lambda term: term, super().expand(*args, **hints))

    def _eval_factor(self, **_: Any) -> Expr:
        simplifier = Simplifier(self.setting.context)
        factored = factoring.factor(simplifier.normal, simplifier.normal(self.term))
        return self._like(simplifier.polish(factoring.hoist(simplifier.normal, factored, always=True)))

    def _around(self, variable: Expr) -> Expr:
        """In SymPy's classes wherever it holds the variable."""
        opened = self._opened(self.term)
        if inner := next((part for part in opened.atoms(Formula) if part.has(variable)), None):
            raise UnsupportedError(f"SymPy has no series of {inner} in {variable}; a hole such as f(x + h) ≈ ? has")
        return opened

    def _eval_nseries(self, x: Expr, n: int, logx: Expr = None, cdir: int = 0) -> Expr:
        return self._around(x)._eval_nseries(x, n, logx, cdir) if self.has(x) else self

    def _eval_as_leading_term(self, x: Expr, logx: Expr = None, cdir: int = 0) -> Expr:
        return self._around(x).as_leading_term(x, logx=logx, cdir=cdir) if self.has(x) else self

    def series(self, x: Expr = None, *args: Any, **options: Any) -> Expr:
        if x is None:
            raise DeriveError("say which symbol the series is in")
        return self._around(x).series(x, *args, **options) if self.has(x) else self

    def _eval_transpose(self) -> Expr:
        return _combine(build.transpose, self)

    def _latex(self, printer: Any) -> str:
        latex = to_latex(self.term)
        inside_another = printer._print_level > 1 and self.term.op not in ("sym", "entry", "call", "norm")
        return rf"\left( {latex} \right)" if inside_another else latex

    def _sympystr(self, printer: Any) -> str:
        text = to_unicode(to_latex(self.term))
        return f"({text})" if printer._print_level > 1 and " " in text else text

    def _pretty(self, printer: Any) -> Any:
        return prettyForm(self._sympystr(printer))

    def _numpycode(self, printer: Any) -> str:
        """For `lambdify`, which can be handed nothing but source. Dimensions follow from the arrays."""
        worked = self.doit()
        if not isinstance(worked, Formula):
            return f"({printer._print(worked)})"
        context = worked.setting.context
        names = dict(zip(inputs(worked.term, context), worked.args[1:], strict=True))
        counts = {count for name in names for part in (*name.shape, *name.args) for count in part.free}
        given = [name for name in names if name not in counts]
        function = printer._module_format(f"{unpickled_function.__module__}.{unpickled_function.__name__}")
        arguments = ", ".join(printer._print(names[name]) for name in given)
        return f"{function}({pickle.dumps((worked.term, context, given))!r})({arguments})"

    _scipycode = _pythoncode = _mpmathcode = _numpycode


class Scalar(Formula):
    __slots__ = ()
    is_commutative = True
    is_Function = True  # or `solve` would take it for a constant

    def as_numer_denom(self) -> tuple[Expr, Expr]:
        opened = self._opened(self.term) if self.term.op in SCALAR_ALGEBRA else self
        return (self, sympy.S.One) if opened == self else opened.as_numer_denom()

    def _eval_factor(self, **_: Any) -> Expr:
        opened = self._opened(self.term)
        stand_ins = {part: sympy.Dummy() for part in opened.atoms(Formula)}
        factored = sympy.factor(opened.xreplace(stand_ins)).xreplace({new: old for old, new in stand_ins.items()})
        return _combine(lambda term: term, factored)


class Array(Formula):
    __slots__ = ()
    is_commutative = False

    @property
    def shape(self) -> tuple[Expr, ...]:
        """Rows, columns, and any further axes. A vector is a column."""
        return tuple(map(self._like, self.term.shape))

    @property
    def T(self) -> Expr:
        return self._eval_transpose()

    def inv(self) -> Expr:
        return _combine(build.inverse, self)

    def subs(self, *args: Any, **options: Any) -> Expr:
        # What `sympy.solve` does to hide what it cannot invert, before it answers that there is no solution.
        if not self.is_symbol and any(old is self and new.is_Dummy for old, new in operations.pairs_of(args)):
            raise UnsupportedError("SymPy's solvers take no arrays; use this expression's own solve(name)")
        return super().subs(*args, **options)

    def __getitem__(self, index: Any) -> Expr:
        """Counts from 0, as SymPy does."""
        indices = list(index) if isinstance(index, tuple) else [index]
        if len(indices) == 1 and len(build.real_axes(self.term)) == 1:
            indices.insert(int(self.term.is_vector), 0)
        whole = [isinstance(each, slice) and each == slice(None) for each in indices]
        if len(indices) != len(self.shape) or (self.term.is_tensor and any(whole)):
            raise ShapeError(f"this is {build.describe(self.term.shape)}; index it as in A[0, 1], A[0, :] or w[0]")
        places = [as_expression(0 if is_whole else each) for each, is_whole in zip(indices, whole, strict=True)]
        for place, size in zip(places, self.shape, strict=True):
            if place.is_Matrix or not isinstance(place, sympy.Expr):
                raise ShapeError("an index is a whole number or a symbol")
            if place.is_negative or (place - size).is_nonnegative or place.is_integer is False:
                raise ShapeError(f"{place} is no index of {build.describe(self.term.shape)}; indices count from 0")
        return _combine(lambda array, *at: _part(array, at, whole), self, *(place + 1 for place in places))

    __iter__ = None  # or Python would index it for ever


def _part(array: Term, indices: Sequence[Term], whole: Sequence[bool]) -> Term:
    if whole[0]:
        return array if whole[1] else build.column(array, indices[1])
    return build.row(array, indices[0]) if whole[1] else build.entry(array, *indices)


# As for SymPy's own matrices, `Add` and `Mul` of an array give an array, whose shapes are checked.
sympy.Basic._constructor_postprocessor_mapping[Array] = {
    "Add": [lambda expr: _combine(build.add, *expr.args)],
    "Mul": [lambda expr: _combine(build.matmul, *expr.args)],
}
