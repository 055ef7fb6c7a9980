r"""Statements that give a name a shape, a property or a law: `X \in \mathbb{R}^{m \times n}`, `\Sigma \succ 0`."""

import re
from dataclasses import replace

from derive.meaning import conventions, vocabulary
from derive.meaning.knowledge.decompositions import decompose
from derive.meaning.knowledge.general_entries import give_by_entries
from derive.meaning.knowledge.recorder import Recorder
from derive.meaning.knowledge.records import Reach
from derive.meaning.knowledge.sets import bounds_of, dimensions_of, membership, space
from derive.meaning.names import Name, is_capital, letter, lone_name, parts_of
from derive.meaning.trees import (
    ONE,
    ZERO,
    bracketed,
    core,
    factors,
    first_side,
    is_dots,
    items,
    joined,
    relation,
    scripted,
    stems,
    steps,
    swap,
    terms_of,
    unscripted,
)
from derive.syntax.tree import EMPTY, Node

DEFINITE = {r"\succ": "positive definite", r"\succeq": "positive semidefinite"}
WITH_PROBABILITY = re.compile(r"\W*(with prob\w*|w\.? ?p)\W*", re.IGNORECASE)
ORDERED = {**DEFINITE, r"\prec": DEFINITE[r"\succ"], r"\preceq": DEFINITE[r"\succeq"]}
ORTHOGONAL = frozenset("abquvwijk")  # letters that are seldom random
UNKNOWN_DOMAIN = (EMPTY,) * 3
ARGUMENTS = "xyzuv"


def _names(side: Node) -> list[tuple[Node, Name]]:
    found = [(node, lone_name(node)) for node in items(side) if not is_dots(node)]
    return [(node, name) for node, name in found if name] if all(name for _, name in found) else []


def declare(recorder: Recorder, left: Node, sign: str, right: Node, latex: str) -> bool:
    """Take in one step, if it is a declaration."""
    if decompose(recorder, left, sign, right, latex):
        return True
    if sign in ("=", ":=") and give_by_entries(recorder, left, right, latex):
        return True
    if sign == "=" and lone_name(left) and _is_a_gaussian(right) and letter(core(left).text) in conventions.RANDOM:
        declare_law(recorder, left, right, latex)  # `x = \mathcal{N}(0, 1)` draws it
        return True
    if sign in DEFINITE and right.text in ("0", r"\mathbf{0}"):
        base, below, above = unscripted(left)
        node = scripted(base, below) if above.text in conventions.TRANSPOSE else left
        return declare_square(recorder, node, DEFINITE[sign], latex)
    if sign == "=" and (matrix := _self_transposed(left, right) or _self_transposed(right, left)):
        return declare_square(recorder, matrix, "symmetric", latex)
    if sign == r"\in" and len(values := items(left)) > 1 and all(len(factors(one)) == 2 for one in values):
        return all(declare(recorder, one, sign, right, latex) for one in values)
    if sign == r"\in" and len(row := factors(left)) == 2 and row[1].kind == "group" and (name := lone_name(row[0])):
        if (dimensions := space(right)) is not None:
            if not vocabulary.moment_of(name.stem):  # its shape is that of what it is taken of
                recorder.describe(name, dimensions, latex, UNKNOWN_DOMAIN)
            return True
        if all(map(lone_name, items(row[1].children[0]))) and (bounds := bounds_of(left, right)):
            for bound in bounds:
                recorder.add(bound, latex, "equation", is_universal=True)
            return True
    if sign == "=" and right == Node("signed", r"\pm", (ONE,)) and lone_name(left):
        recorder.add(left, latex, quality="sign")
        return True
    if sign == r"\in" and lone_name(left):
        _assume_it_is_best(recorder, left, right, latex)
    names = _names(left)
    if sign == ":" and right.kind == "group" and right.text == "()" and names:
        for _, name in names:
            recorder.declare(name, items(right.children[0]), latex)
        return True
    if sign == r"\subset":
        saved = recorder.reach
        for node, name in names:
            is_any_letter = name.stem == letter(name.stem)  # the C of the next section may be a constant
            recorder.reach = min(saved, Reach.SECTION) if is_any_letter else saved
            recorder.add(node, latex, quality="set")
        recorder.reach = saved
    if whole := _set_of_the_value(sign, right):
        for node, _ in names:
            recorder.add(node, latex, quality="inside", details=(whole,))
    if sign != r"\in" or not names:
        return False
    for node, name in names:
        dimensions, said = membership(node, right) or (None, [])
        if dimensions is not None and (dimensions or unscripted(right)[0].kind != "group"):
            recorder.declare(name, dimensions, latex)
        for subject, quality in said:
            recorder.add(subject, latex, quality=quality)
    return True


def _assume_it_is_best(recorder: Recorder, member: Node, among: Node, latex: str) -> None:
    r"""`g \in \partial f(x)`, and `x^* \in \arg\min_x f(x)` with no constraint."""
    first, *later = terms_of(among)
    head, *rest = factors(first)
    base, below, _ = unscripted(head)
    value, taken = joined("sum", [joined("product", rest), *later]), {*stems(member), *stems(among)}
    other = Node("name", next(text for text in (*ARGUMENTS, r"\varpi") if text not in taken))
    is_a_call = len(rest) == 2 and not later and lone_name(rest[0]) and rest[1].kind == "group"
    if head.text == r"\partial" and is_a_call and lone_name(point := rest[1].children[0]):
        step = joined("sum", [other, Node("signed", "-", (point,))])
        rise = bracketed(joined("list", [member, step], ","), "<>")
        bound = relation(swap(value, point, other), r"\ge", joined("sum", [value, rise]))
    elif base.text in ("argmin", "argmax") and rest and _is_unconstrained(below, point := first_side(below)):
        sign = r"\ge" if base.text == "argmin" else r"\le"
        bound = relation(_at(value, point, other), sign, _at(value, point, member))
    else:
        return
    saved, recorder.quantified = recorder.quantified, frozenset({other.text})
    recorder.add(bound, latex, "equation", is_universal=True)
    recorder.quantified = saved


def _at(formula: Node, name: Node, point: Node) -> Node:
    r"""`\beta^*` stays as it is, where β is moved."""
    if formula == name:
        return point
    if lone_name(formula) or not formula.children:
        return formula
    return replace(formula, children=tuple(_at(child, name, point) for child in formula.children))


def _is_unconstrained(below: Node, point: Node) -> bool:
    is_in_a_space = below.kind == "chain" and below.children[0] == point and space(below.children[2]) is not None
    return below == point or (is_in_a_space and unscripted(below.children[2])[1] is EMPTY)


def _set_of_the_value(sign: str, right: Node) -> Node | None:
    r"""The C of `\in C`, or of `= \arg\min_{x \in C} f(x)`."""
    base, below, _ = unscripted(factors(right)[0])
    if sign in ("=", ":=", r"\in") and base.text in ("argmin", "argmax") and below.kind == "chain":
        sign, right = below.children[1].text, below.children[2]
    is_named = right.kind == "name" and is_capital(right.text) and not right.text.startswith(r"\mathbb")
    return right if sign == r"\in" and is_named else None


def declare_function(recorder: Recorder, chain: Node, latex: str) -> bool:
    r"""`f : \mathbb{R}^n \to \mathbb{R}`."""
    found = steps(chain)
    if [sign for _, sign, _ in found] not in ([":", r"\to"], [":", r"\mapsto"]) or not (names := _names(found[0][0])):
        return False
    domain, value = space(found[0][2]), space(found[1][2])
    arguments = [Node("name", text) for text in ARGUMENTS[: len(dimensions_of(found[0][2]))]]
    for node, name in names:
        recorder.declare(name, (value or ())[:2], latex, UNKNOWN_DOMAIN if domain is None else domain)
        call = joined("product", [node, bracketed(joined("list", arguments, ","), "()")])
        for bound in bounds_of(call, found[1][2]) if name.stem not in ARGUMENTS else ():
            recorder.add(bound, latex, "equation", is_universal=True)
    return True


def declare_square(recorder: Recorder, node: Node, quality: str, latex: str) -> bool:
    names = _names(node)
    for subject, name in names:
        if recorder.known.definition(name):
            return False
        if recorder.known.declaration(name) is None:
            recorder.describe(name, (EMPTY, EMPTY), latex)
        recorder.add(subject, latex, quality=quality)
    return bool(names)


def declare_order(recorder: Recorder, left: Node, sign: str, right: Node, latex: str) -> None:
    r"""`A \succeq B` and `\mu I \preceq A`, between names with no formula."""
    high, low = (left, right) if sign in DEFINITE else (right, left)
    plain = [side for side in (high, low) if factors(side)[-1].text not in conventions.IDENTITY | {"0"}]
    names = [name for side in plain if (name := lone_name(side)) and is_capital(name.stem)]
    if not plain or len(names) < len(plain) or any(map(recorder.known.definition, names)):
        if len(plain) == 1 and _is_a_gram_matrix(plain[0]):
            _bound_an_eigenvalue(recorder, high, low, latex)
        return
    for side in plain:
        declare_square(recorder, side, "symmetric", latex)
    gap = high if low.text == "0" else joined("sum", [high, Node("signed", "-", (low,))])
    recorder.add(gap, latex, quality=ORDERED[sign])


def _is_a_gram_matrix(node: Node) -> bool:
    """It ends in a name beside its transpose, and so is symmetric."""
    first, second = map(unscripted, (EMPTY, *factors(node))[-2:])
    is_pair = first[:2] == second[:2] and EMPTY in (first[2], second[2])
    return is_pair and not conventions.TRANSPOSE.isdisjoint((first[2].text, second[2].text))


def _bound_an_eigenvalue(recorder: Recorder, high: Node, low: Node, latex: str) -> None:
    r"""`X^T X \preceq L I` says that its largest is at most L."""
    is_above = _is_a_gram_matrix(high)
    matrix, multiple = (high, low) if is_above else (low, high)
    extreme = scripted(Node("name", r"\lambda"), Node("word", "min" if is_above else "max"))
    if scales := factors(multiple)[:-1]:
        eigenvalue = joined("product", [extreme, bracketed(matrix, "()")])
        recorder.assume(eigenvalue, r"\ge" if is_above else r"\le", joined("product", scales), latex, "equation")


def by_a_coin(recorder: Recorder, name: Node, body: Node, latex: str) -> Node | None:
    """One value "with probability p" and another otherwise, as cases of a Bernoulli variable."""
    if body.kind != "cases" or len(body.children) != 2 or any(len(row.children) != 2 for row in body.children):
        return None
    (first, odds), (second, _) = (row.children for row in body.children)
    words, *lead = factors(terms_of(odds)[0])
    chance = joined("sum", [joined("product", lead), *terms_of(odds)[1:]])
    if not (lead and words.kind == "text" and WITH_PROBABILITY.fullmatch(words.text)):
        return None
    label = letter(core(name).text).lstrip("\\")
    coin = scripted(Node("name", f"coin{label}"), unscripted(name)[1])
    declare_law(recorder, coin, joined("product", [Node("word", "Bernoulli"), bracketed(chance, "()")]), latex)
    rows = Node("row", "", (first, relation(coin, "=", ONE))), Node("row", "", (second, EMPTY))
    return replace(body, children=rows)


def declare_law(recorder: Recorder, left: Node, law: Node, latex: str) -> None:
    r"""`X \sim \mathcal{N}(0, 1)`, which replaces any law that X had."""
    for node in items(left):
        if (parts := parts_of(node)) and not is_dots(node):
            earlier = recorder.known.premises_on([parts.stem])
            recorder.retire(old for old in earlier if old.quality == "random" and old.node == node)
            recorder.add(node, latex, quality="random", details=(law,))
    if len(drawn := items(left)) > 1 and all(map(lone_name, drawn)):  # each is drawn by itself
        recorder.add(left, latex, quality="independent")


def _is_a_gaussian(node: Node) -> bool:
    row = factors(node)
    if len(row) != 2 or row[0].text != r"\mathcal{N}" or row[1].kind != "group":
        return False
    return row[1].children[0].text == "," and len(items(row[1].children[0])) == 2


def _self_transposed(node: Node, other: Node) -> Node | None:
    base, below, above = unscripted(other)
    if above.text not in conventions.TRANSPOSE or lone_name(node) is None:
        return None
    return node if unscripted(node) == (base, below, EMPTY) or (node == base and below is EMPTY) else None


def declare_independent(recorder: Recorder, left: Node, right: Node, latex: str) -> None:
    r"""`X \perp Y \mid Z`. Between vectors that are not random it means orthogonal."""
    other, *given = items(right, ("|",))
    own = {letter(stem) for side in (left, other) for stem in stems(side)}
    is_of_vectors = own <= ORTHOGONAL or recorder.known.has_said("orthogonal") or "sum" in (left.kind, other.kind)
    if not given and is_of_vectors and all(text.islower() for text in own) and "list" not in (left.kind, other.kind):
        recorder.assume(bracketed(Node("list", ",", (left, other)), "<>"), "=", ZERO, latex, "equation")
    elif lone_name(left) and lone_name(other):
        details = tuple(node for part in given for node in items(part))
        recorder.add(joined("list", [left, other], ","), latex, quality="independent", details=details)
