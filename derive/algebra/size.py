"""How long a term is in print, near enough to choose between two ways of writing it."""

from derive.core.entries import tabulated
from derive.core.term import BINDERS, HALF, MINUS_ONE, ONE, Term

# The marks that an operator adds to its arguments, where that is not a word and two brackets.
MARKS = {"transpose": 1, "inverse": 2, "matpow": 1, "abs": 2, "entry": 0, "row": 2, "column": 2, "rel": 1, "norm": 2}
LOOSE = frozenset({"add", "mul", "matmul"})


def size(term: Term) -> int:
    if term.printed_size is None:
        term.printed_size = _measure(term)
    return term.printed_size


def _is_unit(term: Term) -> bool:
    if term.op == "mul" and len(term.args) == 2 and term.args[0] == MINUS_ONE:
        term = term.args[1]
    return term.op == "ones" or (term.op == "num" and term in (ONE, MINUS_ONE))


def _measure(term: Term) -> int:
    args = term.args
    match term.op:
        case "num":
            return 1 if term.value.denominator == 1 else 2 if abs(term.value.numerator) == 1 else 3
        case "sym":
            return 1 + len(args)
        case "add":
            # A lone one is all but free, so that `x (1 - h)` is no longer than `x - x h`.
            return sum([size(arg) for arg in args if not _is_unit(arg)]) + len(args) - 1
        case "mul":
            arrays = [arg for arg in args if not arg.is_scalar]
            brackets = sum([arg.op == "add" or (arg.op == "matmul" and len(arrays) > 1) for arg in args])
            written = [size(arg) for arg in args if arg.op != "num" or arg != MINUS_ONE]
            return sum(written) + brackets + max(len(arrays) - 1, 0)
        case "matmul":
            repeated = term.is_matrix and "ones" in (args[0].op, args[-1].op)  # a row or column, and hard to read
            return sum([size(arg) + (arg.op in LOOSE) for arg in args]) + 2 * repeated
        case "stack":
            body, axes = tabulated(term)
            return 4 + size(body) + sum(1 + size(count) for _, count in axes)
        case "pow":
            order = 1 if args[1] in (MINUS_ONE, HALF) else 1 + size(args[1])
            return size(args[0]) + (args[0].op in LOOSE) + order
        case "transpose" | "inverse" | "entry" | "row" | "column" if args[0].op in LOOSE:
            return MARKS[term.op] + 1 + sum(map(size, args))
    if not args:
        return 1
    return (4 if term.op in BINDERS else MARKS.get(term.op, 2)) + sum(map(size, args))
