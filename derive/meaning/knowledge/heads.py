"""What a side looks like: a name or a function that could be defined, a bare value, or numbers alone."""

from dataclasses import replace
from itertools import pairwise

from derive.meaning import conventions, vocabulary
from derive.meaning.knowledge.records import Defined, Head
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import (
    Name,
    Parts,
    as_inverse,
    is_bold,
    is_index,
    letter,
    light,
    lone_name,
    name_of,
    names_in,
    parameter_name,
    parts_of,
    squared,
)
from derive.meaning.ranges import has_free, indices_of
from derive.meaning.trees import (
    SEPARATORS,
    core,
    factors,
    is_argument,
    is_data,
    is_dots,
    items,
    spell,
    stems,
    unscripted,
    unsigned,
)
from derive.syntax.tree import EMPTY, Node

CONSTANTS = frozenset({"e", r"\pi", r"\mathbf{0}"})
COMPLEMENTS = ("c", "C", r"\complement")
SPELLED_SEPARATORS = {",": ", ", ";": "; ", "|": r" \mid ", "‖": r" \| "}


def head_of(node: Node, body: Node = EMPTY) -> Head | None:
    row = factors(node)
    parts = parts_of(row[0])
    if parts is not None and parts.exponent.text == "2" and len(row) == 1:
        parts = squared(parts)
    if parts is not None and len(row) == 2 and letter(parts.stem) in conventions.ANY_FUNCTION:
        parts = as_inverse(parts)
    if parts is None or parts.exponent is not EMPTY or parts.stem in conventions.ONES | conventions.ZEROS:
        return None
    if len(row) > 1 and vocabulary.moment_of(parts.stem) and not _is_an_error_function(row, body):
        return None
    word = core(row[0]).text if core(row[0]).kind == "word" else ""
    if vocabulary.is_function(word) and word.lower() not in vocabulary.DEFINABLE:
        return None
    if len(row) == 1:
        return Head(name_of(parts), written=node)
    if len(row) != 2 or row[1].kind != "group" or not (is_argument(row[1]) or row[1].text == "[]"):
        return None
    if is_phrase(row[0], row[1]):
        return Head(phrase(row[0], row[1]), written=node)
    inside = row[1].children[0]
    if parts.stem in conventions.DENSITY and any(unscripted(node)[2].text in COMPLEMENTS for node in inside.walk()):
        return None
    parts = with_parameters(parts, frozenset(stems(body)))
    own = parts.subscripts[len(parts.subscripts) - parts.parameters :]
    parameters = (*own, *(item for item in items(inside, SEPARATORS) if not is_data(item)))
    if any(core(node).kind in ("word", "text") for node in parameters):
        return None  # a word is one value, such as a state
    if parts.primes or len(parameters) == len(own) or not all(map(parameter_name, parameters)):
        return None
    head = Head(name_of(parts), parameters, brackets_of(inside), node)
    return head if len(set(parameters)) == len(parameters) else None


def with_parameters(parts: Parts, values: frozenset[str]) -> Parts:
    r"""The `\theta` of `h_\theta(x)` is an argument. `values` are the stems that stand beside it as values."""

    def is_parameter(node: Node) -> bool:
        inner = parts_of(node)
        if node.kind in ("sum", "product"):  # `f_{\theta - \alpha g}`
            return any(letter(stem) in conventions.PARAMETER for stem in stems(node))
        if inner is None or inner.exponent is not EMPTY or is_index(node) or core(node).kind != "name":
            return False
        usual = letter(inner.stem) in conventions.PARAMETER | conventions.WEIGHTS - {"W"}
        return usual or (inner.stem in values and letter(inner.stem) not in conventions.RANDOM_CAPITAL - {"W"})

    first = next((place for place, node in enumerate(parts.subscripts) if is_parameter(node)), None)
    if first is None or not all(lone_name(node) or is_parameter(node) for node in parts.subscripts[first:]):
        return parts
    return replace(parts, parameters=len(parts.subscripts) - first)


def _places(node: Node) -> str:
    if node.kind != "list" or node.text not in SEPARATORS:
        return "@"
    return SPELLED_SEPARATORS[node.text].join(_places(child) for child in node.children if not is_data(child))


def brackets_of(inside: Node) -> str:
    written = _places(inside)
    return f"({written})" if set(written) - set("@, ") else ""


def phrase(head: Node, bracket: Node) -> Name:
    """A name for all of `P(X = 1)`, so that it can be defined."""
    return Name(spell(head) + "(" + spell(bracket.children[0]) + ")")


def is_phrase(head: Node, bracket: Node) -> bool:
    """Whether what stands in the brackets are events or distributions, and not values."""
    parts, inside = parts_of(head), bracket.children[0]
    if parts is None or parts.exponent is not EMPTY:
        return False
    if core(factors(inside)[0]).text in (r"\bigcup", r"\bigcap"):
        return False
    events = items(inside, (*SEPARATORS, "and", "or"))
    has_event = any(node.kind in ("chain", "text") for event in events for node in event.walk())
    has_event |= parts.stem not in ("p", "q") and all(node.text in conventions.EVENT for node in events)
    is_divergence = inside.text == "‖" or (parts.stem in vocabulary.DIVERGENCES and set(stems(inside)) <= set("PQpq"))
    return (parts.stem in conventions.DENSITY and has_event) or is_divergence


def _is_an_error_function(row: tuple[Node, ...], body: Node) -> bool:
    r"""`E(w) = \|y - Xw\|^2` is a function of w, where an expectation would not depend on its argument."""
    head = core(row[0])
    is_italic = head.text == "E" and head.end - head.start == 1
    if not (is_italic and is_argument(row[1])) or is_bare(body):
        return False
    if any(node.text in ("E", r"\int") for node in body.walk()):
        return False
    arguments = [core(node).text for node in items(core(row[1]).children[0], SEPARATORS)]
    own = [text for text in arguments if text and letter(text) not in conventions.RANDOM_CAPITAL - {"W"}]
    return any(has_free(body, text) or (is_bold(text) and has_free(body, light(text))) for text in own)


def has_an_energy(body: Node) -> bool:
    r"""The E of `\exp(-E(x))` is a function, and no expectation."""
    if not any(node.text in ("exp", "e") for node in body.walk()):
        return False
    negated = (node for node in body.walk() if unsigned(node) is not node)
    rows = (factors(inner) for node in negated for inner in node.walk())
    return any(
        core(name).text == "E" and core(name).end - core(name).start == 1 and is_argument(bracket)
        for row in rows
        for name, bracket in pairwise(row)
    )


def is_of_a_variable(parts: Parts) -> bool:
    """`F_X` and `M_{aX + b}`."""
    if parts.stem not in ("F", "M") or len(parts.subscripts) != 1 or parts.primes or parts.mark:
        return False
    below = parts.subscripts[0]
    count = len(set(stems(below)).intersection("XYZ"))
    return below.kind != "list" and parts.upper is EMPTY and (count == 1 or (count > 1 and below.kind == "sum"))


def undoes_a_known_function(knowledge: Knowledge, node: Node) -> bool:
    r"""`f^{-1}(y)`, where f has a formula and its inverse has none."""
    row = factors(node)
    parts = parts_of(row[0]) if len(row) == 2 and row[1].kind == "group" and is_argument(row[1]) else None
    if parts is None or as_inverse(parts) is parts or not lone_name(row[1].children[0]):
        return False
    defined = knowledge.definition(name_of(replace(parts, exponent=EMPTY)))
    if defined is None:
        return parts.stem == r"\sigma" or letter(parts.stem).lower() in ("logit", "sigmoid", "softplus")
    return len(defined.parameters) == 1 and not knowledge.is_old(defined)


def is_numeric(node: Node) -> bool:
    return not any(
        (inner.kind == "name" and inner.text not in CONSTANTS)
        or inner.kind in ("error", "text")
        or (inner.kind == "word" and not vocabulary.is_function(inner.text))
        for inner in node.walk()
    )


def is_bare(node: Node) -> bool:
    """A lone name or a number, or a list of them."""
    return all(is_numeric(item) or lone_name(item) is not None or is_dots(item) for item in items(unsigned(node)))


def root_of(name: Name) -> Name:
    r"""A formula that has `\sigma^2` names σ."""
    return Name(name.template.replace("^{2}", "", 1), name.indices)


def sums_its_own_family(name: Name, body: Node) -> bool:
    r"""`\delta_j = \sum_k w_{kj} \delta_k` relates all the members at once. No member comes first."""
    heads = (node for node in body.walk() if node.kind == "script" and core(node).text == r"\sum")
    whole = {index for head in heads if name.patterns.isdisjoint(stems(head)) for index in indices_of(head)}
    members = (one for one in names_in(body) if one.template == name.template and name.patterns)
    return any(all(index.text in whole for index in one.indices) for one in members)


def depends_on(knowledge: Knowledge, body: Node, name: Name, is_mentioned: bool = True) -> bool:
    """Whether a body uses a name, itself or, if any definition has mentioned it, through definitions."""
    pending, seen = list(names_in(body)), set()
    while pending:
        used = pending.pop()
        if used in (name, root_of(name)):
            return True
        defined = knowledge.definition(used) if is_mentioned else None
        if defined and defined not in seen and (defined.name.template != name.template or not name.patterns):
            seen.add(defined)
            pending += names_in(defined.body) - {own for node in defined.parameters for own in names_in(node)}
    return False


def stems_below(knowledge: Knowledge, defined: Defined) -> set[str]:
    """Those of its formula, and of the formulas of the names in that."""
    found = [defined]
    for one in found:  # it grows
        found += {own: None for name in names_in(one.body) if (own := knowledge.definition(name)) and own not in found}
    return {stem for one in found for stem in stems(one.body)}
