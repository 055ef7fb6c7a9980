"""From terms to normal forms, one entry at a time."""

from collections.abc import Callable, Iterator
from functools import reduce

from derive.algebra.normal.forms import NIL, UNIT, Form, NoFormError, add_all, constant, exact, ratio, single
from derive.algebra.normal.frames import Frames, place_in
from derive.algebra.normal.signs import NONNEGATIVE, NONZERO, POSITIVE, within
from derive.core import build
from derive.core.operators import OPERATORS, apply
from derive.core.term import IMAGINARY, INFINITY, MINUS_ONE, Term

LARGEST_EXPANDED_SUM = 24
LARGEST_EXPANDED_INVERSE = 4
LARGEST_MATRIX_POWER = 8
MOST_TERMS_PEELED = 3
FIRST_FURTHER_AXIS = 500  # past the number of any index that a sum makes


class Lowering(Frames):
    expanded = False  # whether something of known size was written out

    def lower(self, term: Term, i: Form = UNIT, j: Form = UNIT) -> Form:
        if term.op == "num":
            return constant(term.value)
        if term.is_tensor or term.op in ("law", "masses"):
            raise NoFormError("neither a number nor a matrix")
        key = (term, *place_in(term, i, j))
        found = self.frame.done.get(key)
        if found is None:
            self.ring.spend(2)
            rule = getattr(self, f"lower_{term.op}", self._lower_operator)
            found = self.frame.done[key] = rule(*key)
        return found

    def entries(self, term: Term) -> Iterator[Form]:
        """Forms that between them stand for every entry."""
        if term.is_tensor:
            sizes = enumerate(map(self.size, term.shape), FIRST_FURTHER_AXIS)
            return iter([self.lower_cell(term, [single(self.ring.index(number, size)) for number, size in sizes])])
        rows, columns = (
            self._written_out(size) or [single(self.ring.index(number, size))]
            for number, size in enumerate(map(self.size, term.shape))
        )
        return (self.lower(term, i, j) for i in rows for j in columns)

    def _written_out(self, size: Form, limit: int = LARGEST_EXPANDED_SUM) -> list[Form] | None:
        count = size.value
        if count is not None and count.denominator != 1:
            raise NoFormError("a size that is not whole")
        if count is None or (count > 1 and not (self.strategy.expand and count <= limit)):
            return None
        self.expanded |= count > 1
        return [constant(place) for place in range(1, int(count) + 1)]

    def _over(self, size: Form, summand: Callable[[Form], Form]) -> Form:
        if (places := self._written_out(size)) is not None:
            return add_all([summand(place) for place in places])
        with self.indices(size) as (index,), self.guarded(self.ring.signs(size) != POSITIVE):
            body = summand(single(index))
        return self.keeping_sign(body, self.ring.total(body, [index]))

    def _over_entries(self, array: Term, summand: Callable[[Form], Form]) -> Form:
        def over(*places: Form) -> Form:
            if len(places) < len(array.shape):
                return self._over(self.size(array.shape[len(places)]), lambda place: over(*places, place))
            return summand(self.lower_cell(array, list(places)) if array.is_tensor else self.lower(array, *places))

        return over()

    def _lower_operator(self, term: Term, i: Form, j: Form) -> Form:
        operator = OPERATORS.get(term.op)
        if operator is None:
            return self.unknown(term, i, j)
        if operator.formula:
            return self.lower(operator.formula(*term.args), i, j)
        if not operator.entrywise or operator.arity != 1:
            return single(self.ring.atom("function", term.op, i, j, *map(self.array, term.args)))
        argument = self.lower(term.args[0], i, j)
        if term.op == "log":
            self.require(argument, POSITIVE)
        return self.ring.function(term.op, argument)

    lower_entrywise = Frames.lower_call

    def lower_const(self, term: Term, i: Form, j: Form) -> Form:
        if term in (INFINITY, IMAGINARY):
            raise NoFormError("no real number")
        return self.ring.exp(UNIT) if term.data == "e" else self.ring.of("pi")

    def lower_add(self, term: Term, i: Form, j: Form) -> Form:
        return add_all([self.lower(part, i, j) for part in term.args])

    def lower_mul(self, term: Term, i: Form, j: Form) -> Form:
        return self.ring.times(*(self._factor(part, i, j) for part in term.args))

    def _factor(self, term: Term, i: Form, j: Form) -> Form:
        form = self.lower(term, i, j)
        if len(form.terms) > 1:
            self.ring.seen_factors[form] = None
        return form

    def lower_pow(self, term: Term, i: Form, j: Form) -> Form:
        exponent = self.lower(term.args[1], i, j)
        value, inner = exponent.value, term.args[0]
        if inner.op == "norm" and inner.args[1] == term.args[1] and value is not None and value > 0:
            self.require_real(inner)
            return self._sum_of_powers(inner.args[0], exponent)
        base = self._factor(inner, i, j)
        if value is not None and value < 0:
            self.require(base, NONZERO)
        if value is not None and value.denominator % 2 == 0:
            self.require(base, NONNEGATIVE)
        result = self.ring.raised(base, exponent)
        if self.strategy.wants_signs and value is not None and value % 2 == 0:
            self.require(result, NONNEGATIVE)
        return result

    def lower_max(self, term: Term, i: Form, j: Form) -> Form:
        return reduce(self.ring.maximum, (self.lower(part, i, j) for part in term.args))

    def lower_ones(self, term: Term, i: Form, j: Form) -> Form:
        return UNIT

    def lower_zeros(self, term: Term, i: Form, j: Form) -> Form:
        return NIL

    def lower_identity(self, term: Term, i: Form, j: Form) -> Form:
        return self.ring.delta(i - j)

    def lower_transpose(self, term: Term, i: Form, j: Form) -> Form:
        return self.lower(term.args[0], j, i)

    def _position(self, index: Term, dimension: Term) -> Form:
        position, size = self.lower(index), self.size(dimension)
        if position.value is not None and (position.value < 1 or position.value > (size.value or position.value)):
            raise NoFormError("an index out of range")
        self.require_in_range(position, size)
        return position

    def lower_entry(self, term: Term, i: Form, j: Form) -> Form:
        array, *indices = term.args
        places = [self._position(index, size) for index, size in zip(indices, array.shape, strict=True)]
        return self.lower_cell(array, places) if array.is_tensor else self.lower(array, *places)

    def lower_row(self, term: Term, i: Form, j: Form) -> Form:
        return self.lower(term.args[0], self._position(term.args[1], term.args[0].rows), j)

    def lower_column(self, term: Term, i: Form, j: Form) -> Form:
        return self.lower(term.args[0], i, self._position(term.args[1], term.args[0].cols))

    def lower_stack(self, term: Term, i: Form, j: Form) -> Form:
        return self.lower(self.body_at(term, i), UNIT, j)

    def lower_blocks(self, term: Term, i: Form, j: Form) -> Form:
        if any(size.op != "num" for cell in term.args for size in cell.shape):
            return self.unknown(term, i, j)
        parts, cells, top = [], iter(term.args), 0
        for length in term.data:
            left = 0
            for _ in range(length):
                cell = next(cells)
                height, width = int(cell.rows.value), int(cell.cols.value)
                self.ring.spend(height * width)
                for row in range(1, height + 1):
                    for column in range(1, width + 1):
                        here = self.ring.times(
                            *map(self.ring.delta, (i - constant(top + row), j - constant(left + column)))
                        )
                        if here:
                            parts.append(self.ring.times(here, self.lower(cell, constant(row), constant(column))))
                left += width
            top += height
        return add_all(parts)

    def lower_diag(self, term: Term, i: Form, j: Form) -> Form:
        (array,) = term.args
        if array.is_matrix:
            return self.lower(array, i, i)
        return self.ring.times(self.ring.delta(i - j), self.lower(array, i, i))

    def lower_trace(self, term: Term, i: Form, j: Form) -> Form:
        return self._over(self.size(term.args[0].rows), lambda k: self.lower(term.args[0], k, k))

    def lower_matmul(self, term: Term, i: Form, j: Form) -> Form:
        *rest, last = term.args
        head = rest[0] if len(rest) == 1 else Term("matmul", tuple(rest), None, (term.rows, last.rows))
        result = self._over(
            self.size(last.rows), lambda k: self.ring.times(self.lower(head, i, k), self.lower(last, k, j))
        )
        if self.strategy.wants_signs and term.is_scalar and self._is_semidefinite(term.args):
            self.require(result, NONNEGATIVE)
        return result

    def _is_semidefinite(self, chain: tuple[Term, ...]) -> bool:
        if len(chain) < 2:
            inner = [part.args[0] if part.op == "inverse" else part for part in chain]
            return all(self.has_property(part, "positive semidefinite") for part in inner)
        mirrored = chain[0] == build.transpose(chain[-1]) or chain[-1] == build.transpose(chain[0])
        return mirrored and self._is_semidefinite(chain[1:-1])

    def lower_matpow(self, term: Term, i: Form, j: Form) -> Form:
        base, count = term.args[0], self.lower(term.args[1]).value
        if count is None or count.denominator != 1 or abs(int(count)) > LARGEST_MATRIX_POWER:
            return self._lower_operator(term, i, j)
        factors = [base if count > 0 else build.inverse(base)] * abs(int(count))
        return self.lower(build.matmul(*factors) if factors else build.identity(base.rows), i, j)

    def _square_factors(self, matrix: Term) -> tuple[Term, ...] | None:
        if matrix.op == "matmul" and all(part.rows == part.cols for part in matrix.args):
            return matrix.args
        if (
            matrix.op == "matpow"
            and matrix.args[1].op == "num"
            and matrix.args[1].data in range(2, LARGEST_MATRIX_POWER)
        ):
            return (matrix.args[0],) * int(matrix.args[1].value)
        return None

    def _minor(self, matrix: Term, rows: list[Form], columns: list[Form]) -> Form:
        parts = [
            self.ring.times(
                self.lower(matrix, rows[0], column).scaled((-1) ** place),
                self._minor(matrix, rows[1:], columns[:place] + columns[place + 1 :]),
            )
            for place, column in enumerate(columns)
        ]
        return add_all(parts) if rows else UNIT

    def lower_inverse(self, term: Term, i: Form, j: Form) -> Form:
        matrix = self.meaning(term.args[0])
        if matrix.op == "inverse":
            return self.lower(matrix.args[0], i, j)
        if matrix.op == "transpose":
            return self.lower(build.inverse(matrix.args[0]), j, i)
        if self.has_property(matrix, "orthogonal"):
            return self.lower(matrix, j, i)
        if factors := self._square_factors(matrix):
            return self.lower(build.matmul(*map(build.inverse, reversed(factors))), i, j)
        size = self.size(matrix.rows)
        places = self._written_out(size, LARGEST_EXPANDED_INVERSE)
        if places and i in places and j in places:
            cofactor = self._minor(matrix, [k for k in places if k != j], [k for k in places if k != i])
            scale = self.lower(build.power(apply("det", matrix), MINUS_ONE))
            return self.ring.times(cofactor, scale).scaled((-1) ** int(i.offset + j.offset))
        with self.indices(size, size) as (row, column):
            return self.ring.inverse(self.lower(matrix, single(row), single(column)), row, column, i, j)

    def lower_det(self, term: Term, i: Form, j: Form) -> Form:
        matrix = self.meaning(term.args[0])
        if matrix.op in ("inverse", "transpose"):
            return self.ring.whole_power(self.lower(apply("det", matrix.args[0])), -1 if matrix.op == "inverse" else 1)
        if factors := self._square_factors(matrix):
            return self.ring.times(*(self.lower(apply("det", factor)) for factor in factors))
        size = self.size(matrix.rows)
        if places := self._written_out(size, LARGEST_EXPANDED_INVERSE):
            return self._minor(matrix, places, places)
        with self.indices(size, size) as (row, column):
            result = self.ring.determinant(self.lower(matrix, single(row), single(column)), row, column)
        if self.has_property(matrix, "positive definite"):
            self.require(result, POSITIVE)
        return result

    def _sum_of_powers(self, array: Term, order: Form) -> Form:
        even = order.value is not None and order.value % 2 == 0
        total = self._over_entries(
            array, lambda entry: self.ring.raised(entry if even else self.ring.abs(entry), order)
        )
        self.require(total, NONNEGATIVE)
        return total

    def lower_norm(self, term: Term, i: Form, j: Form) -> Form:
        self.require_real(term)
        array, order = term.args
        if order == INFINITY:
            if array.is_tensor:
                return self.unknown(term, i, j)
            size = apply("abs", array)
            rows, columns = map(self.size, array.shape)
            return self._extreme(
                "maxover", rows, lambda i: self._extreme("maxover", columns, lambda j: self.lower(size, i, j))
            )
        exponent = self.lower(order)
        if exponent.value is not None and exponent.value <= 0:
            return self._lower_operator(term, i, j)
        total, root = self._sum_of_powers(array, exponent), self.ring.whole_power(exponent, -1)
        return self.ring.raised(total, root) if root.value is None else self.ring.power(total, exact(root.value))

    def _range(self, term: Term, i: Form, j: Form) -> tuple[Form, Form, Callable[[Form], Form]]:
        """The first index, the last, and the body at an index. A range up to a name is taken not to be empty."""
        low, high = map(self.lower, term.args[2:])
        if any(end.value is not None and end.value.denominator != 1 for end in (low, high)):
            raise NoFormError("a limit that is not whole")
        name = (high - constant(high.offset)).atom
        if low.value is not None and low.value <= 1 and high.offset >= 0 and name and name.kind == "name":
            self.require(high - low, NONNEGATIVE)
        return low, high, lambda index: self.lower(self.body_at(term, index), i, j)

    def lower_sum(self, term: Term, i: Form, j: Form) -> Form:
        if _is_unbounded(term):
            return self.unknown(term, i, j)
        low, high, body = self._range(term, i, j)
        main, extra = high - constant(high.offset), high.offset
        if (
            main
            and low.value in range(1 - MOST_TERMS_PEELED, 2)
            and extra in range(MOST_TERMS_PEELED + 1)
            and within(self.ring.signs(main), NONNEGATIVE)
        ):
            ends = [*map(constant, range(int(low.offset), 1)), *(main + constant(k + 1) for k in range(int(extra)))]
            return add_all([self._over(main, body), *map(body, ends)])
        return self._over(high - low + UNIT, lambda k: body(k + low - UNIT))

    def lower_prod(self, term: Term, i: Form, j: Form) -> Form:
        # A product of matrices is not taken entry by entry.
        if not term.is_scalar or _is_unbounded(term):
            return self.unknown(term, i, j)
        low, high, body = self._range(term, i, j)
        size = high - low + UNIT
        if (places := self._written_out(size)) is not None:
            return self.ring.times(*(body(k + low - UNIT) for k in places))
        with self.indices(size) as (index,), self.guarded(self.ring.signs(size) != POSITIVE):
            return self.ring.product_over(body(single(index) + low - UNIT), index)

    def _extreme(self, kind: str, size: Form, body: Callable[[Form], Form]) -> Form:
        if places := self._written_out(size, LARGEST_EXPANDED_INVERSE):
            return reduce(self.ring.maximum if kind == "maxover" else self.ring.minimum, map(body, places))
        with self.indices(size) as (index,):
            return self.ring.bind(kind, body(single(index)), [index])

    def lower_maxover(self, term: Term, i: Form, j: Form) -> Form:
        low, high, body = self._range(term, i, j)
        return self._extreme(term.op, high - low + UNIT, lambda k: body(k + low - UNIT))

    lower_minover = lower_maxover

    def lower_integral(self, term: Term, i: Form, j: Form) -> Form:
        """Only of a polynomial, between finite limits."""
        if _is_unbounded(term):
            return self.unknown(term, i, j)
        with self.indices(UNIT) as (depth,), self.guarded():
            variable = self.ring.atom("name", f"?{depth.number}")
            body = self.lower(self.body_at(term, single(variable)), i, j)
        parts = []
        for monomial, value in body.terms.items():
            order = dict(monomial).get(variable, 0) + 1
            rest = Form({tuple(item for item in monomial if item[0] is not variable): value})
            if order < 1 or order.denominator != 1 or variable in rest.free:
                return self.unknown(term, i, j)
            low, high = (self.ring.whole_power(self.lower(end), int(order)) for end in term.args[2:])
            parts.append(self.ring.times(rest, high - low).scaled(ratio(1, order)))
        return add_all(parts)

    def lower_at(self, term: Term, i: Form, j: Form) -> Form:
        return self.at_values(term.args[0], {term.args[1]: term.args[2]}, i, j)

    def lower_cases(self, term: Term, i: Form, j: Form) -> Form:
        """Where no case holds the term is undefined, so the last one may stand for "otherwise"."""
        branches: list[tuple[Form, Form]] = []
        with self.guarded():
            for value, condition in zip(term.args[::2], term.args[1::2], strict=True):
                if test := self.lower(condition, i, j):
                    branches.append((test, self.lower(value, i, j)))
                if test == UNIT:
                    break
        if not branches:
            raise NoFormError("no case holds")
        result = branches[-1][1]
        for test, then in reversed(branches[:-1]):
            result = self.ring.cases(test, then, result)
        return result

    # A condition is lowered to 1 where it holds, and 0 elsewhere.

    def lower_indicator(self, term: Term, i: Form, j: Form) -> Form:
        with self.guarded():
            return self.lower(term.args[0], i, j)

    def lower_rel(self, term: Term, i: Form, j: Form) -> Form:
        gap = self.lower(term.args[1], i, j) - self.lower(term.args[0], i, j)
        if term.relation in ("=", r"\ne"):
            return self.ring.delta(gap) if term.relation == "=" else UNIT - self.ring.delta(gap)
        return self.ring.step(gap) if term.relation == "<" else UNIT - self.ring.step(-gap)

    def lower_not(self, term: Term, i: Form, j: Form) -> Form:
        return UNIT - self.lower(term.args[0], i, j)

    def lower_and(self, term: Term, i: Form, j: Form) -> Form:
        return self.ring.times(*(self.lower(part, i, j) for part in term.args))

    def lower_or(self, term: Term, i: Form, j: Form) -> Form:
        return UNIT - self.ring.times(*(UNIT - self.lower(part, i, j) for part in term.args))

    def lower_property(self, term: Term, i: Form, j: Form) -> Form:
        raise NoFormError("a property used as a test")


def _is_unbounded(binder: Term) -> bool:
    return any(part == INFINITY for end in binder.args[2:] for part in end.walk())
