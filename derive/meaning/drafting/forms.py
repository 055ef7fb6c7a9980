"""A rule for each kind of node but sums and products."""

from dataclasses import replace
from fractions import Fraction

from derive.core import build
from derive.core.term import HALF, IMAGINARY, INFINITY, MINUS_ONE, ONE, PI, TRUE, ZERO, E
from derive.errors import LimitError, UnsupportedError
from derive.meaning import choices, conventions, leibniz
from derive.meaning.choices import Trait
from derive.meaning.drafting import (
    averages,
    binders,
    calls,
    complexes,
    conditions,
    derivatives,
    ellipses,
    moments,
    norms,
    rows,
)
from derive.meaning.drafting.draft import ALL, Bars, Draft, Function, Run, constant
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.functions import ENTRYWISE_COMPANY
from derive.meaning.drafting.numerals import MAX_DIGITS, as_a_mantissa, may_have_thousands, with_its_base
from derive.meaning.drafting.scripts import adjoint, decorate, double_factorial, function, raise_to, times
from derive.meaning.drafting.unapplied import draft_unapplied
from derive.meaning.names import Name, Parts, is_bold, is_capital, is_index, letter, parts_of, split_subscripts, squared
from derive.meaning.ranges import OVER, is_subscript, ranges_of
from derive.meaning.survey import Survey
from derive.meaning.trees import (
    core,
    factors,
    is_argument,
    is_dots,
    items,
    joined,
    mentions,
    neighbours,
    scripted,
    spell,
    swap,
    terms_of,
    unscripted,
    unsigned,
)
from derive.syntax.tree import EMPTY, Node

EITHER_SIGN = build.cases(ONE, build.rel(build.sym(r"\pm"), ">", ZERO), MINUS_ONE, TRUE)
FILLERS = {
    **dict.fromkeys(conventions.ONES, "ones"),
    **dict.fromkeys(conventions.ZEROS, "zeros"),
    **dict.fromkeys(conventions.IDENTITY, "identity"),
}


def draft_number(drafter: Drafter, node: Node) -> Draft:
    if len(node.text) > MAX_DIGITS or len(node.text.lower().partition("e")[2]) > 4:
        raise LimitError(f"a number has more than {MAX_DIGITS} digits")
    return constant(build.num(as_a_mantissa(drafter, node) or (int if node.text.isdecimal() else Fraction)(node.text)))


def draft_symbol(drafter: Drafter, node: Node) -> Draft:
    if node.text != r"\infty":
        raise UnsupportedError(f"cannot read {'this pattern of dots' if is_dots(node) else node.text} here")
    return constant(INFINITY)


def draft_signed(drafter: Drafter, node: Node) -> Draft:
    inner = drafter.draft(node.children[0])
    if node.text != "-":
        sides = [{own.text for own in side.walk()} for side in drafter.statement.nodes]
        if (
            len(sides) < 2
            or drafter.survey is not drafter.statement
            or any(texts.isdisjoint((r"\pm", r"\mp")) for texts in sides)
        ):
            raise UnsupportedError(f"{node.text} stands for two formulas; write each by itself")
        drafter.reading.traits.add(Trait.FOREIGN_WORD)  # or the sides may only have the same two values
        drafter.reading.remarks["the upper signs together, and the lower"] = None
        return times(constant(EITHER_SIGN if node.text == r"\pm" else build.neg(EITHER_SIGN)), inner)
    return constant(build.neg(inner.data)) if inner.op == "term" and inner.data.op == "num" else Draft("neg", (inner,))


def draft_fraction(drafter: Drafter, node: Node) -> Draft:
    if leibniz.split_fraction(node):
        return rows.draft_product(drafter, node)
    with drafter.by_entry(drafter.is_by_entry or node.children[1].kind == "root"):
        return Draft("divide", tuple(map(drafter.draft, node.children)))


def draft_root(drafter: Drafter, node: Node) -> Draft:
    radicand, degree = node.children
    if degree.kind == "empty":
        return Draft("function", (drafter.draft(radicand),), Function("sqrt", drafter.is_by_entry))
    return Draft("root", (drafter.draft(radicand), drafter.draft(degree)))


def draft_binomial(drafter: Drafter, node: Node) -> Draft:
    return Draft("binomial", tuple(map(drafter.draft, node.children)))


def draft_decorated(drafter: Drafter, node: Node) -> Draft:
    """A name, or anything with scripts, primes or a postfix sign."""
    if rows.is_operator(core(node)):
        return rows.draft_product(drafter, node)
    if spell(node) in drafter.bound:
        return Draft("bound", (), spell(node))
    if _is_a_binomial(drafter, node):
        return Draft("binomial", tuple(map(drafter.draft, unscripted(node)[1:])))
    if parts := parts_of(node):
        return _named(drafter, parts)
    if node.kind == "accent" and complexes.is_conjugated(drafter, node):
        return function("conjugate", drafter.draft(node.children[0]))
    if node.kind == "accent" and (mean := averages.as_a_mean(drafter, node)):
        drafter.reading.traits.add(Trait.CONVENTION)
        return drafter.draft(mean)
    if node.kind == "accent":
        raise UnsupportedError(f"cannot read {node.text} over more than a name")
    base, below, above = unscripted(node)
    if node.kind == "script" and base.kind == "product" and base.children[-1].kind == "group":
        # Braces are not seen, so in `{X (A)}^{-1}` the power is on the bracket.
        return drafter.draft(replace(base, children=(*base.children[:-1], scripted(base.children[-1], below, above))))
    if (value := with_its_base(node)) is not None:
        return constant(build.num(value))
    if node.kind == "script" and base.text == "1" and below.kind == "chain":
        return raise_to(drafter, Draft("indicator", (conditions.condition(drafter, below),)), above)
    if node.kind == "script" and base.text == "1" and below.kind == "name":  # ones, or an indicator
        ones = Draft("filler", (drafter.index(below),), "ones") if below.text in conventions.SIZE else None
        return raise_to(drafter, ones or drafter.named(Parts("1", (below,)), is_whole=True), above)
    if node.kind == "script" and base.kind == "group":
        has_limits = (
            base.text == "[]" and EMPTY not in (below, above) and above.text not in (*conventions.TRANSPOSE, "2")
        )
        if base.text == ".|" or (below.kind == "chain" and base.text == "[]") or has_limits:
            return _evaluated(drafter, base, below, above)
        if base.text == "‖‖" or (base.text == "||" and below is not EMPTY):
            return raise_to(drafter, norms.draft_norm(drafter, base.children[0], below), above)
        if base.text == "<>" and below is not EMPTY:
            return raise_to(drafter, norms.draft_angles(drafter, base.children[0], below), above)
    if node.kind == node.children[0].kind == "postfix" and node.text == node.children[0].text == "!":
        return double_factorial(drafter, node.children[0].children[0])
    if node.kind == "prime":
        return Draft("primed", (drafter.draft(node.children[0]),), len(node.text))
    return decorate(drafter, drafter.draft(node.children[0]), replace(node, children=(EMPTY, *node.children[1:])))


def _is_a_binomial(drafter: Drafter, node: Node) -> bool:
    base, below, above = unscripted(node)
    if (
        letter(base.text) != "C"
        or EMPTY in (below, above)
        or above.text in conventions.TRANSPOSE
        or below.kind == "list"
    ):
        return False
    is_whole = all(one.kind in ("name", "number") for end in (below, above) for one in map(unsigned, terms_of(end)))
    return is_whole and not drafter.reading.is_asked and drafter.choose(choices.C_AS_BINOMIAL)


def _named(drafter: Drafter, parts: Parts) -> Draft:
    if unapplied := draft_unapplied(drafter, parts):
        return unapplied
    own = parts if parts.exponent is EMPTY else replace(parts, exponent=EMPTY)
    is_known = _is_known(drafter, own)
    if parts.exponent.text in conventions.TRANSPOSE and not is_known and _is_of_the_transpose(drafter, own):
        return _value(drafter, replace(own, subscripts=split_subscripts(own.subscripts)[::-1]))
    if own.subscripts and not is_known and own.stem.startswith(r"\bar"):
        own = averages.without_its_size(drafter, own)
    if parts.upper.text == "()" and parts.upper.children[0].kind == "sum" and drafter.choose(choices.BRACKETED_POWER):
        base = raise_to(drafter, _value(drafter, replace(own, upper=EMPTY)), parts.upper)
    elif not is_known and (square := squared(own)) and _is_variance(drafter, square):
        exponent = int(parts.exponent.text) if parts.exponent.text.isdigit() else None
        base = drafter.named(square, is_whole=True)
        if exponent and exponent % 2 == 0:
            return base if exponent == 2 else Draft("entry_power", (base, constant(build.num(exponent // 2))))
        base = Draft("entry_power", (base, constant(HALF)))
    elif not is_known and (plain := complexes.unconjugated(drafter, own)):
        is_a_matrix = own.mark == "*" and norms.is_matrix(drafter, plain)
        base = adjoint(_value(drafter, plain)) if is_a_matrix else function("conjugate", _value(drafter, plain))
    elif slope := derivatives.marked_as_slope(drafter, parts):
        base = slope
    elif not is_known and parts.primes == 1 and _is_transposed_by_prime(drafter, parts):
        base = Draft("transpose", (_value(drafter, replace(own, primes=0)),))
    elif not is_known and _is_adjoint(drafter, own):
        base = Draft("transpose", (_value(drafter, replace(own, mark="")),))
    elif not is_known and _is_pseudo_inverse(drafter, own):
        base = Draft("function", (_value(drafter, replace(own, mark="")),), Function("pinv"))
    else:
        is_conjugate = parts.exponent.text == "H" or (parts.mark == "*" and drafter.knowledge.has_said("complex"))
        if is_conjugate or (not is_known and parts.mark in ("+", r"\dagger", "-")):
            drafter.reading.traits.add(Trait.FOREIGN_WORD)
        if not is_known and parts.primes:
            drafter.reading.traits.add(Trait.PRIMED_VARIABLE)
        base = _value(drafter, own)
    return raise_to(drafter, base, parts.exponent)


def _is_adjoint(drafter: Drafter, parts: Parts) -> bool:
    """A star on a matrix that is a factor, as in `U V^*`, may be no label."""
    if parts.mark != "*" or not is_capital(parts.stem) or drafter.reading.is_asked:
        return False
    rows = (node.children for node in drafter.survey.everything if node.kind == "product")
    is_a_factor = any(core(node).text == parts.stem and unscripted(node)[2].text == "*" for row in rows for node in row)
    return (
        is_a_factor and norms.is_matrix(drafter, replace(parts, mark="")) and drafter.choose(choices.STAR_AS_TRANSPOSE)
    )


def _is_of_the_transpose(drafter: Drafter, parts: Parts) -> bool:
    """`W_{ij}^T` is `W_{ji}`, unless it is a block."""
    places = split_subscripts(parts.subscripts)
    if len(places) != 2 or not all(node.kind == "name" and is_index(node, drafter.indices) for node in places):
        return False
    declared = drafter.declaration(Name(parts.stem))
    return (
        len(declared.dimensions) == 2
        if declared
        else is_capital(parts.stem) and drafter.choose(choices.ENTRY_OF_TRANSPOSE)
    )


def _is_pseudo_inverse(drafter: Drafter, parts: Parts) -> bool:
    is_likely = parts.mark == r"\dagger" or drafter.knowledge.use(parts.stem).is_matrix or _is_factored(drafter, parts)
    is_likely &= is_capital(parts.stem) and not drafter.knowledge.has_said("complex")
    return parts.mark in ("+", r"\dagger") and (is_likely or norms.is_matrix(drafter, replace(parts, mark="")))


def _is_factored(drafter: Drafter, parts: Parts) -> bool:
    defined = drafter.definition(Name(parts.stem))
    return defined is not None and bool(Survey((defined.body,)).matrices)


def _is_known(drafter: Drafter, parts: Parts) -> bool:
    name = drafter.name(parts)
    return bool(drafter.declaration(name) or drafter.definition(name))


def _is_variance(drafter: Drafter, square: Parts) -> bool:
    defined = drafter.definition(drafter.name(square))
    return defined is not None and not moments.is_named_moment(square)


def _is_transposed_by_prime(drafter: Drafter, parts: Parts) -> bool:
    """In `X'X`, `w'x` and `x x'`, a prime on an array that stands beside another factor is a transpose."""
    declared = drafter.declaration(drafter.name(replace(parts, primes=0, exponent=EMPTY)))
    if declared and (not declared.dimensions or declared.domain is not None):
        return False
    pairs = list(neighbours(drafter.survey.everything))
    after = [second for first, second in pairs if parts_of(first) == parts and second.kind != "operator"]
    if declared and after:
        return True
    before = [first for first, second in pairs if parts_of(second) == parts]
    beside = [other for other in map(parts_of, (*after, *before)) if other]
    if any(node.text in conventions.TRANSPOSE for node in drafter.survey.everything if node.kind != "name"):
        return False
    if is_bold(parts.stem) or parts.stem.startswith(r"\mathbb"):
        return any(is_bold(other.stem) or other.stem.startswith(r"\mathbb") for other in beside)
    is_likely = any(is_capital(one.stem) for other in beside for one in (parts, other))
    is_likely |= bool(after or before) and choices.PRIME_AS_TRANSPOSE in drafter.reading.choices
    return is_likely and not drafter.reading.is_asked and drafter.choose(choices.PRIME_AS_TRANSPOSE)


def _value(drafter: Drafter, parts: Parts) -> Draft:
    if parts.is_plain and parts.stem in drafter.bound:
        return Draft("bound", (), parts.stem)
    if moments.is_named_moment(parts):
        return moments.named_moment(drafter, parts)
    if path := _function_as_value(drafter, parts):
        return path
    if _is_known(drafter, parts):
        return _declared_filler(drafter, parts) or drafter.named(parts)
    if parts.is_plain and len(parts.stem) == 2 and drafter.survey.values.issuperset(parts.stem):  # `lr` beside l and r
        return times(*(_value(drafter, Parts(text)) for text in parts.stem))
    if moment := moments.by_its_letter(drafter, parts):
        return moment
    return _constant(drafter, parts) or _at_example(drafter, parts) or drafter.named(parts)


def _declared_filler(drafter: Drafter, parts: Parts) -> Draft | None:
    r"""`\mathbf{1} \in \mathbb{R}^n` only gives its size. An I that is not square is an image."""
    name = drafter.name(parts)
    declared = drafter.declaration(name) if parts.stem in FILLERS and not drafter.definition(name) else None
    if declared is None or declared.domain is not None or len(declared.dimensions) not in (1, 2):
        return None
    if name.patterns - {"n", "m"}:
        return None  # one of a family
    if parts.stem in conventions.IDENTITY and declared.dimensions[:1] != declared.dimensions[1:]:
        return None
    is_sized = EMPTY not in declared.dimensions and not drafter.knowledge.is_old(declared)
    if is_sized:
        drafter.reading.traits.add(Trait.OLD_DECLARATION)  # elsewhere it has whatever size it needs
    sizes = declared.dimensions if is_sized and not drafter.choose(choices.NEW_SHAPES) else ()
    return Draft("filler", tuple(map(drafter.index, sizes)), FILLERS[parts.stem])


def _function_as_value(drafter: Drafter, parts: Parts) -> Draft | None:
    """A function that was declared, and is written bare, is at the arguments that it has beside it."""
    declared = drafter.declaration(Name(parts.stem))
    if not (declared and declared.domain) or drafter.definition(declared.name) or parts.primes or parts.mark:
        return None
    if parts.is_plain or (declared.dimensions and not _is_known(drafter, parts)):
        for inside in (*drafter.survey.arguments(parts.stem), *drafter.statement.arguments(parts.stem))[:1]:
            if not mentions(inside, parts.stem):
                return calls.apply_name(drafter, parts, inside)
    return None


def _constant(drafter: Drafter, parts: Parts) -> Draft | None:
    if parts.upper is not EMPTY or parts.mark or parts.primes:
        return None
    if parts.is_plain and parts.stem in ("e", r"\pi") and not _is_used_as_array(drafter, parts.stem):
        is_a_name = _is_noise(drafter) if parts.stem == "e" else _is_a_chance(drafter)
        return None if is_a_name else constant(E if parts.stem == "e" else PI)
    if (
        parts.stem in conventions.INDICATOR
        and len(parts.subscripts) == 1
        and moments.is_an_event(drafter, parts.subscripts[0])
    ):
        return Draft("indicator", (moments.draft_event(drafter, parts.subscripts[0]),))
    if parts.is_plain and letter(parts.stem) in complexes.UNITS and complexes.is_imaginary(drafter, letter(parts.stem)):
        return constant(IMAGINARY)
    subscripts = split_subscripts(parts.subscripts)
    if parts.stem == r"\delta" and len(subscripts) == 2 and r"\Delta" not in drafter.statement.values:
        if not _is_known(drafter, Parts(r"\delta")) and all(
            not node.children or node.kind == "sum" for node in subscripts
        ):
            return Draft("indicator", (Draft("rel", tuple(map(drafter.index, subscripts)), "="),))
    if letter(parts.stem) == "e" and len(subscripts) == 1 and _is_basis_vector(drafter, parts):
        return Draft("basis", (drafter.index(subscripts[0]),), drafter.mention(parts))
    if parts.stem not in FILLERS or (parts.stem in conventions.IDENTITY and _is_counted(drafter, parts)):
        return None
    sizes = (node for subscript in parts.subscripts for node in factors(subscript) if node.kind != "operator")
    return Draft("filler", tuple(map(drafter.index, sizes)), FILLERS[parts.stem])


def _is_noise(drafter: Drafter) -> bool:
    """An `e` that was given a law or a meaning, and has no exponent but a number."""
    powers = (above for base, _, above in map(unscripted, drafter.survey.everything) if base.text == "e")
    is_given = drafter.is_own("e") or bool(drafter.knowledge.law_of(Node("name", "e")))
    return (is_given or _is_a_parameter(drafter, "e")) and all(one.kind in ("number", "empty") for one in powers)


def _is_a_parameter(drafter: Drafter, stem: str) -> bool:
    """The e in a formula for `L(e)`, and that of `L'(e)` after it."""
    name = Node("name", stem)
    if drafter.within and name in drafter.within.parameters:
        return True
    for head, bracket in neighbours(drafter.survey.everything):
        if is_argument(bracket) and name in items(core(bracket).children[0]) and (parts := parts_of(head)):
            defined = drafter.definition(calls.function_name(drafter, replace(parts, primes=0, exponent=EMPTY)))
            if defined and name in defined.parameters and mentions(defined.body, stem):
                return True
    return False


def _is_a_chance(drafter: Drafter) -> bool:
    r"""Beside a prior π, that of `2 \pi` is still the constant."""
    is_doubled = any(
        (first.text, second.text) == ("2", r"\pi") for first, second in neighbours(drafter.survey.everything)
    )
    ranges = (
        below
        for base, below, _ in map(unscripted, drafter.survey.everything)
        if base.kind == "word" and base.text in OVER
    )
    is_chosen = any(below.text == r"\pi" or below.children[:1] == (Node("name", r"\pi"),) for below in ranges)
    return not is_doubled and (is_chosen or drafter.is_own(r"\pi"))


def _is_used_as_array(drafter: Drafter, stem: str) -> bool:
    scripts = (unscripted(node) for node in drafter.survey.everything)
    return any(
        (base.text == stem and above.text == r"\top") or (base.text == "‖‖" and base.children[0].text == stem)
        for base, _, above in scripts
    )


def _is_basis_vector(drafter: Drafter, parts: Parts) -> bool:
    """`e_y` beside a softmax. Elsewhere an `e_i` is as often an error or a score."""
    which = parts.subscripts[0]
    is_class = letter(core(which).text) in ("y", "a", "c") or is_index(which, drafter.indices)
    is_spoken = "softmax" in drafter.survey.texts or drafter.knowledge.has_said("basis") or not is_index(which)
    is_spoken |= letter(core(which).text) in ("y", "a")  # as `derive` prints it
    is_spoken = is_spoken or _is_a_step_along(drafter, which)
    return is_class and is_spoken and not _is_known(drafter, Parts(parts.stem))


def _is_a_step_along(drafter: Drafter, index: Node) -> bool:
    r"""`f(x + h e_i)`, beside a derivative by `x_i`."""
    variables = (name for one in drafter.statement.derivatives for name in one.variables)
    moved = {core(name) for name in variables if unscripted(name)[1] == index}
    sums = (node for own in drafter.survey.applied.values() for node in own if node.kind == "sum")
    return any(node.children[0] in moved for node in sums)


def _is_counted(drafter: Drafter, parts: Parts) -> bool:
    """`I_n` is an identity of a size, and `I_k` beside other names with k is one of a family."""
    if not parts.subscripts:
        return False
    which = parts.subscripts[0]
    if len(split_subscripts(parts.subscripts)) > 1 and not _is_known(drafter, Parts(parts.stem)):
        return True
    others = [unscripted(node) for node in drafter.survey.everything]
    if which.text.isdigit() and any(base.text == parts.stem and below.text in ("0", "1") for base, below, _ in others):
        return True  # the terms of a bound
    if any(
        base.text == parts.stem and below == which and above.text in conventions.ITERATION
        for base, below, above in others
    ):
        return True
    is_shared = any(below == which and base.text not in FILLERS for base, below, _ in others)
    return which.text in drafter.bound | {"i", "j", "t"} or (is_shared and which.text in conventions.INDEX - {"n", "m"})


def _at_example(drafter: Drafter, parts: Parts) -> Draft | None:
    r"""After `\hat y = w^\top x`, `\hat y^{(i)}` is that at `x^{(i)}`."""
    if parts.upper.text != "()" or not parts.stem.startswith(r"\hat") or not drafter.name(parts).patterns:
        return None
    defined = drafter.definition(drafter.name(replace(parts, upper=EMPTY)))
    if not defined or defined.parameters or defined is drafter.within:
        return None
    inputs = {node for node in defined.body.walk() if node.kind == "name" and letter(node.text) == "x"}
    is_scripted = any(node.kind == "script" and core(node) in inputs for node in defined.body.walk())
    if len(inputs) != 1 or is_scripted or not drafter.choose(choices.AT_EXAMPLE):
        return None
    name = inputs.pop()
    return drafter.draft(swap(defined.body, name, scripted(name, EMPTY, parts.upper)))


def _evaluated(drafter: Drafter, bracket: Node, below: Node, above: Node) -> Draft:
    r"""`f|_{x = a}`, `[F(x)]_a^b`, and the column `[x_i]_{i=1}^n`."""
    inside = bracket.children[0]
    ranges, counts = ranges_of(scripted(bracket, below, above)) or [], items(above)
    if bracket.text == "[]" and len(ranges) == len(counts) > 0 and ranges[-1].low.text == "1":
        letters = tuple(found.index for found in ranges)
        if len(letters) > 1 or letters[0] in conventions.INDEX or is_subscript(inside, letters[0]):
            sizes = tuple(map(drafter.index, counts))
            with drafter.binding(letters):
                return Draft("run", (drafter.draft(inside), *sizes), Run(letters))
    draft = drafter.draft(inside)
    if above is not EMPTY:
        variable = drafter.draft(below.children[0]) if below.kind == "chain" else ALL
        ends = (drafter.draft(end.children[2] if end.kind == "chain" else end) for end in (below, above))
        return Draft("between", (draft, variable, *ends))
    if below.kind not in ("chain", "list") and (moved := _only_variable(inside)):
        return Draft("at", (draft, drafter.draft(moved), drafter.draft(below)))
    for setting in items(below):
        if setting.kind != "chain" or setting.children[1].text != "=":
            raise UnsupportedError("cannot tell where this is evaluated", below.span)
        draft = Draft("at", (draft, drafter.draft(setting.children[0]), drafter.draft(setting.children[2])))
    return draft


def _only_variable(node: Node) -> Node | None:
    r"""The x of `\nabla_x f |_{a}`."""
    rows = [factors(inner) for inner in node.walk() if inner.kind == "product" or inner is node]
    tails = (joined("product", row[place:]) for row in rows for place in range(len(row)))
    found = set(filter(None, map(leibniz.variable_of_derivative, tails)))
    return found.pop() if len(found) == 1 else None


def draft_group(drafter: Drafter, node: Node) -> Draft:
    inside = node.children[0]
    match node.text:
        case "||":
            return _bars(drafter, inside)
        case "‖‖":
            return norms.draft_norm(drafter, inside, EMPTY)
        case "⌊⌋" | "⌈⌉":
            return function("floor" if node.text == "⌊⌋" else "ceil", drafter.draft(inside))
        case "<>":
            return norms.draft_angles(drafter, inside)
        case "[]" if _is_a_shape(inside):
            raise UnsupportedError("this is a shape, and no value")
        case "[]" | "()" if inside.kind == "chain":
            return Draft("indicator", (conditions.condition(drafter, inside),))
        case "()" | "[]" if inside.kind == "list" and inside.text in ",;":
            cells = items(inside, (",", ";"))
            if any(map(is_dots, cells)):
                return ellipses.draft_listed(drafter, node)
            if inside.text == ";" and cells == inside.children:
                return Draft("matrix", tuple(map(drafter.draft, cells)), 1)
            if node.text == "()" and norms.is_an_inner_product(drafter, inside):
                return norms.draft_angles(drafter, inside)
            if may_have_thousands(cells):
                raise UnsupportedError("cannot tell whether these commas part a list or thousands; write {,} for those")
            if any(unscripted(cell)[2].text in conventions.TRANSPOSE for cell in cells):  # rows, side by side
                return Draft("matrix", tuple(map(drafter.draft, cells)), len(cells))
            is_stacked = drafter.within is not None and not is_capital(drafter.within.name.stem)
            return Draft("list", tuple(map(drafter.draft, cells)), Run(is_listed=True, is_stacked=is_stacked))
        case "()" | "[]" if columns := ellipses.columns_in(drafter, node):
            return ellipses.draft_run(drafter, columns, across=True)
        case "()" | "[]" | "{}" if inside.kind != "list" and (node.text != "{}" or inside.children):
            return drafter.draft(inside)
    raise UnsupportedError("sets and intervals cannot be read as values")


def _is_a_shape(inside: Node) -> bool:
    r"""`[1 \times d]`."""
    row = factors(inside)
    is_of_sizes = all(core(node).text.isdigit() or core(node).text in conventions.SIZE for node in row[::2])
    return (
        len(row) == 3 and row[1].text == r"\times" and is_of_sizes and any(node.kind != "number" for node in row[::2])
    )


def _bars(drafter: Drafter, inside: Node) -> Draft:
    parts = parts_of(inside)
    if count := binders.count_of_members(drafter, inside):
        return count
    if parts and not drafter.declaration(Name(parts.stem)):
        if parts.stem.startswith(r"\mathcal") or (parts.stem == letter(parts.stem) and drafter.survey.is_set(inside)):
            return binders.set_size(inside)
    has_company = not drafter.statement.texts.isdisjoint(ENTRYWISE_COMPANY | {r"\odot"})
    return Draft("bars", (drafter.draft(inside),), Bars("", drafter.is_by_entry, has_company))


def draft_matrix(drafter: Drafter, node: Node) -> Draft:
    grid = [row.children for row in node.children if any(cell.kind != "empty" for cell in row.children)]
    if any(is_dots(cell) for row in grid for cell in row):
        draft = ellipses.draft_grid(drafter, grid)
    elif not grid or len({len(row) for row in grid}) > 1:
        raise UnsupportedError("the rows of this matrix differ in length")
    else:
        draft = Draft("matrix", tuple(drafter.draft(cell) for row in grid for cell in row), len(grid[0]))
        if node.text == "()" and list(map(len, grid)) == [1, 1] and _may_be_binomial(drafter):
            return Draft("binomial", draft.args)
    if node.text in ("||", "‖‖"):
        return function("det", draft) if node.text == "||" else Draft("norm", (draft, ALL), Bars())
    return draft


def _may_be_binomial(drafter: Drafter) -> bool:
    """A column of two in round brackets is one, where a sum runs over a letter of it or a factorial is beside it."""
    cells = (cell for node in drafter.survey.everything if node.kind == "matrix" for cell in node.walk())
    has_index = any(cell.text in drafter.survey.summed for cell in cells) and not any(
        node.kind == "script" and node.children[0].kind == "name" and node.children[1].kind != "empty"
        for node in drafter.survey.everything
    )
    return has_index or "!" in drafter.survey.texts or _has_only_counts(drafter)


def _has_only_counts(drafter: Drafter) -> bool:
    """Every column has n above and some count below, and nothing else in the formula is an array."""
    rows = [node.children for node in drafter.survey.everything if node.kind == "matrix"]
    names = {node.text for node in drafter.survey.everything if node.kind == "name"}
    return names <= set("nmkrij") and all(len(own) == 2 and mentions(own[0], "n") for own in rows)


def draft_cases(drafter: Drafter, node: Node) -> Draft:
    branches: list[Draft] = []
    for row in node.children:
        value, test = (*row.children, EMPTY)[:2]
        branches += [
            drafter.draft(value),
            constant(TRUE) if test.kind == "empty" else conditions.condition(drafter, test),
        ]
    if not branches:
        raise UnsupportedError("these cases are empty")
    return Draft("cases", tuple(branches))
