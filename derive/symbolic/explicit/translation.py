"""A term at small sizes, as SymPy's explicit matrices of symbols. It uses none of our rules of calculus."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from math import prod
from operator import add, mul
from typing import Any

from derive.algebra.bridge import CONSTANTS, SCALAR_ALGEBRA, Expr, entry_function, scalar_operation
from derive.algebra.normal.decide import decide
from derive.core import build
from derive.core.laws import LAWS
from derive.core.operators import OPERATORS, apply
from derive.core.term import INFINITY, ONE, TWO, ZERO, Term
from derive.errors import LimitError, UnsupportedError
from derive.render.code.names import Identifiers, plain_name
from derive.symbolic.explicit.sizes import Sizes
from derive.symbolic.explicit.source import Source

MAX_NAMES = 80
OUTCOMES = 2  # of a name that a density is summed over
KINDS = {"integral": "an integral", "limit": "a limit", "expect": "an expectation", "average": "a mean over a density"}


def _refusal(term: Term) -> UnsupportedError:
    title = OPERATORS[term.op].title if term.op in OPERATORS else ""
    return UnsupportedError(
        f"it has {KINDS.get(term.op) or f'the {title or term.op}'}, which has no form in a few entries"
    )


@dataclass
class Workspace:
    """What a translation shares with those that it starts. `library` has SymPy's names, the helpers, and `assign`."""

    library: Any
    sizes: Sizes
    identifiers: Identifiers = field(default_factory=Identifiers)
    leaves: dict[Term, Expr] = field(default_factory=dict)
    stopped: list[tuple[Expr, Expr]] = field(default_factory=list)  # the symbols for each sg(x), and x
    functions: dict[object, str] = field(default_factory=dict)
    count: int = 0

    def identifier(self, name: Term | str) -> str:
        self.count += 1
        if self.count > MAX_NAMES:
            raise LimitError(f"it has more than {MAX_NAMES} names")
        return self.identifiers.new(plain_name(name))


class Translation:
    """An array with three axes or more is a column of its entries. `moved` are names with another value for now."""

    def __init__(self, space: Workspace, moved: Mapping[Term, Expr] = {}, outer: "Translation | None" = None) -> None:
        self.space, self.s, self.sizes, self.context = space, space.library, space.sizes, space.sizes.context
        self._moved, self._outer = moved, outer
        self._done: dict[Term, Expr] = {}

    def value(self, term: Term) -> Expr:
        if term.op == "sym":
            term = self._key(term)
        if term in self._moved:
            return self._moved[term]
        if self._outer and self.context.reach(term).isdisjoint(name.name for name in self._moved):
            return self._outer.value(term)
        if term not in self._done:
            self._done[term] = self._value(term)
        return self._done[term]

    def remember(self, term: Term, value: Expr) -> None:
        self._done[term] = value

    def released(self, value: Expr) -> Expr:
        """With what stands under each stopped gradient put back."""
        for symbols, inside in reversed(self.space.stopped):
            value = self.s.put(value, symbols, inside)
        return value

    def _value(self, term: Term) -> Expr:
        if term.op in _RULES:
            return _RULES[term.op](self, term)
        if term.op in _OF_MATRICES and not any(arg.is_tensor for arg in term.args):
            return _OF_MATRICES[term.op](self.s, *map(self.matrix, term.args))
        if term.op in SCALAR_ALGEBRA:
            return self._by_entries(term)
        if term.op in OPERATORS and (formula := OPERATORS[term.op].formula):
            return self.value(formula(*term.args))
        raise _refusal(term)

    def matrix(self, term: Term) -> Expr:
        return self.s.Matrix([self.value(term)]) if term.is_scalar else self.value(term)

    def shape(self, term: Term) -> tuple[int, int]:
        sizes = list(map(self.sizes.size, term.shape))
        return (prod(sizes), 1) if term.is_tensor else (sizes[0], sizes[1])

    def _key(self, name: Term) -> Term:
        indices = tuple(map(self.sizes.numeral, name.indices))
        shape = tuple(build.num(self.sizes.size(size)) for size in name.shape)
        return Term(name.op, (*indices, *name.arguments), name.data, name.shape if name.op != "sym" else shape)

    def _symbols(self, name: Term, **assumptions: bool) -> Expr:
        label = self.space.identifier(name)
        if name.is_scalar:
            return self.s.assign(label, self.s.Symbol(label, real=True, **assumptions))
        return self.s.assign(label, self.s.array(label, *self.shape(name), **assumptions))

    def _is_defined(self, name: Term) -> bool:
        """Where no definition gives a recurrence its start, the member at index 0 is free."""
        found = self.context.lookup(name)
        is_start = any(index.value <= 0 for index in name.indices) and name.name in self.context.below(name.name)
        return found is not None and not (found[1] and is_start)

    def _name(self, name: Term) -> Expr:
        if self._is_defined(name) and not (name.is_scalar and self.sizes.is_whole(name)):
            body = self.value(self.context.unfold(name) or name)
            return self.s.assign(self.space.identifier(name), body)
        if name not in self.space.leaves:
            if not self.sizes.is_whole(name):
                general = next((own for fact in self.context.facts for own in fact.free if own.name == name.name), None)
                is_positive = general is not None and not general.args and decide(ZERO, "<", general, self.context)
                self.space.leaves[name] = self._symbols(name, **{"positive": True} if is_positive else {})
            elif name.is_scalar:
                self.space.leaves[name] = self.s.assign(
                    self.space.identifier(name), self.s.Integer(self.sizes.whole(name))
                )
            else:
                rows, cols = self.shape(name)
                labels = [[1 + (i + j) % 2 for j in range(cols)] for i in range(rows)]
                self.space.leaves[name] = self.s.assign(self.space.identifier(name), self.s.Matrix(labels))
        return self.space.leaves[name]

    def _inner(self, moved: Mapping[Term, Expr]) -> "Translation":
        return Translation(self.space, {**self._moved, **moved}, self)

    def _value_with(self, body: Term, given: Mapping[Term, Term]) -> Expr:
        """An index must be a number before the entry that it picks is looked up."""
        whole = [old for old in given if old.is_scalar and self.sizes.is_whole(old) and self.sizes.picks(old, body)]
        indices = {old: self.sizes.numeral(given[old]) for old in whole}
        moved = {self._key(old): self.value(new) for old, new in given.items() if old not in indices}
        return self._inner(moved).value(self.context.replace(body, indices) if indices else body)

    def _unknown(self, call: Term, *arguments: Expr, place: str = "", order: int = 0) -> Expr:
        key = call.data if call.op == "density" else call.name, call.indices, place
        if key not in self.space.functions:
            self.space.functions[key] = self.space.identifiers.new(
                plain_name(build.sym(call.name.split("(")[0].replace("@", ""), *call.indices)) + place
            )
        return self.s.unknown(
            self.space.functions[key], *map(self._wrapped, arguments), **{"by": (1,) * order} if order else {}
        )

    def _wrapped(self, value: Expr) -> Expr:
        """In a script, a whole number would be Python's."""
        return self.s.S(value) if isinstance(value, Source) and repr(value).lstrip("-").isdigit() else value

    def _call(self, call: Term) -> Expr:
        call = self._key(call)
        if found := self.context.lookup(call):
            definition, indices = found
            parameters = (self._key(build.substitute(own, indices)) for own in definition.parameters)
            changed = {
                old: new
                for old, new in zip(parameters, call.arguments, strict=True)
                if new.op != "sym" or old != self._key(new)
            }
            body = build.substitute(definition.body, indices)
            if changed and any(node.op == "diff" for formula in self.context.formulas(body) for node in formula.walk()):
                self.sizes.doubt = "a function in it is defined by a derivative"
            return self._value_with(body, changed)
        arguments = list(map(self.value, call.arguments))
        if call.is_scalar:
            return self._unknown(call, *arguments)
        rows, cols = self.shape(call)
        return self.s.Matrix(
            rows, cols, [self._unknown(call, *arguments, place=f"_{k + 1}") for k in range(rows * cols)]
        )

    def _function_of_entries(self, call: Term) -> Expr:
        call, order = self._key(call), call.data[1]
        if self.context.lookup(call):
            point = build.sym("t'")
            symbol = self._symbols(point)
            slope = self._inner({point: symbol}).value(build.call(call.name, *call.indices, point))
            function = self.s.Lambda(symbol, slope.diff(symbol, order) if order else slope)
        else:

            def function(entry: Expr) -> Expr:
                return self._unknown(call, entry, order=order)

        argument = self.value(call.args[-1])
        return function(argument) if call.is_scalar else argument.applyfunc(function)

    def _by_entries(self, term: Term) -> Expr:
        if term.op == "pow" and term.args[0].op == "norm" and term.args[1] == term.args[0].args[1] == TWO:
            return self.s.squares(self.matrix(term.args[0].args[0]))
        if term.is_scalar:
            return scalar_operation(term, self.value, self.s)
        arrays, function = entry_function(term, self.value, self.s)
        function.arity = len(arrays)  # type: ignore[attr-defined]
        first, *others = map(self.value, arrays)
        return self.s.by_entries(function, first, *others) if others else first.applyfunc(function)

    def _sum(self, term: Term) -> Expr:
        return self._by_entries(term) if term.is_scalar else reduce(add, map(self.value, term.args))

    def _product(self, term: Term) -> Expr:
        if term.is_scalar:
            return self._by_entries(term)
        arrays = [self.value(factor) for factor in term.args if not factor.is_scalar]
        scale = self.s.Mul(*(self.value(factor) for factor in term.args if factor.is_scalar))
        return scale * reduce(lambda left, right: left.multiply_elementwise(right), arrays)

    def _matrix_product(self, term: Term) -> Expr:
        found = reduce(mul, map(self.value, term.args))
        return found[0] if term.is_scalar else found

    def _matrix_power(self, term: Term) -> Expr:
        base, exponent = term.args
        if exponent.op != "num" or exponent.value.denominator != 1:
            raise UnsupportedError("it has a matrix power that is no whole number")
        factor = build.inverse(base) if exponent.value < 0 else base
        return self.value(build.matmul(build.identity(base.rows), *[factor] * abs(int(exponent.value))))

    def _norm(self, term: Term) -> Expr:
        array, order = term.args
        if order == TWO:
            return self.s.sqrt(self.s.squares(self.matrix(array)))
        sizes = self.matrix(
            apply("abs", array) if order in (ONE, INFINITY) else build.power(apply("abs", array), order)
        )
        parts = [sizes[k] for k in range(prod(self.shape(array)))]
        if order == INFINITY:
            return self.s.Max(*parts)
        return self.s.Add(*parts) if order == ONE else self.s.Pow(self.s.Add(*parts), self.value(build.inverse(order)))

    def _diagonal(self, term: Term) -> Expr:
        values, count = self.matrix(term.args[0]), self.shape(term)[0]
        return values.diagonal().T if term.args[0].is_matrix else self.s.diag(*(values[k] for k in range(count)))

    def _part(self, term: Term, whole: Expr = None) -> Expr:
        array, *indices = term.args
        places = [self.sizes.whole(index) - 1 for index in indices]
        sizes = list(map(self.sizes.size, array.shape))[term.op == "column" :]
        if not all(0 <= place < size for place, size in zip(places, sizes, strict=False)):
            raise UnsupportedError("an index in it is out of range at small sizes")
        values = self.value(array) if whole is None else whole
        if term.op != "entry":
            return values.row(*places) if term.op == "row" else values.col(*places)
        if array.is_matrix:
            return values[places[0], places[1]]
        return values[reduce(lambda flat, axis: flat * axis[1] + axis[0], zip(places, sizes, strict=True), 0)]

    def _blocks(self, term: Term) -> Expr:
        cells = iter(term.args)
        if all(cell.is_scalar for cell in term.args):
            return self.s.Matrix([[self.value(next(cells)) for _ in range(length)] for length in term.data])
        rows = (self.s.Matrix.hstack(*(self.matrix(next(cells)) for _ in range(length))) for length in term.data)
        return self.s.Matrix.vstack(*rows)

    def _bodies(self, term: Term) -> Iterator[Term]:
        body, index, low, high = term.args
        if high == INFINITY:
            raise UnsupportedError("it has an infinite series")
        for k in range(self.sizes.whole(low), self.sizes.size(high) + 1):
            yield build.substitute(body, {index: build.num(k)})

    def _folded(self, term: Term) -> Expr:
        bodies = list(self._bodies(term))
        if term.op in ("sum", "prod"):
            return self.value(build.add(build.zeros(term.shape), *bodies) if term.op == "sum" else build.mul(*bodies))
        return self.value(reduce(lambda left, right: apply(term.op[:3], left, right), bodies))

    def _stack(self, term: Term) -> Expr:
        rows = list(map(self.matrix, self._bodies(term)))
        return self.s.Matrix.vstack(
            *(row.reshape(prod(self.shape(term)) // len(rows), 1) for row in rows) if term.is_tensor else rows
        )

    def _derivative(self, term: Term) -> Expr:
        body, variable = term.args
        name = self._key(variable if variable.op == "sym" else variable.args[0])
        now = self.value(name)
        is_free = now is self.space.leaves.get(name) and not self.sizes.is_whole(name)
        symbols = now if is_free else self._symbols(name)
        before = len(self.space.stopped)
        value = (self if is_free else self._inner({name: symbols})).value(body)
        if len(self.space.stopped) > before and not is_free:
            self.sizes.doubt = "a stopped gradient in it hangs on a name that is defined"
        slope = self.s.derivative(
            self._wrapped(value), symbols if variable.op == "sym" else self._part(variable, symbols)
        )
        return slope if is_free else self.s.put(slope, symbols, self._wrapped(now))

    def _at(self, term: Term) -> Expr:
        body, variable, value = term.args
        if variable.op != "sym":
            raise UnsupportedError("it gives a value to one entry of an array")
        return self._value_with(body, {variable: value})

    def _stopped(self, term: Term) -> Expr:
        inside = self.value(term.args[0])
        self.space.stopped.append((self._symbols(build.sym("fixed", shape=term.shape)), self._wrapped(inside)))
        return self.space.stopped[-1][0]

    def _outcomes(self, name: Term, within: Term) -> list[Term]:
        """Two values stand for all that a name can take."""
        self.sizes.doubt = "its distributions had to be put on two points"
        self.sizes.has_outcomes = True
        if not name.is_scalar:
            return [
                build.sym(name.name.replace("#", "") + "_{#}", build.num(k + 1), shape=name.shape)
                for k in range(OUTCOMES)
            ]
        picks = (node for node in within.walk() if node.op == "entry" and name in node.args[1:])
        count = next((self.sizes.size(node.args[0].shape[node.args.index(name, 1) - 1]) for node in picks), OUTCOMES)
        return [build.num(k + 1) for k in range(count)]

    def _total(self, term: Term) -> Expr:
        body, name = term.args
        return self.value(build.add(*(self.context.replace(body, {name: own}) for own in self._outcomes(name, body))))

    def _average(self, term: Term) -> Expr:
        body, name, law = term.args
        if law.op == "law":
            low, high = LAWS[law.name].support(*law.args)
            if LAWS[law.name].kind != "discrete" or high == INFINITY:
                raise _refusal(term)
            return self.value(build.over("sum", build.mul(build.pdf(name, law), body), name, low, high))
        return self.value(build.total_over(build.mul(build.pdf(name, law), body), name))

    def _pdf(self, term: Term) -> Expr:
        value, law = term.args
        if law.op == "masses":
            return self.value(build.substitute(law.args[0], {law.args[1]: value}))
        return self.value(apply("exp", LAWS[law.name].log_density(value, *law.args)))

    def _divergence(self, term: Term) -> Expr:
        first, second = term.args
        name = first.args[1] if first.op == "masses" else build.sym("x'", shape=first.shape)
        ratio = build.div(build.pdf(name, first), build.pdf(name, second))
        return self.value(build.average(apply("log", ratio), name, first))

    def _density(self, term: Term) -> Expr:
        """Any positive function, divided by its sum."""
        term = self._key(term)
        last = len(term.arguments) - len(term.data.given)
        first = last - len(term.data.over)
        before, over, after = term.arguments[:first], term.arguments[first:last], term.arguments[last:]

        def weight(*values: Term) -> Expr:
            return self.s.exp(self._unknown(term, *map(self.value, (*before, *values, *after))))

        slots = (build.sym(label, shape=value.shape) for label, value in zip(term.data.over, over, strict=True))
        total = self.s.Add(*(weight(*values) for values in product(*(self._outcomes(slot, ONE) for slot in slots))))
        return self.s.Mul(weight(*over), self.s.Pow(total, self.s.Rational(-1, 1)))


_OF_MATRICES: dict[str, Callable[..., Expr]] = {
    "transpose": lambda s, matrix: matrix.T,
    "inverse": lambda s, matrix: s.inverse(matrix),
    "trace": lambda s, matrix: matrix.trace(),
    "det": lambda s, matrix: matrix.det(method="laplace"),
    "kron": lambda s, left, right: s.kronecker_product(left, right),
    "vec": lambda s, matrix: matrix.vec(),
    "tril": lambda s, matrix: matrix.lower_triangular(),
    "triu": lambda s, matrix: matrix.upper_triangular(),
}
_RULES: dict[str, Callable[[Translation, Term], Expr]] = {
    "num": lambda own, term: own.s.Rational(*term.value.as_integer_ratio()),
    "const": lambda own, term: getattr(own.s, CONSTANTS[term]),
    **dict.fromkeys(("ones", "zeros"), lambda own, term: getattr(own.s, term.op)(*own.shape(term))),
    "identity": lambda own, term: own.s.eye(own.shape(term)[0]),
    "sym": Translation._name,
    "call": Translation._call,
    "entrywise": Translation._function_of_entries,
    "add": Translation._sum,
    "mul": Translation._product,
    "matmul": Translation._matrix_product,
    "matpow": Translation._matrix_power,
    "norm": Translation._norm,
    "diag": Translation._diagonal,
    **dict.fromkeys(("entry", "row", "column"), Translation._part),
    "blocks": Translation._blocks,
    **dict.fromkeys(("sum", "prod", "maxover", "minover"), Translation._folded),
    "stack": Translation._stack,
    "diff": Translation._derivative,
    "at": Translation._at,
    "sg": Translation._stopped,
    "total": Translation._total,
    "average": Translation._average,
    "pdf": Translation._pdf,
    "divergence": Translation._divergence,
    "density": Translation._density,
}
