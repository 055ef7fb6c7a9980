"""What each use demands of its operands, and the least ranks of the undeclared names that meet all demands.

A name starts as its font suggests. A demand only ever raises a rank, so the solving ends.
"""

from collections.abc import Callable, Iterator, Sequence

from derive.core.operators import OPERATORS
from derive.core.term import MINUS_ONE, TWO
from derive.errors import UnsupportedError
from derive.meaning import choices, conventions, vocabulary
from derive.meaning.drafting.draft import Draft
from derive.meaning.names import Name, is_capital, is_greek, letter, stem_of
from derive.meaning.symbols import Body, Symbol
from derive.meaning.types.kinds import COLUMN, MATRIX, ROW, SCALAR, Kinds, call_key, is_zero, widest

NOTHING: frozenset[str] = frozenset()
Constraint = tuple[Callable[["Solver", Draft], None], Draft]


class Solver:
    def __init__(self, kinds: Kinds) -> None:
        self.kinds, self.of = kinds, kinds.of
        self.symbols, self.reading = kinds.symbols, kinds.symbols.reading
        self.frozen: set[str] = set()
        self.vectors = NOTHING  # capitals that are no matrices
        self._changed = False
        self.domains: dict[str, int] = {}  # the rank of what each function with a gradient is taken at
        self.numbers: set[str] = set()  # names that were seen to scale or divide a number

    def solve(self, bodies: Sequence[Body], roots: Sequence[Draft], alike: Sequence[tuple[int, int]] = ()) -> None:
        """`alike` pairs the roots that have one shape, as the sides of a relation do."""
        groups: list[tuple[Body | None, list[Constraint]]] = [
            *((body, self._collect([body.draft], body)) for body in bodies if body.draft),
            (None, self._collect(roots, None)),
        ]
        self._start()
        self._changed = True
        while self._changed:
            self._changed = False
            for body, constraints in groups:
                self.kinds.enter(body)
                for rule, draft in constraints:
                    rule(self, draft)
                if body is not None:
                    self._fit_definition(body)
            for pair in alike:
                self.conform([roots[place] for place in pair], None)

    def freeze(self) -> None:
        """What is solved next cannot change the names that are known so far."""
        self.frozen |= {symbol.key for symbol in self.symbols.of.values()}

    def _collect(self, roots: Sequence[Draft], body: Body | None) -> list[Constraint]:
        found: list[Constraint] = []
        for draft in roots:
            if draft.args:
                found += self._collect(draft.args, body)
            if draft.op in RULES:
                found.append((RULES[draft.op], draft))
            self._note(draft, body)
        return found

    def _note(self, draft: Draft, body: Body | None) -> None:
        call = draft.args[0] if draft.op == "derived" and draft.data.style == "prime" else draft
        if draft.op == "derived" and draft.data.style == "gradient" and draft.args[0].op == "call":
            self.kinds.potentials.add(draft.args[0].data.mention.name.template)
        if call.op == "call":
            name = call.data.mention.name
            makes_layer = body and not body.parameters and letter(body.defined.name.stem) in conventions.HIDDEN
            if letter(name.stem) in conventions.ACTIVATION and (call is not draft or makes_layer):
                self.kinds.activations.add(name.template)
        elif draft.op == "product" and any(arg.op in ("over", "norm") or _is_number(arg) for arg in draft.args[1:]):
            self.numbers.add(self.open_key(draft.args[0]))

    def _start(self) -> None:
        """A name that its section has used as a matrix is one."""
        for symbol in self.symbols.of.values():
            mention = symbol.mention
            if mention.parts.is_plain and self._is_open(symbol) and symbol.key not in self.kinds.ranks:
                is_shown_here = mention.parts.stem in mention.survey.matrices | mention.survey.scalars
                use = self.symbols.knowledge.use(symbol.key)
                if not is_shown_here and use.is_matrix and not self._is_random:
                    if use.is_called_a_matrix or not self.reading.choose(choices.SCALARS):
                        self.kinds.set_rank(symbol.key, 2)

    @property
    def _is_random(self) -> bool:
        return choices.Trait.MOMENT in self.reading.traits

    def _is_open(self, symbol: Symbol) -> bool:
        is_given = symbol.has_a_shape or symbol.is_intercept or symbol.mean_of or self.kinds.owner(symbol)
        body = self.kinds.formula(symbol)
        is_free = not is_given and not (body and not body.defined.is_example)
        return is_free and symbol.key not in self.frozen and symbol.key not in self.kinds.fixed

    def open_key(self, draft: Draft) -> str:
        """That of a lone name whose shape is still a guess."""
        symbol = self.symbols.of[draft.data] if draft.op == "name" else None
        return symbol.key if symbol and self._is_open(symbol) else ""

    def demand(self, draft: Draft, rank: int = 0, spare: frozenset[str] = NOTHING) -> None:
        """It must be an array. Rank 0 leaves it to the case of each name to say of which rank."""
        for key in self._carriers(draft, spare):
            stem = stem_of(key)
            self.kinds.set_rank(key, 1 if stem in self.vectors else rank or 1 + is_capital(stem))
            self._changed = True

    def _carriers(self, draft: Draft, spare: frozenset[str]) -> list[str]:
        """The guessed names whose shape a scalar would take on."""
        if self.of(draft) is not SCALAR:
            return []
        op, args = draft.op, draft.args
        if op in ("name", "call"):
            return self._carriers_of_name(draft, spare)
        if op in ("product", "hadamard"):
            # Scalars are written on the left, and more often in Greek.
            own = [arg for place, arg in enumerate(args) if op == "hadamard" or draft.data[place] != "/"]
            found = [keys for arg in own if (keys := self._carriers(arg, spare | conventions.NUMBER))]
            if any(self.of(arg) is not SCALAR for arg in args):
                found = [keys for keys in found if not is_greek(stem_of(keys[0]))]
            latin = [keys for keys in found if not is_greek(stem_of(keys[0]))]
            ends_in_product = len(found) > 1 and is_capital(stem_of(found[-2][0]))
            return (found if ends_in_product or not latin else latin)[-1] if found else []
        if op == "add":
            return [key for arg in args for key in self._carriers(arg, spare | conventions.NUMBER)]
        if op == "derived" and draft.data.style == "prime" and self.open_key(args[0].args[-1]) == "t":
            return self._carriers(args[0], spare)  # the velocity of a path
        if op == "derived":
            return self._carriers(args[0].args[draft.data.places[0] or 0], spare)
        if op == "diff":
            return self._carriers(args[1], spare)
        is_entrywise = op == "function" and (draft.data.name not in OPERATORS or OPERATORS[draft.data.name].entrywise)
        is_mean = op == "moment" and draft.data.name == "mean"
        if (
            op in ("neg", "divide", "at", "average", "total", "differential")
            or is_mean
            or (op == "over" and draft.data.op == "sum")
        ):
            return self._carriers(
                args[0], spare | (conventions.NUMBER if op in ("neg", "divide") and args[0].op != "name" else NOTHING)
            )
        if op == "power" and args[1].op == "term" and args[1].data == TWO and args[0].op == "name":
            return self._carriers(args[0], spare) if letter(args[0].data.name.stem) in conventions.HIDDEN else []
        return self._carriers(args[0], spare) if is_entrywise and draft.data.name != "sqrt" else []

    def _carriers_of_name(self, draft: Draft, spare: frozenset[str]) -> list[str]:
        symbol = self.symbols.of[draft.data if draft.op == "name" else draft.data.mention]
        if symbol.mean_of:
            return self._carriers(Draft("name", (), symbol.mean_of), spare)
        body = self.kinds.formula(symbol)
        if body and body.draft and not body.defined.is_example and not self.kinds.owner(symbol):
            is_by_entry = (
                draft.op == "call"
                and len(draft.args) == len(body.parameters) == 1
                and self.kinds.of_parameter(body, 0) is SCALAR
            )
            return self._carriers(draft.args[0], spare) if is_by_entry else self._inside(body, spare)
        if draft.op == "call":
            is_activation = (
                self.kinds.acts_by_entry(draft) and letter(symbol.mention.name.stem) in conventions.ACTIVATION
            )
            if is_activation and (keys := self._carriers(draft.args[0], spare)):
                return keys
            return [] if symbol.declared or call_key(draft) in self.kinds.ranks else [call_key(draft)]
        return [symbol.key] if self._is_open(symbol) and letter(stem_of(symbol.key)) not in spare else []

    def _inside(self, body: Body, spare: frozenset[str]) -> list[str]:
        assert body.draft is not None
        with self.kinds.inside(body):
            return self._carriers(body.draft, spare)

    def conform(self, drafts: Sequence[Draft], spare: frozenset[str] | None = conventions.NUMBER) -> None:
        """What combines entry by entry has one shape. With no `spare`, they are the two sides of a relation."""
        arrays = [draft for draft in drafts if self.of(draft) is not SCALAR and _filler(draft) not in ("ones", "zeros")]
        if not arrays:
            return
        model = max(arrays, key=lambda draft: (_filler(draft) is None, self.of(draft).rank))
        if spare is not None and self._has_a_number_for_bias(model):
            spare |= {"b"}
        if spare is not None and self._is_random:  # each entry has noise of its own
            spare -= conventions.NOISE
        for draft in drafts:
            self.demand(draft, min(self.of(model).rank, 2), spare or NOTHING)

    def _has_a_number_for_bias(self, model: Draft) -> bool:
        """The bias beside `X w` is one number, and the one beside `W x` a vector."""
        symbols = [self.symbols.of[draft.data] for draft in _walk(model) if draft.op == "name"]
        is_guessed = all(self._is_open(symbol) for symbol in symbols if self.kinds.of_symbol(symbol) is not SCALAR)
        return not is_guessed and not any(letter(one.mention.name.stem) in conventions.LAYER_MATRIX for one in symbols)

    def _fit_definition(self, body: Body) -> None:
        """A recurrence has the shape of its members, and so has its start."""
        assert body.draft is not None
        name = body.defined.name
        if body.parameters or body.array:
            return
        if not name.indices:
            if self.kinds.of_body(body).rank < 2 and not body.defined.is_example and self._is_called_a_matrix(name):
                self._make_a_matrix(body.draft)
            return
        general = self.symbols.general_member(name.template)
        if body.is_recurrent:
            if (own := self.of(body.draft)) is not SCALAR and not self.kinds.rank(name.template):
                self.kinds.set_rank(name.template, own.rank)
                self._changed = True
            if rank := self.kinds.of_key(name.template).rank:
                self.demand(body.draft, rank)
        elif general and general.draft and general is not body and (rank := self.kinds.of_body(general).rank):
            self.demand(body.draft, rank)

    def _make_a_matrix(self, draft: Draft) -> None:
        if (
            draft.op == "run"
            and (draft.data.has_columns or draft.data.is_across)
            and not is_capital(stem_of(self.open_key(draft.args[0])))
        ):
            self.demand(draft.args[0], 1)
        elif draft.op == "moment" and draft.data.name != "mean":  # a covariance
            for arg in draft.args:
                self.demand(arg, 1)
        else:
            self.demand(draft, 2)

    def _is_called_a_matrix(self, name: Name) -> bool:
        knowledge = self.symbols.knowledge
        declared = knowledge.declaration(name)
        is_declared = declared is not None and len(declared.dimensions) == 2 and not knowledge.is_old(declared)
        return is_declared or knowledge.use(name.template).is_called_a_matrix

    def is_matrix_letter(self, draft: Draft) -> bool:
        """Any capital may be a matrix, unless it counts or divides. With an index, it is more often an entry."""
        key = self.open_key(draft)
        stem = stem_of(key)
        if not key or not is_capital(stem) or self._is_random or key in self.numbers:
            return False
        if draft.data.survey.scalars or self.symbols.knowledge.use(stem).is_scalar:
            return False
        is_a_layer = stem == "W" and [index.kind for index in draft.data.name.indices] == ["number"]
        return is_a_layer or stem in (r"\Sigma", r"\Lambda") or (key == stem and len(key) == 1 and key not in "KLNT")


def _walk(draft: Draft) -> Iterator[Draft]:
    yield draft
    for arg in draft.args:
        yield from _walk(arg)


def _is_number(draft: Draft) -> bool:
    is_trace = draft.op == "function" and draft.data.name == "trace"
    return is_trace or (draft.op == "power" and draft.args[0].op == "norm")


def _filler(draft: Draft) -> str | None:
    """`ones`, `zeros` or `identity`, if it is a multiple of one."""
    last = draft.args[-1] if draft.op in ("product", "neg") else draft
    is_alone = draft.op != "product" or all(arg.op in ("term", "name", "divide", "power") for arg in draft.args[:-1])
    return last.data if last.op == "filler" and is_alone else _filler(last) if draft.op == "neg" else None


def _name(solver: Solver, draft: Draft) -> None:
    if draft.data not in solver.symbols.of:  # an earlier premise brought its definition in, and then failed
        raise UnsupportedError(f"{draft.data.name} stands in a definition that could not be read")
    symbol = solver.symbols.of[draft.data]
    for owner in symbol.owners:
        if owner.is_shown and not solver.kinds.owner(symbol):
            solver.demand(Draft("name", (), owner.array), len(owner.indices), frozenset("nm"))


def _moved(draft: Draft) -> Draft:
    """The A of `dA`, whose shape it has."""
    return draft.args[0] if draft.op == "differential" and draft.args[0].op == "name" else draft


def _product(solver: Solver, draft: Draft) -> None:
    """Scalars are written on the left, so what follows a row or a matrix is an array. So is a capital before one."""
    factors = [_moved(arg) for arg, sign in zip(draft.args, draft.data, strict=True) if sign != "/"]
    is_open = is_row = False
    for place, factor in enumerate(factors):
        kind, later = solver.of(factor), [solver.of(other) for other in factors[place + 1 :]]
        key = solver.open_key(factor)
        if kind is SCALAR and is_open and ROW not in later:
            if is_capital(stem_of(key)) or all(other is SCALAR for other in later):
                solver.demand(factor, 0, NOTHING if is_row else conventions.NUMBER - {r"\alpha", "c"})
        elif kind is SCALAR and later and key and is_capital(stem_of(key)):
            following = factors[place + 1]
            is_before_array = later[0] in (COLUMN, MATRIX) and _filler(following) is None
            is_before_array &= letter(stem_of(key)) not in (*"KLNT", r"\Delta") and key not in solver.numbers
            is_before_array &= stem_of(key) not in factor.data.survey.scalars
            is_before_array &= not solver.symbols.knowledge.use(stem_of(key)).is_scalar
            is_pair = (
                solver.is_matrix_letter(factor)
                and solver.is_matrix_letter(following)
                and factor.data.name != following.data.name
            )
            if (is_before_array or is_pair) and not solver.reading.choose(choices.SCALARS):
                solver.demand(factor, 2)
        if (kind := solver.of(factor)) is not SCALAR:
            is_open = kind.value[1]
            is_row = (is_row or kind is ROW) and is_open


def _hadamard(solver: Solver, draft: Draft) -> None:
    if draft.data in (r"\odot", r"\oslash") and solver.of(draft) is SCALAR:
        solver.demand(draft.args[-1])
    solver.conform(draft.args, NOTHING)


def _power(solver: Solver, draft: Draft) -> None:
    base, exponent = draft.args
    names = [part for part in _walk(base) if part.op == "name"]
    if exponent.op == "term" and exponent.data == MINUS_ONE and solver.of(base) is SCALAR:
        if names and all(map(solver.is_matrix_letter, names)) and not solver.reading.choose(choices.SCALARS):
            solver.demand(base, 2)


def _function(solver: Solver, draft: Draft) -> None:
    name = draft.data.name
    if len(draft.args) > 1:
        solver.conform(draft.args if name in ("max", "min") else (), frozenset("abcmnt"))
    elif name in vocabulary.OF_SQUARE_MATRICES:
        solver.demand(draft.args[0], 2)
    elif name in ("max", "min"):
        solver.demand(draft.args[0], 1)
    elif name in ("sum", "mean") or (name in OPERATORS and not OPERATORS[name].entrywise):
        solver.demand(draft.args[0], 2 if name == "rank" else 0)


def _bars(solver: Solver, draft: Draft) -> None:
    matrices = [part for part in _walk(draft.args[0]) if solver.is_matrix_letter(part)]
    if matrices and solver.of(draft.args[0]) is SCALAR and solver.reading.choose(choices.DETERMINANT):
        solver.demand(matrices[0], 2)


def _norm(solver: Solver, draft: Draft) -> None:
    kind = draft.data.kind
    solver.demand(draft.args[0], 0 if kind in ("", "weighted", "nuclear") else 2)
    if kind == "weighted":
        solver.demand(draft.args[1], 2)
    if (gap := draft.args[0]).op == "add" and len(gap.args) == 2 and gap.args[1].op == "neg":
        if gap.args[0].op == gap.args[1].args[0].op == "name":  # a distance is between two of a kind
            solver.conform((gap.args[0], gap.args[1].args[0]), conventions.NUMBER - {"c", "m", r"\alpha"})


def _operands(solver: Solver, draft: Draft) -> None:
    for arg in draft.args:
        solver.demand(arg)
    solver.conform(draft.args if draft.op == "inner" else ())


def _matrix(solver: Solver, draft: Draft) -> None:
    if widest([solver.of(arg) for arg in draft.args]) is MATRIX and len(draft.args) > draft.data > 1:
        for arg in draft.args:
            if is_capital(stem_of(solver.open_key(arg))):
                solver.demand(arg)


def _diff(solver: Solver, draft: Draft) -> None:
    body, variable = draft.args
    bars = (part.args[0] for part in _walk(body) if part.op == "bars")
    if draft.data.style == "gradient" and (key := solver.open_key(variable)) and key in map(solver.open_key, bars):
        solver.demand(variable)


def _derived(solver: Solver, draft: Draft) -> None:
    """A Hessian is a matrix, which commutes with nothing."""
    places, arguments = draft.data.places, draft.args[0].args
    is_a_hessian = draft.data.style == "gradient" and len(places) == 2 and len(arguments) == 1
    if is_a_hessian and solver.open_key(arguments[0]) and solver.of(draft) is SCALAR:
        if not solver.reading.choose(choices.SCALARS):
            solver.demand(arguments[0], 1)


def _call(solver: Solver, draft: Draft) -> None:
    symbol = solver.symbols.of[draft.data.mention]
    body = solver.kinds.formula(symbol)
    is_a_path = [solver.open_key(arg) for arg in draft.args] == ["t"] and not (body or symbol.declared)
    if is_a_path and solver.symbols.knowledge.use(symbol.key).is_matrix:
        solver.demand(draft, 2)
    if body and len(body.parameters) == len(draft.args):
        for place, argument in enumerate(draft.args):
            if (rank := solver.kinds.of_parameter(body, place).rank) and not is_zero(argument):
                if solver.kinds.of_body(body) is SCALAR:
                    solver.demand(argument, rank)
    elif symbol.declared and symbol.declared.domain and len(symbol.declared.domain) < 3 and len(draft.args) == 1:
        solver.demand(draft.args[0], len(symbol.declared.domain))
    elif len(draft.args) == 1 and (name := symbol.mention.name.template) in solver.kinds.potentials:
        solver.domains[name] = rank = max(solver.domains.get(name, 0), solver.of(draft.args[0]).rank)
        if rank:
            solver.demand(draft.args[0], rank)


def _law(solver: Solver, draft: Draft) -> None:
    """A Gaussian has a vector for its mean if, and only if, it has a matrix for its variance."""
    value, law = (draft.args[0], draft.args[1]) if draft.op == "pdf" else (draft.args[1], draft.args[2])
    if law.op == "law" and law.data == "normal":
        mean, variance = law.args
        if any(solver.of(part) is not SCALAR for part in (value, mean, variance)):
            solver.demand(value, 1)
            solver.demand(mean, 1)
            solver.demand(variance, 2, frozenset({r"\sigma"}))


RULES: dict[str, Callable[[Solver, Draft], None]] = {
    "name": _name,
    "add": lambda solver, draft: solver.conform(draft.args),
    "cases": lambda solver, draft: solver.conform(draft.args[::2]),
    "rel": lambda solver, draft: solver.conform(draft.args if draft.data == "=" else ()),
    "at": lambda solver, draft: solver.conform(draft.args[1:], NOTHING),
    "transpose": lambda solver, draft: None if draft.data else solver.demand(draft.args[0]),
    "pick": lambda solver, draft: solver.demand(draft.args[0], min(len(draft.args) - 1, 2)),
    "mode": lambda solver, draft: solver.demand(draft.args[1], 2),
    "product": _product,
    "hadamard": _hadamard,
    "power": _power,
    "function": _function,
    "bars": _bars,
    "norm": _norm,
    "inner": _operands,
    "kron": _operands,
    "matrix": _matrix,
    "diff": _diff,
    "derived": _derived,
    "call": _call,
    "pdf": _law,
    "average": _law,
}
