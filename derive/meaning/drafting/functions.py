r"""Functions that have a word for a name: `\log`, `\operatorname{tr}`, `\max`."""

from collections.abc import Sequence
from dataclasses import replace

from derive.core import build
from derive.core.operators import OPERATORS
from derive.core.term import PI
from derive.errors import UnsupportedError
from derive.meaning import choices, conventions, leibniz, vocabulary
from derive.meaning.drafting import complexes
from derive.meaning.drafting.draft import ALL, Derivative, Draft, Function, Run, constant
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.ellipses import draft_run
from derive.meaning.drafting.rows import is_operator
from derive.meaning.drafting.scripts import decorate, function, raise_to, times
from derive.meaning.names import is_bold, is_capital, names_in, parts_of
from derive.meaning.ranges import has_free
from derive.meaning.trees import core, is_dots, items, joined, swap, unscripted
from derive.syntax.tree import EMPTY, Node

# Beside these, `\exp(S)` of a square matrix is meant entry by entry, as in attention.
ENTRYWISE_COMPANY = conventions.ONES | {"softmax", "diag", "sum", "rowsum", "sign", "sgn", r"\oslash"}
PLAIN_FACTORS = ("name", "number", "root")
POWER_MAY_BE_INSIDE = ("log", "sin", "cos", "exp", "det", "trace")


def draft_function(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    head = row[place]
    word = core(head).text
    if core(head).kind != "word" or not vocabulary.is_function(word) or word in vocabulary.BINDING:
        return None
    end = _end_of_argument(drafter, row, place + 1)
    if end == place + 1:
        return None
    name, argument, outer = vocabulary.function_name(word), joined("product", row[place + 1 : end]), EMPTY
    bracket = core(argument)
    if bracket.kind == "group" and bracket.text in ("()", "[]", "{}") and not _power_is_inside(drafter, name, argument):
        argument, outer = bracket.children[0], argument
    base, below, above = unscripted(head)
    is_inverse = above.kind == "signed" and above.children[0].text == "1"
    if is_inverse and name in vocabulary.INVERTIBLE:
        raise UnsupportedError(f"the inverse of {word} is not known to derive; write it out", head.span)
    if is_inverse and name in vocabulary.INVERSES:
        name, above = vocabulary.INVERSES[name], EMPTY
    if name in ("re", "im") and not complexes.may_be_complex(drafter, argument):
        raise UnsupportedError(r"nothing here is known to be complex; declare it, as in z \in \mathbb{C}", head.span)
    is_decimal = name == "lg" and drafter.choose(choices.LOG_BASE_10)
    draft = _applied(drafter, "log" if is_decimal else name, argument)
    if is_decimal:
        draft = _in_base(drafter, draft, Node("number", "10"))
    if base.kind == "prime":
        drafter.reading.traits.add(choices.Trait.DERIVATIVE)
        draft = Draft("derived", (draft,), Derivative("prime", (0,) * len(base.text)))
    elif head.kind == "prime":
        raise UnsupportedError("cannot tell what this prime means", head.span)
    if word.lower() == "log":
        draft = _in_base(drafter, draft, below)
    elif below is not EMPTY:
        draft = decorate(drafter, draft, Node("script", "", (EMPTY, below, EMPTY)))
    with drafter.by_entry():
        draft = raise_to(drafter, draft, above)
    return decorate(drafter, draft, outer), end


def _applied(drafter: Drafter, name: str, argument: Node) -> Draft:
    is_entrywise = name in OPERATORS and OPERATORS[name].entrywise and name not in vocabulary.MATRIX_FUNCTIONS
    with drafter.by_entry(is_entrywise or name in ("sum", "mean")):
        is_a_run = name in ("max", "min", "diag", "mean", "sum") and any(map(is_dots, items(argument)))
        if is_a_run:
            arguments = [draft_run(drafter, items(argument))]
        elif name == "diag" and (general := _general_entry(drafter, argument)):
            arguments = [general]
        else:
            arguments = list(map(drafter.draft, items(argument)))
    arity = OPERATORS[name].arity if name in OPERATORS else 1
    if not arguments or (len(arguments) != arity and name not in ("max", "min", "diag")):
        raise UnsupportedError(
            f"{name} takes {('one argument', 'two arguments', 'three arguments')[arity - 1]}", argument.span
        )
    first = arguments[0]
    if name in vocabulary.OF_SQUARE_MATRICES:
        arguments[0] = _under_trace(first)
    if name in vocabulary.CIRCULAR and first.op == "term" and first.data.op == "num" and first.data.data >= 10:
        if drafter.choose(choices.DEGREES):
            arguments[0] = times(first, constant(build.div(PI, build.num(180))))
    has_company = name == "log" or not drafter.survey.texts.isdisjoint(ENTRYWISE_COMPANY)
    return Draft("function", tuple(arguments), Function(name, drafter.is_by_entry or has_company))


def _general_entry(drafter: Drafter, argument: Node) -> Draft | None:
    r"""The `\lambda_i` of `\operatorname{diag}(\lambda_i)` stands for all the entries."""
    names = names_in(argument)
    free = {index for name in names for index in name.patterns if has_free(argument, index)} - drafter.bound
    is_of_arrays = any(is_bold(name.stem) or is_capital(name.stem) for name in names)
    is_of_arrays |= any((one := drafter.declaration(name)) and one.dimensions for name in names if name.indices)
    if len(free) != 1 or not free <= conventions.ENTRY_INDEX or argument.kind == "list" or is_of_arrays:
        return None
    if drafter.within is None and any(has_free(without, min(free)) for without in _outside(drafter, argument)):
        return None  # it picks one of several vectors
    with drafter.binding(free):
        return Draft("run", (drafter.draft(argument), ALL), Run(tuple(free)))


def _outside(drafter: Drafter, argument: Node) -> list[Node]:
    return [swap(side, argument, EMPTY) for side in drafter.statement.nodes]


def _under_trace(draft: Draft) -> Draft:
    if draft.op == "function":
        return replace(draft, data=replace(draft.data, by_entry=False, is_under_trace=True))
    is_linear = draft.op in ("add", "neg") or (draft.op == "product" and r"\odot" not in draft.data)
    if is_linear and all(part.op != "transpose" for part in draft.args):  # in `tr(Y^T log P)`, it is of each entry
        return replace(draft, args=tuple(map(_under_trace, draft.args)))
    return draft


def _in_base(drafter: Drafter, logarithm: Draft, below: Node) -> Draft:
    bases = ((choices.LOG_BASE_2, 2), (choices.LOG_BASE_10, 10))
    if below is not EMPTY:
        base = drafter.draft(below)
    elif chosen := [value for choice, value in bases if drafter.choose(choice)]:
        base = constant(build.num(chosen[0]))
    else:
        return logarithm
    return Draft("divide", (logarithm, function("log", base)))


def _power_is_inside(drafter: Drafter, name: str, argument: Node) -> bool:
    if argument.kind == "postfix":
        return True
    _, below, above = unscripted(argument)
    if above is EMPTY or below is not EMPTY or name not in POWER_MAY_BE_INSIDE:
        return False
    usually_inside = name == "log" and core(argument).children[0].kind not in ("name", "script")
    return usually_inside != drafter.choose(choices.POWER_INSIDE)


def _starts_something(node: Node) -> bool:
    parts = parts_of(node)
    is_moment = parts is not None and vocabulary.moment_of(parts.stem) is not None
    return is_operator(core(node)) or bool(leibniz.split_fraction(node)) or is_moment


def _end_of_argument(drafter: Drafter, row: Sequence[Node], start: int) -> int:
    r"""`\log xy` takes both factors, but `\sin x \cos x`, `\log(x) y` and `\log p(x) q(x)` take one."""
    if start == len(row) or row[start].kind == "operator":
        return start
    first = core(row[start])
    if _starts_something(row[start]):
        return drafter.end_of_factor(row, start)
    is_bracket = first.kind == "group" and first.text in ("()", "[]", "{}", "||", "‖‖")
    usual = short = start + 1 if is_bracket else drafter.end_of_factor(row, start)
    if short == start + 1 and first.kind in ("name", "number"):
        while usual < len(row) and core(row[usual]).kind in PLAIN_FACTORS and not _starts_something(row[usual]):
            if drafter.end_of_factor(row, usual) > usual + 1 or row[usual].text == "d":
                break
            usual += 1
    if usual > short and drafter.choose(choices.SHORT_FUNCTION):
        return short
    rest = row[usual:]
    if (
        rest
        and first.kind == "fraction"
        and core(row[start - 1]).text in ("log", "ln")
        and not _starts_something(first)
    ):
        if core(rest[rest[0].kind == "operator" and len(rest) > 1]).text in ("exp", "e", r"\prod"):
            return usual if drafter.choose(choices.SHORT_FUNCTION) else len(row)  # a density, with its constant first
    if not rest or any(_starts_something(node) and core(node).text != "exp" for node in rest):
        return usual
    # The logarithm of a product of densities is written with no brackets.
    is_joint = short == start + 2 and all(map(_is_density, row[start::2])) and len(row[start:]) % 2 == 0
    is_joint &= row[start:short] != row[short:]  # `\log p(x) p(x)` is of an entropy
    return len(row) if is_joint != drafter.choose(choices.LONG_FUNCTION) else usual


def _is_density(node: Node) -> bool:
    return core(node).text in conventions.DENSITY
