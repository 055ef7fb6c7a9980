"""What the printer asks of a term, to decide where it goes and what it must show."""

from derive.core import build
from derive.core.term import BINDERS, ONE, Term

CONSTANT_ARRAYS = frozenset({"ones", "zeros", "identity"})
# A scalar with one of these inside stands after a fraction of plain names, not on top of it.
BULKY = BINDERS | {"diff", "norm", "spectral", "matmul", "trace", "det", "expect", "indicator", "cases", "sign"}
BULKY |= {"nuclear", "divergence"}


def floats(term: Term) -> bool:
    """Whether nothing in the term but a size written out would tell its shape."""
    if term.is_scalar or not term.args:
        return term.op in CONSTANT_ARRAYS
    if term.op == "column":
        return is_class_vector(term)
    if term.op == "matmul":
        first, last = term.args[0], term.args[-1]
        return (term.rows != ONE and floats(first)) or (term.cols != ONE and floats(last))
    return term.op in ("add", "mul", "transpose") and all(floats(arg) for arg in term.args if not arg.is_scalar)


def is_class_vector(term: Term) -> bool:
    """`e_y` is the basis vector of a class or an action. With another index, an e is as often an error."""
    index = term.args[1].args[0] if term.args[1].op == "entry" else term.args[1]
    return term.args[0].op == "identity" and index.op == "sym" and index.name.partition("_")[0] in ("y", "a")


def whole_axes(term: Term) -> list[Term]:
    """The indices of nested sums whose limits go without saying: each runs along an axis of a many-axis array."""
    axes = []
    while term.op == "sum" and term.args[2] == ONE:
        axes.append((term.args[1], term.args[3]))
        term = term.args[0]
    cells = [node for node in term.walk() if node.op == "entry" and node.args[0].op == "sym"] if axes[1:] else []
    along = {pair for cell in cells for pair in zip(cell.args[1:], cell.args[0].shape, strict=True)}
    is_plain = all({size for own, size in along if own == index} == {count} for index, count in axes)
    return [index for index, _ in axes] if is_plain and any(cell.args[0].is_tensor for cell in cells) else []


def divisor_of(factor: Term) -> Term | None:
    if factor.op == "pow" and factor.args[1].op == "num" and factor.args[1].value < 0:
        return build.power(factor.args[0], build.num(-factor.args[1].value))
    return None


def is_plain(term: Term) -> bool:
    return term.op in ("num", "const", "sym", "entry") or (term.op == "pow" and all(map(is_plain, term.args)))


def stands_after(factor: Term, plain_divisor: bool, named_divisor: bool) -> bool:
    if not plain_divisor:
        return factor.op in ("diff", "cases")
    if not named_divisor and factor.op != "add" and not is_plain(factor):
        return True
    return any(node.op in BULKY or divisor_of(node) is not None for node in factor.walk())


def weight(term: Term) -> int:
    return 0 if not term.free else 1 if term.op == "sym" and term.is_scalar else 2
