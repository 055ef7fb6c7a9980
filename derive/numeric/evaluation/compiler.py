"""The terms of a claim with all that they rest on, and their compiled code."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from math import prod
from typing import Any, ClassVar, TypeVar

from derive.core.build import spell
from derive.core.context import Context, Definition, names_in
from derive.core.operators import OPERATORS
from derive.core.term import IMAGINARY, INFINITY, ONE, SCALAR, Term
from derive.errors import LimitError, UnsupportedError
from derive.numeric.arithmetic.values import UndefinedError, Value, is_array, strict, to_floats, whole
from derive.numeric.evaluation.definitions import Rule, RuleTable
from derive.numeric.evaluation.frames import Code, Frame, Function, Key, Size

# Worth a look-up in a memo even when they stand only once, since a loop around them may not change them.
COSTLY = frozenset(
    {"sum", "prod", "diff", "integral", "inverse", "det", "expect", "norm", "total", "average", "argmin", "argmax"}
)
HIDDEN = "raw "  # starts the names that sampling brings in, which no user sees
ROUNDING = frozenset({"floor", "ceil"})

Part = TypeVar("Part")


def name_of(term: Term) -> str | None:
    return term.name if term.op in ("sym", "call", "entrywise") else None


def is_branching(term: Term) -> bool:
    """Whether it takes one of several branches, by the sign of some number."""
    if term.op == "rel":
        return term.data in ("<", r"\le")
    return term.op in OPERATORS and (bool(OPERATORS[term.op].kink) or term.op in ROUNDING)


def is_endless(term: Term) -> bool:
    """Whether it is a sum or a product over infinitely many indices."""
    return term.op in ("sum", "prod") and any(INFINITY in end.walk() for end in term.args[2:] if end.op != "num")


class Compiler:
    """`nodes` holds every subterm and dimension of the terms, and of the `definitions` that they reach.

    The definition of a `constructed` name only makes a fact true: the name does not follow a variable that is moved.
    """

    RULES: ClassVar[Mapping[str, Callable[[Compiler, Term], Code]]] = {}

    def __init__(self, context: Context, terms: Sequence[Term], constructed: frozenset[str] = frozenset()) -> None:
        self.context = context
        self.terms = terms
        self.constructed = constructed
        self.definitions: list[Definition] = []
        self._rules: dict[str, list[Rule]] = {}
        self._tables: dict[tuple[str, int], RuleTable] = {}
        self._codes: dict[Term, Code] = {}
        self._weights: dict[Term, int] = {}
        self._above: dict[tuple[str, ...], frozenset[str]] = {}
        self._parts: dict[Callable[..., Any], Any] = {}
        counts: dict[Term, int] = {}
        pending = list(terms)
        while pending:
            node = pending.pop()
            counts[node] = count = counts.get(node, 0) + 1
            if count > 1:
                continue
            pending.extend(node.args if node.shape is SCALAR else node.args + node.shape)
            if (name := name_of(node)) and name not in self._rules:
                for rule in self.rules(name):
                    self.definitions.append(rule.definition)
                    pending.extend((rule.definition.body, *rule.definition.indices))
        self.nodes = Counter(counts)
        self.ops = {node.op for node in counts}
        self.has_arrays = not all(node.is_scalar for node in counts)

    def close(self) -> None:
        """Drop its code, which refers back to it. Left to the collector, that costs a tenth of a document's time."""
        for made in (self._codes, self._rules, self._tables, self._parts):
            made.clear()

    def rules(self, name: str) -> list[Rule]:
        if name not in self._rules:
            definitions = self.context.definitions.get(name, ())
            self._rules[name] = [Rule(definition, self.context, self.code) for definition in definitions]
        return self._rules[name]

    def table(self, name: str, arity: int) -> RuleTable:
        if (name, arity) not in self._tables:
            self._tables[name, arity] = RuleTable(self.rules(name), arity)
        return self._tables[name, arity]

    def part(self, analysis: Callable[[Compiler], Part]) -> Part:
        """An analysis of the whole, made once."""
        if analysis not in self._parts:
            self._parts[analysis] = analysis(self)
        part: Part = self._parts[analysis]
        return part

    def below(self, *terms: Term) -> Counter[Term]:
        """The nodes of some of the terms, and of the definitions that they reach."""
        with closing(Compiler(self.context, terms)) as own:
            return own.nodes

    @cached_property
    def order(self) -> int:
        """How deep derivatives are nested, at most."""
        return max(map(_depth, self.nodes)) if "diff" in self.ops or "entrywise" in self.ops else 0

    @cached_property
    def is_complex(self) -> bool:
        return IMAGINARY in self.nodes

    @cached_property
    def _of_two_ranks(self) -> set[str]:
        """The names that are scalars in one place and arrays in another, as a bound name may well be."""
        uses = (
            {(node.name, node.is_scalar) for node in self.nodes if node.op in ("sym", "call")}
            if self.has_arrays
            else set()
        )
        uses.update((own.name, own.body.is_scalar) for own in self.definitions)
        return {name for name, is_scalar in uses if (name, not is_scalar) in uses}

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        users = defaultdict(list)
        for name in {definition.name for definition in self.definitions}:
            for used in self.context.uses(name):
                users[used].append(name)
        for name, fact in self.context.laws.items():
            for used in names_in(fact.args[1]):
                users[used].append(name)
        return users

    def above(self, *names: str) -> frozenset[str]:
        """Those names, and all that are defined from them or have a law that depends on them."""
        if names not in self._above:
            found, pending = set(names), list(names)
            while pending:
                new = set(self._users.get(pending.pop(), ())) - found
                found |= new
                pending.extend(new)
            self._above[names] = frozenset(found)
        return self._above[names]

    def code(self, term: Term) -> Code:
        code = self._codes.get(term)
        if code is None:
            if term.op not in self.RULES:
                raise UnsupportedError(f"{term.op} has no value that samples could give")
            code = self.RULES[term.op](self, term)
            if term.op in COSTLY or (term.args and term.op != "sym" and self.nodes.get(term, 0) > 1):
                code = memoised(code, term)
            if term.op in ("sym", "call") and term.name in self._of_two_ranks:
                code = _rank_checked(code, term)
            self._codes[term] = code
        return code

    def weight(self, term: Term) -> int:
        """The steps that one evaluation is charged, apart from its loops and definitions."""
        if term not in self._weights:
            self._weights[term] = sum([1 if node.is_scalar else 3 for node in term.walk()]) + 3
        return self._weights[term]

    def hoisted(self, term: Term) -> Code:
        """Code that is worked out once for all the turns of a loop that do not change it."""
        return self.code(term) if term.op == "sym" else memoised(self.code(term), term)

    def key(self, term: Term) -> Callable[[Frame], Key]:
        """Which member a `sym`, a `call` or an `entrywise` names."""
        name, indices = term.name, [(self.code(index), index) for index in term.indices]
        if not indices:
            key = (name, ())
            return lambda frame: key
        if len(indices) == 1:
            ((only, term),) = indices
            return lambda frame: (name, (at if type(at := only(frame)) is int else whole(at, term),))
        return lambda frame: (name, tuple([whole(code(frame), index) for code, index in indices]))

    def function(self, body: Term, name: Term) -> Function:
        """A term as a function of a name that is bound in it. Each call is charged."""
        code, weight, affected = self.code(body), self.weight(body), self.above(name.data)
        is_followed = len(affected) > 1 and not (affected - {name.data}).isdisjoint(names_in(body))
        key = self.key(name) if name.args or is_followed else None

        def function(frame: Frame, value: Value) -> Value:
            frame.spend(weight)
            return code(frame.move({key(frame): value}, affected) if key else frame.bind(name.data, value))

        return function

    def axes(self, term: Term) -> Callable[[Frame], list[int]]:
        codes: list[Code] = []  # made on first use, since the size of most terms is never asked for

        def axes(frame: Frame) -> list[int]:
            if not codes:
                codes.extend([self.code(size) for size in term.shape])
            counts = []
            for code, size in zip(codes, term.shape, strict=True):
                count = 1 if size is ONE else code(frame)
                counts.append(count if type(count) is int else whole(count, size))
            if min(counts) < 1:
                raise UndefinedError("a dimension is not positive", hint="size")
            return counts

        return axes

    def size(self, term: Term) -> Callable[[Frame], Size]:
        """Of an array that is about to be made."""
        if term.is_scalar:
            return _no_size
        axes = self.axes(term)

        def size(frame: Frame) -> Size:
            rows, *rest = axes(frame)
            cols = prod(rest)
            frame.run.make_room(rows * cols)
            frame.run.spend_on(rows * cols)
            return rows, cols

        return size

    def unpacked(self, term: Term, value: Value, frame: Frame) -> Value:
        """As callers see it: in floats, and with all its axes."""
        value = to_floats(value)
        return value.reshape(self.axes(term)(frame)) if term.is_tensor else value

    @contextmanager
    def running(self) -> Iterator[None]:
        """Makes every fault of arithmetic an exception of ours, or an OverflowError."""
        try:
            with strict():
                yield
        except FloatingPointError as error:
            raise OverflowError from error
        except (ValueError, ZeroDivisionError) as error:
            raise UndefinedError("sizes do not fit, or a number is not finite", hint="size") from error
        except RecursionError as error:
            raise LimitError("functions are nested too deeply to work out") from error


def mentioned_in(term: Term) -> set[str]:
    """The names whose binding may change the value of a term."""
    return {name.data for node in term.walk() for part in (node, *node.shape) for name in part.free}


def _depth(node: Term) -> int:
    own: int = node.data[1] if node.op == "entrywise" else int(node.op == "diff")
    return own and own + max(map(_depth, list(node.walk())[1:]))


def _no_size(frame: Frame) -> Size:
    return None


def _rank_checked(code: Code, term: Term) -> Code:
    def evaluate(frame: Frame) -> Value:
        value = code(frame)
        if (is_array(value) and value.shape[-2:] != (1, 1)) if term.is_scalar else not is_array(value):
            raise UnsupportedError(f"{spell(term)} is a scalar in one place and an array in another; declare it")
        return value

    return evaluate


def memoised(code: Code, term: Term) -> Code:
    mentioned: set[str] = set()  # found on first use, since most terms are in no loop

    def evaluate(frame: Frame) -> Value:
        if frame.outer is not None and not mentioned:
            mentioned.update(mentioned_in(term), ("",))
        while frame.outer is not None and frame.index not in mentioned:
            frame = frame.outer
        value = frame.memo.get(code)
        if value is None:
            value = frame.memo[code] = code(frame)
        return value

    return evaluate
