"""Whether each draft is a scalar, a column, a row or a matrix, given the ranks of the undeclared names."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from functools import cache

from derive.core import build
from derive.core.operators import OPERATORS
from derive.core.term import ONE, Term
from derive.errors import DeriveError
from derive.meaning import conventions, vocabulary
from derive.meaning.choices import CAPITAL_MEMBERS, ROW_LAYOUT
from derive.meaning.drafting.draft import ALL, Callee, Draft
from derive.meaning.drafting.rows import TIMES
from derive.meaning.entries import Owner
from derive.meaning.names import is_bold, is_capital, letter, stem_of
from derive.meaning.symbols import Body, Symbol, Symbols
from derive.syntax.tree import Node


class Kind(Enum):
    SCALAR = (False, False)  # whether it has many rows, and many columns
    COLUMN = (True, False)
    ROW = (False, True)
    MATRIX = (True, True)
    TENSOR = (True, True, True)

    @property
    def rank(self) -> int:
        return sum(self.value)

    @property
    def transposed(self) -> "Kind":
        return Kind(self.value[::-1])


SCALAR, COLUMN, ROW, MATRIX, TENSOR = Kind
OF_RANK = (SCALAR, COLUMN, MATRIX, TENSOR)
# These have the kind of the widest of their arguments; these of their first; and all that no rule names are scalars.
WIDEST = frozenset({"add", "hadamard", "divide", "cases", "rel", "logic", "power", "entry_power", "kron"})
LIKE_FIRST = frozenset(
    {"neg", "root", "at", "between", "over", "integral", "limit", "indicator", "average", "total", "differential"}
    | {"mode", "factorial", "volume"}
)


def kind_of_term(term: Term) -> Kind:
    return TENSOR if term.is_tensor else Kind((term.rows != ONE, term.cols != ONE))


def kind_of_dimensions(dimensions: Sequence[Node]) -> Kind:
    return TENSOR if len(dimensions) > 2 else Kind((*(size.text != "1" for size in dimensions), False, False)[:2])


def widest(kinds: Sequence[Kind]) -> Kind:
    return max(kinds, key=lambda kind: kind.rank, default=SCALAR)


@cache
def _kind_of_value(name: str, kinds: tuple[Kind, ...]) -> Kind:
    """Asked of the operator table, so that a new operator needs no rule here."""
    if name in ("max", "min") and len(kinds) == 1:
        return SCALAR
    if name == "diag" and len(kinds) > 1:
        return MATRIX
    size = build.sym("n")
    arguments = [build.sym("x", shape=tuple(size if many else ONE for many in kind.value)) for kind in kinds]
    try:
        if name not in OPERATORS:
            return kind_of_term(vocabulary.COMPOSITES[name](*arguments))
        return (
            widest(kinds) if OPERATORS[name].entrywise else kind_of_term(build.zeros(OPERATORS[name].shape(*arguments)))
        )
    except DeriveError:
        return SCALAR


class Kinds:
    """`ranks` holds the names that were shown to be arrays, and `fixed` those whose rank the caller knows."""

    def __init__(self, symbols: Symbols, fixed: Mapping[str, int]) -> None:
        self.symbols = symbols
        self.fixed = fixed
        self.ranks: dict[str, int] = {}
        self.activations: set[str] = set()  # unknown functions that act entry by entry
        self.potentials: set[str] = set()  # those that have a gradient, and so a number for their value
        self._known: dict[Body | None, dict[Draft, Kind]] = defaultdict(dict)
        self._users: dict[str | Body, set[Body | None]] = defaultdict(set)
        self._open: list[Body | None] = [None]

    def rank(self, key: str) -> int:
        if key in self.fixed or key in self.ranks:
            return self.fixed.get(key, self.ranks.get(key, 0))
        stem = stem_of(key)
        if not is_bold(stem):
            return 0
        return 1 + (is_capital(stem) and not (key.count("#") == 1 and self.symbols.reading.choose(CAPITAL_MEMBERS)))

    def set_rank(self, key: str, rank: int) -> None:
        self.ranks[key] = rank
        pending = list(self._users.pop(key, ()))
        while pending:
            self._known.pop(user := pending.pop(), None)
            pending += self._users.pop(user, ()) if user else ()

    def enter(self, body: Body | None) -> None:
        """The drafts that are asked about next are those of this definition, or of the statement."""
        self._open = [body]

    def of(self, draft: Draft) -> Kind:
        known = self._known[self._open[-1]]
        if draft not in known:
            known[draft] = self._work_out(draft)
        return known[draft]

    def of_body(self, body: Body) -> Kind:
        assert body.draft is not None
        self._users[body].add(self._open[-1])
        if len(self._open) > 16 and body.draft not in self._known[body]:
            self._refresh(body)
        with self.inside(body):
            inner = self.of(body.draft)
        return OF_RANK[min(len(body.indices), 3)] if body.array else inner

    @contextmanager
    def inside(self, body: Body) -> Iterator[None]:
        self._open.append(body)
        try:
            yield
        finally:
            self._open.pop()

    def _refresh(self, last: Body) -> None:
        """From the bottom up, to spare the stack."""
        saved = self._open
        for body in self.symbols.order[: self.symbols.order.index(last)]:
            if body.draft is not None:
                self._open = [body]
                self.of(body.draft)
        self._open = saved

    def formula(self, symbol: Symbol) -> Body | None:
        """The definition that gives a name its shape. That of a recurrence has its name's."""
        body = symbol.body
        return (
            body
            if body and body.draft and not body.is_recurrent and body not in self._open[1:] and not is_zero(body.draft)
            else None
        )

    def owner(self, symbol: Symbol) -> Owner | None:
        for owner in symbol.owners:
            kind, count = self.of_symbol(self.symbols.of[owner.array]), len(owner.indices)
            if kind.rank == min(count, 3) or not count or (kind is MATRIX and count == 1 and owner.may_be_row):
                return owner
        return None

    def of_symbol(self, symbol: Symbol) -> Kind:
        if owner := self.owner(symbol):
            kind = _picked(self.of_symbol(self.symbols.of[owner.array]), owner.indices)
            return COLUMN if kind is ROW and owner.is_column and not owner.is_slice else kind
        if symbol.mean_of:
            return self.of_symbol(self.symbols.of[symbol.mean_of])
        if (body := self.formula(symbol)) and not (body.defined.is_example and self.of_body(body) is SCALAR):
            return self.of_body(body)
        if symbol.declared and symbol.has_a_shape:
            return kind_of_dimensions(symbol.declared.dimensions)
        return SCALAR if symbol.is_intercept else self.of_key(symbol.key)

    def of_key(self, key: str) -> Kind:
        self._users[key].add(self._open[-1])
        return OF_RANK[min(self.rank(key), 3)]

    def acts_by_entry(self, call: Draft) -> bool:
        """An unknown function of an array is an activation if it is primed, or if a layer is made with it."""
        callee: Callee = call.data
        symbol, stem = self.symbols.of[callee.mention], callee.mention.name.stem
        if len(call.args) != 1 or self.of_key(call_key(call)) is not SCALAR:
            return False
        if symbol.declared:
            return symbol.declared.domain == () and not symbol.declared.dimensions
        template = callee.mention.name.template
        is_usual = letter(stem) in conventions.ACTIVATION - conventions.ANY_FUNCTION or template in self.activations
        return self.of(call.args[0]) is SCALAR or (is_usual and template not in self.potentials)

    def _work_out(self, draft: Draft) -> Kind:
        args = draft.args
        if draft.op == "name":
            return self.of_symbol(self.symbols.of[draft.data])
        if draft.op in WIDEST:
            return widest([self.of(arg) for arg in args])
        if draft.op in LIKE_FIRST:
            return self.of(args[0])
        match draft.op:
            case "product":
                return self._product(draft)
            case "transpose" | "primed":
                return self.of(args[0]).transposed
            case "function":
                return _kind_of_value(draft.data.name, tuple(map(self.of, args)))
            case "call":
                return self._call(draft)
            case "filler":
                return MATRIX if draft.data == "identity" or len(args) > 1 else COLUMN
            case "basis" | "list":
                return COLUMN
            case "run":
                is_wide = len(draft.data.letters) > 1 or self.of(args[0]) is not SCALAR
                return (
                    TENSOR
                    if len(draft.data.letters) > 2
                    else MATRIX
                    if is_wide
                    else ROW
                    if draft.data.is_across
                    else COLUMN
                )
            case "matrix":
                cells = [self.of(arg).value for arg in args]
                many = (len(args) > draft.data, draft.data > 1)
                return Kind(tuple(many[axis] or any(cell[axis] for cell in cells) for axis in (0, 1)))
            case "pick":
                return _picked(self.of(args[0]), args[1:])
            case "diff":
                return self._derivative(self.of(args[0]), self.of(args[1]), draft.data.style)
            case "derived":
                kind = self.of(args[0])
                for place in draft.data.places if draft.data.style != "prime" else ():
                    kind = self._derivative(
                        kind, COLUMN if place is None else self.of(args[0].args[place]), draft.data.style
                    )
                return kind
            case "bars":
                return self.of(args[0]) if draft.data.by_entry else SCALAR
            case "optimum":
                return self.of(args[1]) if draft.data.startswith("arg") else SCALAR
            case "moment":
                kind = self.of(args[0])
                return kind if draft.data.name in ("mean", "chance") or kind is SCALAR else MATRIX
        return SCALAR

    def _derivative(self, body: Kind, variable: Kind, style: str) -> Kind:
        if body is not SCALAR:
            return body if variable is SCALAR else MATRIX
        is_row = style == "row" or (style == "fraction" and self.symbols.reading.choices & {ROW_LAYOUT})
        return variable.transposed if is_row else variable

    def _call(self, draft: Draft) -> Kind:
        symbol = self.symbols.of[draft.data.mention]
        if body := self.formula(symbol):
            kind = self.of_body(body)
            is_by_entry = len(draft.args) == len(body.parameters) == 1 and kind is SCALAR
            return self.of(draft.args[0]) if is_by_entry and self.of_parameter(body, 0) is SCALAR else kind
        if self.acts_by_entry(draft):
            return self.of(draft.args[0])
        return kind_of_dimensions(symbol.declared.dimensions) if symbol.declared else self.of_key(call_key(draft))

    def of_parameter(self, body: Body, place: int) -> Kind:
        return self.of_symbol(self.symbols.of[body.parameters[place].data])

    def _product(self, draft: Draft) -> Kind:
        result = SCALAR
        for arg, sign in zip(draft.args, draft.data, strict=True):
            kind = self.of(arg)
            if SCALAR in (result, kind) or TENSOR in (result, kind) or sign == "/":
                result = widest([result, kind])
            elif result is kind is COLUMN:
                result = SCALAR if sign in TIMES - {"*"} or draft.args[0].op == "list" else COLUMN
            else:
                result = Kind((result.value[0], kind.value[1]))
        return result


def _picked(array: Kind, indices: Sequence[Draft]) -> Kind:
    if not indices:
        return array
    if array is not MATRIX:
        return array if indices[0] is ALL else SCALAR
    return Kind((indices[0] is ALL, len(indices) == 1 or indices[1] is ALL))


def is_zero(draft: Draft) -> bool:
    return draft.op == "term" and draft.data.op == "num" and draft.data.data == 0


def call_key(call: Draft) -> str:
    return f"{call.data.mention.name.template}({len(call.args)})"
