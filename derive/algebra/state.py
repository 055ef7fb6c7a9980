"""The engine that applies normalising rules bottom up, and what it remembers while it does.

Nothing is sorted into an alphabetical order. Of the ways to write one sum or product, the first that is met stands for
all of them, so equal terms compare equal and the author's own order survives.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from functools import cached_property

from derive.algebra.properties import Properties
from derive.core import build
from derive.core.context import Context
from derive.core.operators import OPERATORS
from derive.core.term import BINDERS, IMAGINARY, ONE, PI, SCALAR, ZERO, E, Term

# Takes a node whose arguments are in normal form, and gives its own normal form.
Rule = Callable[["Normaliser", Term], Term]

UNIT = Fraction(1)
LINEAR = frozenset({"add", "mul", "matmul", "transpose", "diag", "sum"})
POSITIVE = frozenset({"pdf", "density", *(name for name, own in OPERATORS.items() if own.sign == "positive")})
NEVER_NEGATIVE = POSITIVE | {"indicator", *(name for name, own in OPERATORS.items() if own.sign)}


class Normaliser:
    """Call it on a term to get the normal form: like terms collected, scalars in front, nothing multiplied out."""

    def __init__(self, context: Context, rules: Mapping[str, Rule], lifts: bool = True) -> None:
        self.context = context
        self.rules = rules
        self.lifts = lifts  # whether sums over entries become matrix notation
        self.indices: dict[Term, set[Term]] = {}  # the names that were seen bound, and up to what
        self.done: dict[Term, Term] = {}
        self.first: dict[Hashable, Term] = {}
        self.primitives: dict[Term, tuple[Fraction, Term]] = {}
        self.values: dict[Term, Term] = {}  # what the facts say that a compound term equals
        self.properties = Properties(context.facts, context)

    def __call__(self, term: Term) -> Term:
        if not term.args or term.op == "sym":
            return term
        result = self.done.get(term)
        if result is None:
            if term.op in BINDERS:
                self.indices.setdefault(term.args[1], set()).add(term.args[-1])
            node = term
            if term.op not in ("diff", "stack"):
                node = term.with_args(tuple([self(arg) if arg.args else arg for arg in term.args]))
            rule = self.rules.get(term.op)
            self.done[term] = node  # so that rules that lead back here stop
            result = rule(self, node) if rule else node
            if self.values:
                result = self.value(result)
            self.done[term] = result
            if result is not term:
                self.done.setdefault(result, result)
        return result

    def value(self, term: Term) -> Term:
        """What the facts make of a term. One about a member of a family holds whatever the index is called."""
        if term.op in ("matmul", "sum", "norm"):
            return self.values.get(anonymous(term), term)
        return self.values.get(term, term)

    def has(self, term: Term, *properties: str) -> bool:
        """What holds of every entry of an array holds of a part of it."""
        if not self.properties.known:
            return False
        while term.op in ("entry", "row", "column") and not any(self.properties.has(term, own) for own in properties):
            term = term.args[0]
        return any(self.properties.has(term, own) for own in properties)

    def meaning(self, term: Term) -> Term:
        """The body of a defined name or call, and any other term as it is."""
        found = self.context.lookup(term) if term.op in ("sym", "call") else None
        return term if found is None or found[0].opaque else self.context.unfold(term) or term

    def is_positive(self, term: Term) -> bool:
        """A density counts, since it is positive wherever it may be divided by."""
        if term.op in ("mul", "entry", "sum"):
            return all(map(self.is_positive, term.args if term.op == "mul" else term.args[:1]))
        if term.op in ("num", "pow", "call"):
            inner = term.args[0] if term.op == "pow" else self.meaning(term)
            return term.value > 0 if term.op == "num" else inner is not term and self.is_positive(inner)
        return term.op in POSITIVE or term in (PI, E) or self.has(term, "positive")

    def never_negative(self, term: Term) -> bool:
        match term.op:
            case "num":
                return bool(term.value >= 0)
            case "const" | "ones":
                return term != IMAGINARY
            case "add" | "mul" | "matmul":
                return all(map(self.never_negative, term.args))
            case "entry" | "transpose" | "sum" if self.never_negative(term.args[0]):
                return True
            case "pow":
                base, exponent = term.args
                even = exponent.op == "num" and (exponent.value.numerator % 2 == 0 or exponent.value.denominator == 2)
                return even or self.never_negative(base)
        return term.op in NEVER_NEGATIVE or self.has(term, "positive", "never negative", "binary")

    @cached_property
    def may_write_sigmoid(self) -> bool:
        r"""Not where `\sigma` is the author's name for something else."""
        if r"\sigma" not in self.context.taken:
            return True
        for definition in self.context.definitions.get(r"\sigma", ())[:1]:
            if len(definition.parameters) == 1:
                body = Normaliser(Context(), self.rules)(definition.body)
                return body.op == "sigmoid" and body.args == definition.parameters
        return False


def anonymous(term: Term) -> Term:
    """The term with the indices of its families renamed in order of appearance."""
    members = (node for node in term.walk() if node.op == "sym" and node.args and node in term.free)
    indices = dict.fromkeys(index for member in members for index in member.args if index.op == "sym")
    return build.substitute(term, {index: build.sym(f"index {place}") for place, index in enumerate(indices)})


def factors(term: Term) -> tuple[Term, ...]:
    return term.args if term.op == "mul" else (term,)


def summands(term: Term) -> tuple[Term, ...]:
    return term.args if term.op == "add" else (term,)


def links(term: Term) -> tuple[Term, ...]:
    """The factors of a matrix product."""
    return term.args if term.op == "matmul" else (term,)


def as_power(term: Term) -> tuple[Term, Term]:
    if term.op == "transpose" and term.args[0].op == "pow":
        base, exponent = as_power(term.args[0])
        return base.args[0] if base.op == "transpose" else build.transpose(base), exponent
    return (term.args[0], term.args[1]) if term.op == "pow" and term.args[1].is_scalar else (term, ONE)


def coefficient_of(term: Term) -> tuple[Fraction, Term]:
    """The numeral in front of a normal term, and the rest."""
    if term.op == "num":
        return term.data, ONE
    if term.op == "mul" and term.args[0].op == "num":
        rest = term.args[1:]
        return term.args[0].data, rest[0] if len(rest) == 1 else Term("mul", rest, None, term.shape)
    return UNIT, term


def scaled(coefficient: Fraction, term: Term) -> Term:
    """The opposite of `coefficient_of`."""
    if coefficient is UNIT or coefficient == 1:
        return term
    if term is ONE:
        return build.num(coefficient)
    return Term("mul", (build.num(coefficient), *factors(term)), None, term.shape)


def peel(term: Term) -> tuple[list[Term], Term]:
    """The scalar factors of an array, and the array without them."""
    if term.op != "mul" or not term.args[0].is_scalar:
        return [], term
    scalars = [factor for factor in term.args if factor.is_scalar]
    arrays = term.args[len(scalars) :]
    return scalars, arrays[0] if len(arrays) == 1 else Term("mul", arrays, None, term.shape) if arrays else ONE


def constant_entry(term: Term) -> Term | None:
    """The scalar that a normal term is, or that it has in every entry."""
    if term.is_scalar:
        return term
    if term.op == "zeros":
        return ZERO
    scalars, array = peel(term)
    return build.mul(*scalars) if array.op == "ones" else None


def chain(parts: Iterable[Term]) -> Term:
    """A matrix product of factors that are known to fit."""
    parts = tuple(parts)
    if len(parts) == 1:
        return parts[0]
    rows, cols = parts[0].shape[0], parts[-1].shape[1]
    return Term("matmul", parts, None, SCALAR if rows is ONE is cols else (rows, cols))


def basis(size: Term, index: Term) -> Term:
    """The vector with a one at that index, and zeros elsewhere."""
    return build.column(build.identity(size), index)


def is_basis(term: Term) -> bool:
    return term.op == "column" and term.args[0].op == "identity"


def is_listed(term: Term) -> bool:
    """Whether an array is made, by sums and products, of one that is given entry by entry."""
    if term.is_scalar or term.op == "sym":
        return False
    return term.op == "stack" or (term.op in LINEAR and any(map(is_listed, term.args)))


def is_integer(term: Term) -> bool:
    return term.op == "num" and term.data.denominator == 1
