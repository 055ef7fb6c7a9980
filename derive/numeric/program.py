"""Terms compiled to closures, which run on either back end."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property

from derive.core.context import Context, Definition, names_in
from derive.core.term import SCALAR, Term
from derive.errors import LimitError, UnsupportedError
from derive.numeric.backend import FLOATS, UndefinedError, Value, whole
from derive.numeric.frames import Code, Frame, Size
from derive.numeric.names import Rule, RuleTable
from derive.numeric.rules import RULES

MAX_ENTRIES = 4_000_000
# Worth a look-up in a memo even when they stand only once, since a loop around them may not change them.
COSTLY = frozenset({"sum", "prod", "diff", "integral", "inverse", "det", "expect", "norm"})


def name_of(term: Term) -> str | None:
    if term.op == "entrywise":
        return str(term.data[0])
    return str(term.data) if term.op in ("sym", "call") else None


class Program:
    """`nodes` holds every subterm and dimension of the terms, and of the `definitions` that they reach."""

    def __init__(self, context: Context, terms: Sequence[Term]) -> None:
        self.context = context
        self.terms = terms
        self.definitions: list[Definition] = []
        self.nodes: Counter[Term] = Counter()
        self._rules: dict[str, list[Rule]] = {}
        self._tables: dict[tuple[str, int], RuleTable] = {}
        self._codes: dict[Term, Code] = {}
        self._above: dict[tuple[str, ...], frozenset[str]] = {}
        pending = list(terms)
        while pending:
            node = pending.pop()
            self.nodes[node] += 1
            if self.nodes[node] > 1:
                continue
            pending.extend(node.args if node.shape is SCALAR else node.args + node.shape)
            if (name := name_of(node)) and name not in self._rules:
                for rule in self.rules(name):
                    self.definitions.append(rule.definition)
                    pending.extend((rule.definition.body, *rule.definition.indices))
        self.ops = {node.op for node in self.nodes}
        self.has_arrays = any(not node.is_scalar for node in self.nodes)

    def rules(self, name: str) -> list[Rule]:
        if name not in self._rules:
            self._rules[name] = [Rule(self, definition) for definition in self.context.definitions.get(name, ())]
        return self._rules[name]

    def table(self, name: str, arity: int) -> RuleTable:
        if (name, arity) not in self._tables:
            self._tables[name, arity] = RuleTable(self.rules(name), arity)
        return self._tables[name, arity]

    @cached_property
    def order(self) -> int:
        """How deep derivatives are nested, at most."""

        def depth(node: Term) -> int:
            own = node.data[1] if node.op == "entrywise" else int(node.op == "diff")
            return own and own + max(map(depth, list(node.walk())[1:]))

        return max(map(depth, self.nodes), default=0)

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        users = defaultdict(list)
        for name in {definition.name for definition in self.definitions}:
            for used in self.context.uses(name):
                users[used].append(name)
        return users

    def above(self, *names: str) -> frozenset[str]:
        """Those names, and all that are defined from them."""
        if names not in self._above:
            found, pending = set(names), list(names)
            while pending:
                new = set(self._users.get(pending.pop(), ())) - found
                found |= new
                pending.extend(new)
            self._above[names] = frozenset(found)
        return self._above[names]

    def follows(self, term: Term, name: str) -> bool:
        """Whether a term depends on a name through a definition."""
        return not (self.above(name) - {name}).isdisjoint(names_in(term))

    def outcomes(self, frame: Frame) -> list[tuple[Value, Frame]]:
        return frame.outcomes(self.context.random, self.above(*self.context.random))

    def code(self, term: Term) -> Code:
        code = self._codes.get(term)
        if code is None:
            if term.op not in RULES:
                raise UnsupportedError(f"{term.op} cannot be worked out from samples")
            code = RULES[term.op](self, term)
            if term.op in COSTLY or (self.nodes[term] > 1 and term.args and term.op != "sym"):
                code = _memoised(code, term)
            self._codes[term] = code
        return code

    @staticmethod
    def weight(term: Term) -> int:
        """The steps that one evaluation is charged, apart from its loops and definitions."""
        return sum(1 if node.is_scalar else 3 for node in term.walk()) + 3

    def hoisted(self, term: Term) -> Code:
        """Code that is worked out once for all the turns of a loop that do not change it."""
        return self.code(term) if term.op == "sym" else _memoised(self.code(term), term)

    def size(self, term: Term) -> Callable[[Frame], Size]:
        if term.is_scalar:
            return lambda frame: None
        rows, cols = map(self.code, term.shape)

        def size(frame: Frame) -> Size:
            shape = whole(rows(frame), term.rows), whole(cols(frame), term.cols)
            if min(shape) < 1:
                raise UndefinedError("a dimension is not positive", hint="size")
            if shape[0] * shape[1] > MAX_ENTRIES:
                raise LimitError(f"a matrix of {shape[0]} × {shape[1]} is too large to work out; name its dimensions")
            frame.run.spend(shape[0] * shape[1] // 16)
            return shape

        return size

    @contextmanager
    def running(self) -> Iterator[None]:
        """Makes every fault of arithmetic an exception of ours, or an OverflowError."""
        try:
            with FLOATS.np.errstate(all="raise", under="ignore") if self.has_arrays else nullcontext():
                yield
        except FloatingPointError as error:
            raise OverflowError from error
        except (ValueError, ZeroDivisionError) as error:
            raise UndefinedError("sizes do not fit, or a number is not finite", hint="size") from error
        except RecursionError as error:
            raise LimitError("functions are nested too deeply to work out") from error


def _memoised(code: Code, term: Term) -> Code:
    mentioned: set[str] = set()  # found on first use, since most terms are in no loop

    def evaluate(frame: Frame) -> Value:
        if frame.outer is not None and not mentioned:
            mentioned.update(name.data for node in term.walk() for part in (node, *node.shape) for name in part.free)
            mentioned.add("")
        while frame.outer is not None and frame.index not in mentioned:
            frame = frame.outer
        value = frame.memo.get(code)
        if value is None:
            value = frame.memo[code] = code(frame)
        return value

    return evaluate
