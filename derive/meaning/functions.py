r"""Functions that have a word for a name: `\log`, `\operatorname{tr}`, `\max`."""

from collections.abc import Callable, Sequence
from functools import reduce

from derive.core import build
from derive.core.operators import OPERATORS, SPELLINGS, apply, total
from derive.core.term import HALF, MINUS_ONE, ONE, PI, TWO, Term
from derive.errors import UnsupportedError
from derive.meaning import arithmetic, choices, derivatives, forms, probability, products
from derive.meaning.names import core, items, joined, unscripted
from derive.meaning.reader import Reader
from derive.syntax.tree import EMPTY, Node


def _log(x: Term) -> Term:
    return apply("log", x)


def _reciprocal_of(name: str) -> Callable[[Term], Term]:
    return lambda x: build.power(apply(name, x), MINUS_ONE)


# Words that are written in terms of the operator table.
COMPOSITES: dict[str, Callable[[Term], Term]] = {
    "sqrt": build.sqrt,
    "abs": lambda x: apply("abs", x),
    "cot": _reciprocal_of("tan"),
    "sec": _reciprocal_of("cos"),
    "csc": _reciprocal_of("sin"),
    "coth": _reciprocal_of("tanh"),
    "sech": _reciprocal_of("cosh"),
    "logit": lambda x: _log(build.div(x, build.sub(ONE, x))),
    "logdet": lambda x: _log(apply("det", x)),
    "artanh": lambda x: build.mul(HALF, _log(build.div(build.add(ONE, x), build.sub(ONE, x)))),
    "arctanh": lambda x: COMPOSITES["artanh"](x),
    "silu": lambda x: build.mul(x, apply("sigmoid", x)),
    "sum": total,
    "mean": lambda x: build.div(total(x), build.mul(x.rows, x.cols)),
}
INVERSES = {"sin": "arcsin", "cos": "arccos", "tan": "arctan", "tanh": "artanh"}
OF_MATRICES = frozenset({"tr", "trace", "det", "logdet", "rank", "inv"})
OF_VECTORS = frozenset({"softmax", "logsumexp", "lse", "diag", "sum", "mean"})
CIRCULAR = frozenset({"sin", "cos", "tan", "cot", "sec", "csc"})


def is_function(word: str) -> bool:
    return word.lower() in SPELLINGS or word.lower() in COMPOSITES or word in ("lim", "argmin", "argmax", "lg")


def read_function(reader: Reader, row: Sequence[Node], place: int) -> tuple[Term, int] | None:
    head = row[place]
    word = core(head).text.lower()
    if core(head).kind != "word" or not is_function(core(head).text) or word in ("lim", "argmin", "argmax"):
        return None
    end = _end_of_argument(reader, row, place + 1)
    if end == place + 1:
        return None
    argument, outer = joined("product", row[place + 1 : end]), EMPTY
    bracket = core(argument)
    if bracket.kind == "group" and bracket.text in ("()", "[]", "{}") and not _power_is_inside(reader, word, argument):
        argument, outer = bracket.children[0], argument
    base, below, above = unscripted(head)
    if above.kind == "signed" and above.children[0].text == "1" and word in INVERSES:
        word, above = INVERSES[word], EMPTY
    with reader.by_entry(
        word in ("max", "min") or (word in SPELLINGS and SPELLINGS[word].entrywise and word != "log" and word != "ln")
    ):
        arguments = [reader.read(node) for node in items(argument)]
    if not arguments or (len(arguments) > 1 and word not in ("max", "min", "diag")):
        raise UnsupportedError(f"{word} takes one argument", argument.span)
    if base.kind == "prime":
        term = derivatives.slope(reader, lambda x: apply_word(reader, word, [x]), len(base.text), arguments[0])
    elif head.kind == "prime":
        raise UnsupportedError("cannot tell what this prime means", head.span)
    else:
        term = apply_word(reader, word, arguments)
    term = _with_subscript(reader, word, term, below)
    with reader.by_entry():
        term = (
            forms.raise_to(reader, term, above)
            if term.is_scalar or above is EMPTY
            else build.power(term, reader.read(above))
        )
    return forms.decorate(reader, term, outer), end


def _power_is_inside(reader: Reader, word: str, argument: Node) -> bool:
    if argument.kind == "postfix":
        return True
    _, below, above = unscripted(argument)
    if above is EMPTY or below is not EMPTY or word not in ("log", "ln", "sin", "cos", "exp", "det", "tr"):
        return False
    usually_inside = word in ("log", "ln") and core(argument).children[0].kind not in ("name", "script")
    return usually_inside != reader.choose(choices.POWER_INSIDE)


def _with_subscript(reader: Reader, word: str, term: Term, below: Node) -> Term:
    if word == "log" and below is not EMPTY:
        return build.div(term, _log(reader.scalar(below, "the base of a logarithm")))
    if word in ("log", "lg"):
        for choice, base in ((choices.LOG_BASE_2, 2), (choices.LOG_BASE_10, 10)):
            if reader.choose(choice):
                return build.div(term, _log(build.num(base)))
        return build.div(term, _log(TWO)) if word == "lg" else term
    return term if below is EMPTY else forms.decorate(reader, term, Node("script", "", (EMPTY, below, EMPTY)))


def apply_word(reader: Reader, word: str, arguments: list[Term]) -> Term:
    first = arguments[0]
    if word in ("max", "min"):
        if len(arguments) == 1:
            return _extreme_entry(reader, word, first)
        return reduce(lambda a, b: apply(word, a, b), arithmetic.conform(reader, arguments, frozenset("abcmnt")))
    if word == "diag" and len(arguments) > 1:
        first = build.blocks([[argument] for argument in arguments])
    if word in OF_MATRICES or word in OF_VECTORS:
        reader.shapes.promote(first, 2 if word in OF_MATRICES else 0)
        if first.is_scalar and word not in ("tr", "trace", "det"):
            raise UnsupportedError(f"{word} needs an array")
        if first.is_scalar:
            return first
        if word in OF_MATRICES and word != "rank":
            first = reader.shapes.square(first)
            if first.rows != first.cols:
                raise reader.misfit(f"{word} needs a square matrix, and this is {build.describe(first.shape)}", first)
    if word == "diag" and first.is_matrix:
        first = reader.shapes.square(first)
    if word in CIRCULAR and first.op == "num" and first.data >= 10 and reader.choose(choices.DEGREES):
        first = build.mul(first, PI, build.div(ONE, build.num(180)))
    if word == "lg":
        return _log(first)
    if word in COMPOSITES:
        return COMPOSITES[word](first)
    if OPERATORS[SPELLINGS[word].name].arity != 1:
        raise UnsupportedError(f"{word} takes two arguments")
    return apply(SPELLINGS[word].name, first)


def _extreme_entry(reader: Reader, word: str, array: Term) -> Term:
    reader.shapes.promote(array, 1)
    if not array.is_vector:
        raise UnsupportedError(f"{word} needs a vector, or two values")
    index = build.fresh_index(array.free)
    return build.over(word + "over", build.entry(array, index), index, ONE, array.rows)  # type: ignore[arg-type]


def _starts_something(node: Node) -> bool:
    return products.is_operator(core(node)) or bool(derivatives.split_fraction(node)) or probability.is_moment(node)


def _end_of_argument(reader: Reader, row: Sequence[Node], start: int) -> int:
    r"""`\log xy` takes both factors, but `\sin x \cos x`, `\log(x) y` and `\log p(x) q(x)` take one."""
    if start == len(row) or row[start].kind == "operator":
        return start
    first = core(row[start])
    if _starts_something(row[start]):
        return products.read_unit(reader, row, start)[1]
    if first.kind == "group" and first.text in ("()", "[]", "{}", "||", "‖‖"):
        short = start + 1
        usual = short
    else:
        short = products.read_unit(reader, row, start)[1]
        usual = short
        is_simple = short == start + 1 and first.kind in ("name", "number")
        while (
            is_simple
            and usual < len(row)
            and core(row[usual]).kind in ("name", "number")
            and not _starts_something(row[usual])
        ):
            if products.read_unit(reader, row, usual)[1] > usual + 1 or row[usual].text == "d":
                break
            usual += 1
    if usual > short and reader.choose(choices.SHORT_FUNCTION):
        return short
    rest = row[usual:]
    if rest and not any(map(_starts_something, rest)) and reader.choose(choices.LONG_FUNCTION):
        return len(row)
    return usual
