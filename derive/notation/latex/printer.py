r"""Terms as a textbook writes them, in LaTeX that reads back to the same value.

Each printer takes a term and `known`: whether a reader can tell the term's shape from what stands around it. Where
they cannot, `\mathbf{1}` and `I` carry their size.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce

from derive.core import build
from derive.core.context import Definition
from derive.core.entries import tabulated
from derive.core.laws import LAWS
from derive.core.operators import OPERATORS
from derive.core.term import BINDERS, HALF, ONE, TRUE, TWO, Shape, Term
from derive.notation.latex.pieces import (
    Level,
    Piece,
    at_least,
    bracket,
    close,
    decimal,
    fence,
    fill_name,
    fraction,
    integer,
    join_indices,
    juxtapose,
    outer_marks,
    raised,
    script,
)
from derive.notation.latex.placing import (
    divisor_of,
    floats,
    is_class_vector,
    is_plain,
    stands_after,
    weight,
    whole_axes,
)

CONSTANTS = {"pi": r"\pi", "e": "e", "i": "i", "inf": r"\infty"}
BIG_OPERATORS = {"sum": r"\sum", "prod": r"\prod", "maxover": r"\max", "minover": r"\min"}
BIG_OPERATORS |= {"argmaxover": r"\arg\max", "argminover": r"\arg\min"}
FENCES = {"abs": ("|", "|"), "floor": (r"\lfloor", r"\rfloor"), "ceil": (r"\lceil", r"\rceil")}
POWER_ON_THE_WORD = frozenset({"sin", "cos", "tan", "sinh", "cosh", "tanh"})
UNDER_A_BARE_LOG = frozenset({"sym", "entry", "det", "density", "pdf"})
INDEX_LETTER = re.compile(r"[ijklrst]'*")
MIRRORED = {"<": ">", r"\le": r"\ge"}
PROPERTIES = {
    "symmetric": "{term} = {transposed}",
    "positive definite": r"{term} \succ 0",
    "positive semidefinite": r"{term} \succeq 0",
    "orthogonal": "{transposed} {factor} = I",
    "diagonal": r"{term} = \operatorname{{diag}}(\operatorname{{diag}}({term}))",
    "binary": r"{term} \in \{{0, 1\}}{size}",
    "sign": r"{term} \in \{{-1, 1\}}{size}",
    "integer": r"{term} \in \mathbb{{Z}}{size}",
    "complex": r"{term} \in \mathbb{{C}}{size}",
    "skew-symmetric": "{transposed} = -{factor}",
    "idempotent": "{factor} {factor} = {term}",
}


def to_latex(term: Term) -> str:
    return _print(term, known=term.op == "zeros").text


def equation_latex(left: Term, right: Term, relation: str = "=") -> str:
    """Two sides, each of which may take its size from the other."""
    first, second = _side_by_side((left, right), known=False)
    return f"{first.text} {relation} {second.text}"


def definition_latex(definition: Definition) -> str:
    """An opaque definition has no formula to show, so only its name is given."""
    if definition.opaque:
        return to_latex(definition.target)
    if definition.stated:
        return to_latex(definition.stated)
    return f"{to_latex(definition.target)} = {to_latex(definition.body)}"


def where_latex(definitions: Iterable[Definition]) -> list[str]:
    r"""A line for each definition, but one for all that are stated together: `X = U \Sigma V^\top`."""
    return list(dict.fromkeys(map(definition_latex, definitions)))


def space_latex(shape: Shape) -> str:
    r"""`\mathbb{R}`, `\mathbb{R}^n` or `\mathbb{R}^{m \times n}`."""
    return r"\mathbb{R}" + _size("^", shape)


def _print(term: Term, known: bool = False) -> Piece:
    return _PRINTERS.get(term.op, _operator)(term, known)


def _text(term: Term) -> str:
    return _print(term).text


def _small(term: Term) -> str:
    """For a script, where there is no room for a stacked fraction or for spaces."""
    text = _text(term)
    text = re.sub(r"^(-?)\\frac\{(\w+|\\[A-Za-z]+)\}\{(\d+|\w|\\[A-Za-z]+)\}$", r"\1\2/\3", text)
    return re.sub(r" ([-+]) ", r"\1", text)


def _size(mark: str, shape: Shape) -> str:
    if shape[1] != ONE or len(shape) > 2:
        return script(mark, r" \times ".join(_dimension(size) for size in shape))
    return "" if shape[0] == ONE else script(mark, _small(shape[0]))


def _dimension(size: Term) -> str:
    return fence(_small(size)) if size.op == "add" else _small(size)


def _side_by_side(terms: tuple[Term, ...], known: bool) -> list[Piece]:
    """Terms of one shape. If none of them shows it, the first says so for all."""
    is_shown = any(not term.is_scalar and not floats(term) for term in terms)
    known = known or is_shown
    pieces = []
    for term in terms:
        pieces.append(
            Piece(r"\mathbf{1}") if is_shown and term.op == "ones" and term.is_matrix else _print(term, known)
        )
        known = known or not term.is_scalar
    return pieces


def _name(term: Term) -> Piece:
    return fill_name(term.name, list(map(_small, term.indices)), list(map(_text, term.arguments)))


def _call(term: Term, known: bool) -> Piece:
    name, order = _name(term), term.data[1] if term.op == "entrywise" else 0
    head = f"{{{name.text}}}" if order and name.level == Level.RAISED else name.text
    rest = term.arguments[term.name.count("@") :]
    return Piece(head + "'" * order + fence(", ".join(map(_text, rest)))) if rest else name


def _add(term: Term, known: bool) -> Piece:
    parts: list[str] = []
    later: set[Term] = set()
    for arg, piece in zip(reversed(term.args), reversed(_side_by_side(term.args, known)), strict=True):
        # A sum reaches over the terms after it that hold its index, and an arg max would seem to reach over any.
        is_place = bool(parts) and arg.op in ("argmaxover", "argminover")
        if is_place or (piece.reaches and any(node.op in BINDERS and node.args[1] in later for node in arg.walk())):
            piece = bracket(piece)
        later |= arg.free
        parts.append(f" - {piece.text[1:]}" if piece.text[0] == "-" else f" + {piece.text}")
    text = "".join(reversed(parts))
    return Piece("-" * (text[1] == "-") + text[3:], Level.SUM)


def _product(term: Term, known: bool) -> Piece:
    """The sign, the scalars in one fraction, and then the arrays."""
    coefficient = Fraction(1)
    above: list[Term] = []
    below: list[Term] = []
    for factor in term.args if term.op == "mul" else (term,):
        if factor.op == "num":
            coefficient *= factor.value
        elif (divisor := divisor_of(factor)) is None:
            above.append(factor)
        else:
            below.extend(divisor.args if divisor.op == "mul" and divisor.is_scalar else (divisor,))
    body = _scaled(abs(coefficient), above, below, known)
    if coefficient >= 0:
        return body
    body = at_least(body, Level.ENTRYWISE)
    return Piece(f"-{body.text}", Level.SUM, body.reaches)


def _scaled(coefficient: Fraction, above: list[Term], below: list[Term], known: bool) -> Piece:
    numeral = decimal(coefficient)
    top = [numeral] if numeral else [integer(coefficient.numerator)] * (coefficient.numerator != 1)
    bottom = [integer(coefficient.denominator)] * (numeral is None and coefficient.denominator != 1)
    scalars = sorted((factor for factor in above if factor.is_scalar), key=lambda factor: factor.op in BINDERS)
    divisors = [factor for factor in below if factor.is_scalar]
    arrays = _entrywise([f for f in above if not f.is_scalar], [f for f in below if not f.is_scalar], known)
    bottom += _scalars(divisors, followed=False)
    if not bottom:
        return juxtapose([*top, *_scalars(scalars, followed=bool(arrays)), *arrays] or [integer(1)])

    plain = all(map(is_plain, divisors))
    after = [factor for factor in scalars if stands_after(factor, plain, bool(divisors))]
    top += _scalars([factor for factor in scalars if factor not in after], followed=False)
    if not plain and not scalars and arrays and arrays[0].level >= Level.PRODUCT:
        top, arrays = [*top, *arrays], []
    ratio = fraction(juxtapose(top or [integer(1)]).text, juxtapose(bottom).text)
    return juxtapose([ratio, *_scalars(after, followed=bool(arrays)), *arrays])


def _scalars(factors: list[Term], followed: bool) -> list[Piece]:
    """An inner product is bracketed when it could run into a neighbour."""
    crowded = followed or sum(factor.op == "matmul" for factor in factors) > 1
    return [
        bracket(_print(factor)) if factor.op == "matmul" and (crowded or place < len(factors) - 1) else _print(factor)
        for place, factor in enumerate(factors)
    ]


def _entrywise(above: list[Term], below: list[Term], known: bool) -> list[Piece]:
    if not below and len(above) <= 1:
        return [_print(factor, known) for factor in above]
    factors = (*(above or [build.ones(below[0].shape)]), *below)
    pieces = list(map(_in_bars, factors, _side_by_side(factors, known)))
    top, bottom = pieces[: len(pieces) - len(below)], pieces[len(pieces) - len(below) :]
    product = _infix(r"\odot", top)
    if not bottom:
        return [product]
    dividend = close(product if len(top) > 1 else at_least(product, Level.RAISED))
    divisor = at_least(_infix(r"\odot", bottom), Level.RAISED)
    return [Piece(rf"{dividend.text} \oslash {divisor.text}", Level.ENTRYWISE, divisor.reaches)]


def _in_bars(term: Term, piece: Piece) -> Piece:
    """Beside an entrywise sign, bars round a vector cannot be its norm."""
    if term.op == "pow" and term.args[0].op == "abs" and term.args[0].is_vector and divisor_of(term) is None:
        return _raised_entrywise(_in_bars(term.args[0], piece), term.args[1])
    return Piece(fence(_text(term.args[0]), "|", "|")) if term.op == "abs" and term.is_vector else piece


def _infix(sign: str, operands: list[Piece]) -> Piece:
    if len(operands) == 1:
        return operands[0]
    *leading, last = (at_least(operand, Level.RAISED) for operand in operands)
    pieces = [*map(close, leading), last]
    text = f" {sign} ".join(piece.text for piece in pieces)
    return Piece(text, Level.ENTRYWISE, last.reaches, bracketed_name=pieces[0].bracketed_name)


def _power(term: Term, known: bool) -> Piece:
    base, exponent = term.args
    if divisor_of(term) is not None:
        return _product(term, known)
    if exponent == HALF and not base.is_matrix:
        return Piece(rf"\sqrt{{{_text(base)}}}", Level.RAISED)
    if not base.is_scalar:
        return _raised_entrywise(_print(base), exponent)
    if base.op in POWER_ON_THE_WORD and exponent.op == "num" and exponent.value.denominator == 1:
        return Piece(rf"\{base.op}{script('^', _small(exponent))}{fence(_text(base.args[0]))}", Level.RAISED)
    return raised(_print(base), _small(exponent))


def _raised_entrywise(base: Piece, exponent: Term) -> Piece:
    order = _small(exponent)
    return raised(base, rf"\odot {order if _print(exponent).level == Level.ATOM else fence(order)}")


def _matmul(term: Term, known: bool) -> Piece:
    factors = term.args
    pieces = []
    for place, factor in enumerate(factors):
        rows = factor.rows == ONE or (known if place == 0 else not floats(factors[place - 1]))
        cols = factor.cols == ONE or (known if place == len(factors) - 1 else not floats(factors[place + 1]))
        piece = _print(factor, (rows or cols) if factor.op == "identity" else (rows and cols))
        pieces.append(at_least(piece, Level.RAISED if place else Level.PRODUCT))
    return juxtapose(pieces)


def _transpose_or_inverse(term: Term, known: bool) -> Piece:
    (matrix,) = term.args
    if {term.op, matrix.op} == {"transpose", "inverse"}:
        return raised(_print(matrix.args[0], known), r"-\top")
    return raised(_print(matrix, known), r"\top" if term.op == "transpose" else "-1")


def _ones(term: Term, known: bool) -> Piece:
    if term.is_tensor:
        return Piece(r"\mathbf{1}" + ("" if known else _size("_", term.shape)))
    column, row = (r"\mathbf{1}" + ("" if known else script("_", _small(size))) for size in term.shape)
    if term.is_matrix:
        return Piece(rf"{column} {row}^\top", Level.PRODUCT)
    return Piece(column) if term.cols == ONE else Piece(rf"{row}^\top", Level.RAISED)


def _subscripted(array: Term, indices: str) -> Piece:
    piece = _print(array)
    if array.op == "sym" and not outer_marks(piece.text) & set("_'"):
        return replace(piece, text=piece.text + script("_", indices))
    return Piece(fence(piece.text, "[", "]") + script("_", indices))


def _entry(term: Term, known: bool) -> Piece:
    array, *indices = term.args
    if array.op == "diff" and array.args[0].is_scalar and array.args[1].op == "sym":
        return _print(build.diff(array.args[0], build.entry(array.args[1], *indices)))
    shown = [index for index, size in zip(indices, array.shape, strict=True) if size != ONE or array.is_tensor]
    return _subscripted(array, join_indices(list(map(_small, shown))))


def _column(term: Term, known: bool) -> Piece:
    matrix, index = term.args
    if is_class_vector(term):
        return Piece("e" + script("_", _small(index)), name=True)
    return _subscripted(matrix, f":,{_small(index)}")


def _stack(term: Term, known: bool) -> Piece:
    r"""`[A_{ij} x_j]_{i,j=1}^{m,n}`."""
    body, axes = tabulated(term)
    if not body.is_scalar:
        body, axes = term.args[0], axes[:1]
    indices, counts = (",".join(map(_small, column)) for column in zip(*axes, strict=True))
    return Piece(fence(_text(body), "[", "]") + f"_{{{indices}=1}}^{{{counts}}}", Level.RAISED)


def _blocks(term: Term, known: bool) -> Piece:
    cells = iter(term.args)
    rows = r" \\ ".join(" & ".join(_text(next(cells)) for _ in range(length)) for length in term.data)
    return Piece(rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}")


def _range(term: Term) -> str:
    index, low, high = map(_small, term.args[1:])
    return f"_{{{index}={low}}}^{{{high}}}"


def _prefixed(head: str, body: Term, level: Level = Level.ENTRYWISE) -> Piece:
    return Piece(f"{head} {at_least(_print(body), level).text}", Level.RAISED, reaches=True)


def _big_operator(term: Term, known: bool) -> Piece:
    if len(indices := whole_axes(term)) > 1:
        body = reduce(lambda node, _: node.args[0], indices, term)
        return _prefixed(rf"\sum_{{{','.join(map(_small, indices))}}}", body)
    if term.op in ("sum", "prod"):
        return _prefixed(BIG_OPERATORS[term.op] + _range(term), term.args[0])
    index, low, high = map(_small, term.args[1:])
    return _prefixed(rf"{BIG_OPERATORS[term.op]}_{{{low} \le {index} \le {high}}}", term.args[0])


def _integral(term: Term, known: bool) -> Piece:
    body, name, low, high = term.args
    piece = _prefixed(rf"\int_{{{_small(low)}}}^{{{_small(high)}}}", body)
    return replace(piece, text=rf"{piece.text} \, d{_text(name)}")


def _limit(term: Term, known: bool) -> Piece:
    body, name, point = term.args
    head = r"\lim" if term.op == "limit" else r"\operatorname{ord}"
    target = raised(_print(point), term.data).text if term.data else _small(point)
    return _prefixed(rf"{head}_{{{_text(name)} \to {target}}}", body)


def _derivative(term: Term, known: bool) -> Piece:
    body, variable = term.args
    if body.is_scalar and not variable.is_scalar:
        return _prefixed(r"\nabla" + script("_", _text(variable)), body, Level.RAISED)
    if variable.is_vector and body.op == "diff" and body.args[1] == variable and body.args[0].is_scalar:
        return _prefixed(r"\nabla" + script("_", _text(variable)) + "^2", body.args[0], Level.RAISED)
    variables = [variable]
    while variable.is_scalar and body.op == "diff" and body.args[1].is_scalar:
        variables.append(body.args[1])
        body = body.args[0]
    order = script("^", str(len(variables))) if len(variables) > 1 else ""
    if order and len(set(variables)) == 1:
        bottom = rf"\partial {raised(_print(variable), str(len(variables))).text}"
    else:
        bottom = r" \, ".join(rf"\partial {_text(each)}" for each in variables)
    if _print(body).name or body.op == "call":
        return fraction(rf"\partial{order} {_text(body)}", bottom)
    return _prefixed(fraction(rf"\partial{order}", bottom).text, body, Level.RAISED)


def _at(term: Term, known: bool) -> Piece:
    body, variable, value = term.args
    return Piece(rf"\left. {_text(body)} \right|_{{{equation_latex(variable, value)}}}", Level.RAISED)


def _cases(term: Term, known: bool) -> Piece:
    rows = r" \\ ".join(
        _text(value) + (r" & \text{otherwise}" if condition == TRUE else rf" & \text{{if }} {_text(condition)}")
        for value, condition in zip(term.args[::2], term.args[1::2], strict=True)
    )
    return Piece(rf"\begin{{cases}} {rows} \end{{cases}}", Level.PRODUCT, reaches=True)


def _indicator(term: Term, known: bool) -> Piece:
    (condition,) = term.args
    if condition.op == "rel" and condition.relation == "=" and condition.is_scalar:
        sides = [_text(side) for side in condition.args]
        if all(map(INDEX_LETTER.fullmatch, sides)):
            return Piece(rf"\delta_{{{join_indices(sides)}}}", name=True)
    return Piece(r"\mathbb{1}" + fence(_text(condition), "[", "]"))


def _relation(term: Term, known: bool) -> Piece:
    """The side that says more goes on the left: `z > 0`, `|w| > t`."""
    left, right = term.args
    if term.relation in MIRRORED and weight(left) < weight(right):
        return Piece(equation_latex(right, left, MIRRORED[term.relation]), Level.RELATION)
    return Piece(equation_latex(left, right, term.relation), Level.RELATION)


def _connective(term: Term, known: bool) -> Piece:
    if not term.args:
        return Piece("0 = 0" if term.op == "and" else "0 = 1", Level.RELATION)
    if (
        term.op == "and"
        and len(term.args) == 2
        and all(arg.op == "rel" and arg.relation in MIRRORED for arg in term.args)
    ):
        for first, second in (term.args, term.args[::-1]):
            if first.args[1] == second.args[0]:
                chain = f"{equation_latex(first.args[0], first.args[1], first.relation)} {second.relation}"
                return Piece(f"{chain} {_text(second.args[1])}", Level.RELATION)
    parts = (at_least(_print(arg), Level.RELATION).text for arg in term.args)
    return Piece(rf" \text{{ {term.op} }} ".join(parts), Level.CONNECTIVE)


def _negation(term: Term, known: bool) -> Piece:
    (condition,) = term.args
    if condition.op == "rel":
        return Piece(
            equation_latex(condition.args[0], condition.args[1], build.NEGATED[condition.relation]), Level.RELATION
        )
    if condition.op in ("and", "or"):
        opposites = tuple(build.logic("not", arg) for arg in condition.args)
        return _connective(Term("or" if condition.op == "and" else "and", opposites, None, term.shape), known)
    return _print(condition.args[0]) if condition.op == "not" else Piece(r"\neg " + fence(_text(condition)))


def _property(term: Term, known: bool) -> Piece:
    piece = _print(term.args[0])
    if term.name not in PROPERTIES:
        constants = "".join(rf"{_text(constant)}\text{{-}}" for constant in term.args[1:])
        return Piece(rf"{piece.text} \text{{ is }} {constants}\text{{{term.name}}}", Level.RELATION)
    text = PROPERTIES[term.name].format(
        term=piece.text,
        factor=at_least(piece, Level.RAISED).text,
        transposed=raised(piece, r"\top").text,
        size=_size("^", term.args[0].shape),
    )
    return Piece(text, Level.RELATION)


def _optimum(term: Term, known: bool) -> Piece:
    body, variable, *constraints = term.args
    below = _text(variable) + (rf" : {_listed(constraints)}" if constraints else "")
    return _prefixed(rf"\arg\{term.op[3:]}" + script("_", below), body)


def _listed(terms: Iterable[Term]) -> str:
    return ", ".join(map(_text, terms))


def _given(text: str, conditions: Sequence[Term]) -> str:
    return rf"{text} \mid {_listed(conditions)}" if conditions else text


def _law(term: Term, known: bool, value: str = "") -> Piece:
    """With a value, its density there."""
    if term.op == "masses":  # it goes by its formula, as in `a \sim \pi(a \mid s)`
        body, name = term.args
        return _print(body.args[0] if body.op == "entry" and body.args[1:] == (name, ONE) else body)
    if term.op != "law":
        return Piece(_text(term) + fence(value)) if value else _print(term)
    head = LAWS[term.name].latex
    if term.name == "integers":
        members = fence(r", \dots, ".join(map(_text, term.args)), r"\{", r"\}")
        return Piece(head + members + (fence(value) if value else ""))
    is_shown = any(not floats(arg) for arg in term.args) or bool(value) or known
    parameters = (_print(arg, is_shown or place > 0).text for place, arg in enumerate(term.args))
    return Piece(head + fence(f"{value}; " * bool(value) + ", ".join(parameters)))


def _pdf(term: Term, known: bool) -> Piece:
    value, law = term.args
    if law.op == "masses":
        return _print(build.substitute(law.args[0], {law.args[1]: value}))
    return _law(law, True, _text(value))


def _by_name(law: Term) -> Term:
    """A vector of probabilities stands for its own law."""
    return law.args[0] if law.op == "law" and law.name == "categorical" and law.args[0].op in ("sym", "call") else law


def _average(term: Term, known: bool) -> Piece:
    body, name, law = term.args
    if law.op == "masses" and law.args[1] != name:
        law = build.masses(build.substitute(law.args[0], {law.args[1]: name}), name)
    return Piece(rf"\mathbb{{E}}_{{{_text(name)} \sim {_text(_by_name(law))}}}" + fence(_text(body), "[", "]"))


def _divergence(term: Term, known: bool) -> Piece:
    first, second = map(_by_name, term.args)
    return Piece(r"D_{\mathrm{KL}}" + fence(rf"{_text(first)} \,\|\, {_print(second, True).text}"))


def _apart(term: Term, known: bool) -> Piece:
    count = len(term.args) - term.data
    groups = [fence(_listed(group.args)) if group.op == "and" else _text(group) for group in term.args[:count]]
    text = r" \perp ".join(groups) if count > 1 else rf"{groups[0]} \text{{ are independent}}"
    return Piece(_given(text, term.args[count:]), Level.RELATION)


def _alike(term: Term, known: bool) -> Piece:
    text = r" \overset{d}{=} ".join(map(_text, term.args))
    return Piece(text if term.args[1:] else rf"{text} \text{{ are identically distributed}}", Level.RELATION)


def _mode_product(term: Term, known: bool) -> Piece:
    array, matrix, mode = term.args
    left = _print(array) if array.op == term.op else close(at_least(_print(array), Level.RAISED))
    right = close(at_least(_print(matrix), Level.RAISED))
    return Piece(rf"{left.text} \times{script('_', _small(mode))} {right.text}", Level.ENTRYWISE)


def _norm(term: Term, known: bool) -> Piece:
    array = term.args[0]
    if term.op == "norm":
        subscript = "F" if term.args[1] == TWO and (array.is_matrix or array.is_tensor) else _small(term.args[1])
    else:
        subscript = "2" if term.op == "spectral" else "*"
    return Piece(fence(_text(array), r"\|", r"\|") + script("_", subscript))


def _operator(term: Term, known: bool) -> Piece:
    """An entry of the operator table, written as the table says."""
    arguments = ", ".join(piece.text for piece in _side_by_side(term.args, known=False))
    if term.op == "abs" and not term.is_scalar:  # bars would be its norm or its determinant
        return Piece(r"\operatorname{abs}" + fence(arguments))
    if term.op in FENCES:
        return Piece(fence(arguments, *FENCES[term.op]))
    word = OPERATORS[term.op].latex.partition("(")[0].format()
    if term.op == "log" and term.args[0].op in UNDER_A_BARE_LOG and arguments[0] != "[":
        return Piece(f"{word} {arguments}", Level.RAISED, reaches=True, closed=word + fence(arguments))
    return Piece(word + fence(arguments), Level.RAISED if term.op == "log" else Level.ATOM)


_PRINTERS: dict[str, Callable[[Term, bool], Piece]] = {
    "num": _product,
    "const": lambda term, known: Piece(CONSTANTS[term.data]),
    "sym": lambda term, known: _name(term),
    "call": _call,
    "entrywise": _call,
    "density": _call,
    "add": _add,
    "mul": _product,
    "pow": _power,
    "matmul": _matmul,
    "matpow": lambda term, known: raised(_print(term.args[0]), _small(term.args[1])),
    "transpose": _transpose_or_inverse,
    "inverse": _transpose_or_inverse,
    "kron": lambda term, known: _infix(r"\otimes", [_print(arg) for arg in term.args]),
    "ones": _ones,
    "zeros": lambda term, known: Piece(r"\mathbf{0}" + ("" if known else _size("_", term.shape))),
    "identity": lambda term, known: Piece("I" + ("" if known else script("_", _small(term.rows)))),
    "entry": _entry,
    "row": lambda term, known: _subscripted(term.args[0], f"{_small(term.args[1])},:"),
    "column": _column,
    "blocks": _blocks,
    "stack": _stack,
    **dict.fromkeys(BIG_OPERATORS, _big_operator),
    "integral": _integral,
    "limit": _limit,
    "order": _limit,
    "argmin": _optimum,
    "argmax": _optimum,
    "diff": _derivative,
    "at": _at,
    "cases": _cases,
    "indicator": _indicator,
    "rel": _relation,
    "and": _connective,
    "or": _connective,
    "not": _negation,
    "property": _property,
    "expect": lambda term, known: Piece(r"\mathbb{E}" + fence(_given(_text(term.args[0]), term.args[1:]), "[", "]")),
    "mass": lambda term, known: Piece("P" + fence(_listed(term.args))),
    "follows": lambda term, known: Piece(r" \sim ".join(map(_text, term.args)), Level.RELATION),
    "apart": _apart,
    "alike": _alike,
    "law": _law,
    "masses": _law,
    "pdf": _pdf,
    "average": _average,
    "divergence": _divergence,
    "total": lambda term, known: _prefixed(r"\sum" + script("_", _text(term.args[1])), term.args[0]),
    "nuclear": _norm,
    "mode_product": _mode_product,
    "pinv": lambda term, known: raised(_print(term.args[0]), "+"),
    "norm": _norm,
    "spectral": _norm,
}
