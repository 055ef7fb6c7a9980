"""A name before a bracket: a function that is applied, an array that is indexed, or a factor."""

from collections.abc import Sequence
from dataclasses import replace

from derive.errors import UnsupportedError
from derive.meaning import choices, conventions, vocabulary
from derive.meaning.choices import Trait
from derive.meaning.drafting import complexes, conditions
from derive.meaning.drafting.draft import Callee, Derivative, Draft, Function
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.projections import draft_projection
from derive.meaning.drafting.scripts import decorate, function, pick, raise_to, times
from derive.meaning.knowledge import functionals, slots
from derive.meaning.knowledge.heads import brackets_of, with_parameters
from derive.meaning.knowledge.records import Defined
from derive.meaning.leibniz import has_derivative
from derive.meaning.names import (
    Name,
    Parts,
    as_inverse,
    bold,
    is_bold,
    is_capital,
    is_index,
    is_word,
    letter,
    lone_name,
    parts_of,
    without_square,
)
from derive.meaning.ranges import has_free
from derive.meaning.survey import Survey, key_of
from derive.meaning.trees import (
    SEPARATORS,
    bracketed,
    core,
    factors,
    is_argument,
    is_data,
    is_dots,
    items,
    neighbours,
    stems,
    terms_of,
    unscripted,
    unsigned,
)
from derive.syntax.tree import EMPTY, Node

# What these stand for before a bracket, until the document says otherwise.
KNOWN_FUNCTIONS = {r"\sigma": "sigmoid", r"\Gamma": "gamma"}
SPECTRA = {r"\lambda": "eigenvalues", r"\sigma": "singular_values"}
EXTREMES = ("max", "min")


def split_call(row: Sequence[Node], place: int) -> tuple[Parts, Node, Node] | None:
    """The name at a place, the bracket after it, and that bracket with its scripts."""
    following = row[place + 1] if place + 1 < len(row) else EMPTY
    bracket = core(following)
    if bracket.kind != "group" or bracket.text not in ("()", "[]", "{}") or not (parts := parts_of(row[place])):
        return None
    return parts, bracket, following


def draft_indicator(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    head, following = row[place], row[place + 1] if place + 1 < len(row) else EMPTY
    if core(head).text not in conventions.INDICATOR and head.text != "1":
        return None
    if head.kind == "script" and conditions.is_condition(head.children[1]):
        return Draft("indicator", (conditions.condition(drafter, head.children[1]),)), place + 1
    if head.kind != "script" and core(following).kind == "group" and conditions.is_condition(core(following)):
        draft = Draft("indicator", (conditions.condition(drafter, core(following)),))
        return decorate(drafter, draft, following), place + 2
    return None


def draft_call(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    found = split_call(row, place)
    if found is None:
        return None
    parts, bracket, following = found
    head, inside = core(row[place]), bracket.children[0]
    if head.kind == "word" and vocabulary.is_function(head.text) and not definition_of(drafter, parts, inside):
        return None
    if letter(parts.stem) in ("O", "o") and [letter(node.text).lower() for node in parts.subscripts] == ["p"]:
        raise UnsupportedError("an order in probability is not known to derive", bracket.span)
    if factors(core(parts.exponent))[0].text == r"\circ" and len(factors(core(parts.exponent))) > 1:
        raise UnsupportedError("a function that is applied several times is not known to derive", row[place].span)
    if projected := draft_projection(drafter, replace(parts, exponent=EMPTY), inside):
        return decorate(drafter, raise_to(drafter, projected, parts.exponent), following), place + 2
    if _is_conjugated(drafter, parts, inside):
        value = function("conjugate", apply_name(drafter, replace(parts, mark="", exponent=EMPTY), inside))
        drafter.reading.traits.add(Trait.FOREIGN_WORD)  # or it is the convex conjugate
        return decorate(drafter, raise_to(drafter, value, parts.exponent), following), place + 2
    if _is_of_signals(drafter, parts):
        drafter.reading.traits.add(Trait.FOREIGN_WORD)
    is_known = drafter.definition(drafter.name(parts)) or drafter.declaration(drafter.name(parts))
    if bracket.text == "[]" and inside.text.isdigit() and is_known:
        raise UnsupportedError("cannot tell whether this counts from 0 or from 1; write a subscript", bracket.span)
    if _may_be_an_entry(drafter, parts, bracket):
        raise UnsupportedError("cannot tell whether this is an entry or a product; write a subscript", bracket.span)
    if _is_indexed(drafter, parts, bracket):
        draft = drafter.named(replace(parts, subscripts=items(inside)))
    elif _is_applied(drafter, parts, bracket, head.kind == "word"):
        draft = apply_name(drafter, parts, inside)
    else:
        return None
    return decorate(drafter, draft, following), place + 2


def _is_of_signals(drafter: Drafter, parts: Parts) -> bool:
    """Dirac's delta, which no formula defines, or the conjugate of a function."""
    if parts == Parts(r"\delta") and not drafter.survey.is_bare(parts.stem):
        return drafter.knowledge.has_said("impulse") or not drafter.definition(Name(parts.stem))
    is_starred = parts.mark == "*" and not drafter.definition(function_name(drafter, parts))
    return is_starred and drafter.knowledge.has_said("complex")


def _is_conjugated(drafter: Drafter, parts: Parts, inside: Node) -> bool:
    """A star on a function whose formula has the imaginary unit."""
    if parts.mark != "*" or drafter.definition(function_name(drafter, parts)):
        return False
    defined = definition_of(drafter, replace(parts, mark=""), inside)
    return bool(defined and any(has_free(defined.body, unit) for unit in complexes.UNITS))


def as_function(drafter: Drafter, parts: Parts) -> Parts:
    """With its subscripts told apart into indices, labels and arguments, as its definition has them if it has one."""
    bare = replace(parts, primes=0, exponent=EMPTY) if parts.primes or parts.exponent is not EMPTY else parts
    if not parts.subscripts:
        return bare
    counts = range(1, len(parts.subscripts) + 1)
    if own := next((n for n in counts if drafter.definition(drafter.name(replace(bare, parameters=n)))), 0):
        return replace(bare, parameters=own)
    is_known = drafter.definition(drafter.name(bare)) or drafter.declaration(drafter.name(bare))
    indices = {text.rstrip("'") for text in drafter.indices}
    return bare if is_known else with_parameters(bare, _variables(drafter) - indices)


def _variables(drafter: Drafter) -> frozenset[str]:
    """The stems that the statement differentiates by, or has as values."""
    scripts = (unscripted(node) for node in drafter.statement.everything if node.kind == "script")
    by = {core(below).text for base, below, _ in scripts if base.text in (r"\nabla", r"\partial")}
    rows = (node.children for node in drafter.statement.everything if node.kind == "product")
    by |= {core(row[1]).text for row in rows if core(row[0]).text in ("d", r"\partial")}
    return frozenset(by | drafter.statement.values)


def function_name(drafter: Drafter, parts: Parts) -> Name:
    return drafter.name(as_function(drafter, parts))


def definition_of(drafter: Drafter, parts: Parts, inside: Node) -> Defined | None:
    return _with_formula(drafter, as_function(drafter, parts), inside)[1]


def formulas_of(drafter: Drafter, own: Parts) -> list[tuple[Parts, Defined]]:
    """Several densities may share a letter."""
    name, count = drafter.name(own), slots.MAX_DENSITIES if own.stem in conventions.DENSITY else 1
    return [
        (replace(own, unseen=slots.UNSEEN * number), defined)
        for number in range(count)
        if (defined := drafter.definition(slots.variant(name, number)))
    ]


def _with_formula(drafter: Drafter, own: Parts, inside: Node) -> tuple[Parts, Defined | None]:
    r"""`p(x \mid y)` and `p(y \mid x)` are different densities, though `f(x, y)` and `f(y, x)` are one function."""
    nodes = _arguments(own, inside)
    found = formulas_of(drafter, own)
    is_function = own.stem not in conventions.DENSITY or (len(found) == 1 and len(nodes) == own.parameters + 1)
    for parts, defined in found:
        if len(nodes) == len(defined.parameters) and defined is not drafter.within:
            if is_function or slots.is_over(defined, nodes, brackets_of(inside)):
                return parts, defined
    return own, None


def _arguments(parts: Parts, inside: Node) -> list[Node]:
    own = parts.subscripts[len(parts.subscripts) - parts.parameters :]
    return [*own, *(node for node in items(inside, SEPARATORS) if not is_data(node))]


def is_function_like(drafter: Drafter, node: Node) -> bool:
    parts = parts_of(node)
    if parts is None:
        return False
    if (declared := drafter.declaration(function_name(drafter, parts))) is not None:
        return declared.domain is not None
    is_usual = letter(parts.stem) in conventions.FUNCTION | {"l"} or is_word(parts.stem)
    return is_usual or is_defined_function(drafter, node) or bool(as_function(drafter, parts).parameters)


def is_defined_function(drafter: Drafter, node: Node) -> bool:
    parts = parts_of(node)
    defined = parts and parts.exponent is EMPTY and drafter.definition(function_name(drafter, parts))
    return bool(defined and defined.parameters)


def _may_be_an_entry(drafter: Drafter, parts: Parts, bracket: Node) -> bool:
    """`W(u, v)`, of a matrix that is not known to have two columns."""
    declared, nodes = drafter.declaration(drafter.name(parts)), items(bracket.children[0])
    is_a_matrix = declared and declared.domain is None and len(declared.dimensions) == 2
    is_a_pair = bracket.text == "()" and len(nodes) == 2 and all(map(lone_name, nodes))
    is_usual = letter(parts.stem) in conventions.FUNCTION
    return bool(declared and is_a_matrix and is_a_pair and not is_usual and declared.dimensions[1].text != "2")


def _is_indexed(drafter: Drafter, parts: Parts, bracket: Node) -> bool:
    """`x[c, t + k]` is an entry."""
    nodes = items(bracket.children[0])
    if bracket.text != "[]" or not parts.is_plain or parts.exponent is not EMPTY or is_word(parts.stem):
        return False
    if bracket.children[0].text.isdigit():
        return True  # nobody brackets a lone factor
    letters = conventions.SPARE_INDEX | drafter.indices
    has_index = any(inner.text in conventions.INDEX | drafter.indices for node in nodes for inner in node.walk())
    is_plain = len(nodes) > 1 or all(not node.children or node.kind == "sum" for node in nodes)
    return has_index and is_plain and all(is_index(node, letters) for node in nodes)


def _is_applied(drafter: Drafter, parts: Parts, bracket: Node, is_word_node: bool) -> bool:
    """What the document says of the name decides; then its use, here and in the section; and last its letter."""
    inside, name = bracket.children[0], function_name(drafter, parts)
    if parts.is_plain and parts.stem in drafter.bound:
        return False
    defined, declared = drafter.definition(name), drafter.declaration(name)
    is_usual = letter(parts.stem) in conventions.FUNCTION or is_word(parts.stem) or "@" in name.template
    if defined and defined.parameters and parts.is_plain and inside.kind == "sum":
        if Node("name", parts.stem) in map(unsigned, terms_of(inside)):
            return False  # in `s(1 - s)`, the name stands for its value
    if (defined and defined.parameters) or (declared and declared.domain is not None):
        return bracket.text == "()" or inside.kind == "list" or (bracket.text == "[]" and bool(lone_name(inside)))
    if parts.subscripts and _has_vector_value(drafter, replace(parts, subscripts=())):
        return True
    if not (defined or declared) and _is_of_a_spectrum(drafter, parts, inside):
        return True
    if (
        parts.subscripts
        and not (defined or declared)
        and "@" not in name.template
        and _is_an_array(drafter, parts.stem)
    ):
        return False
    if parts.exponent.text in conventions.TRANSPOSE or parts.stem in conventions.ONES | conventions.ZEROS:
        return False
    if inside.kind == "list":
        is_vector = bracket.text == "[]" or ((defined or declared) and not is_word_node)
        return not (is_vector and inside.text == "," and not is_usual)
    if bracket.text != "()" and not is_word_node:
        return False
    is_lone = lone_name(inside) is not None or inside.kind == "number"
    if (defined or (declared and declared.dimensions)) and _is_a_time(drafter, parts, inside):
        return True
    if defined:  # `J(w)` after `J = ...` is that same J, at w
        return (is_lone and is_usual) or functionals.pointwise(defined, inside) is not None
    if declared:  # a path `x(t)`
        return inside.text in conventions.TIME and bool(declared.dimensions)
    return _is_applied_by_use(drafter, parts, inside, is_usual, is_lone)


def _is_a_time(drafter: Drafter, parts: Parts, inside: Node) -> bool:
    """The bracket of `W(t + 1)` or `W(0)`, where the text also has `W(t)`."""
    first, *rest = terms_of(inside)
    if not (first.text in conventions.TIME | {"0"} and all(unsigned(term).text.isdigit() for term in rest)):
        return False
    key = key_of(parts)
    written = (*drafter.survey.arguments(key), drafter.knowledge.use(key).arguments or EMPTY)
    return any(node.text in conventions.TIME for node in written)


def _is_applied_by_use(drafter: Drafter, parts: Parts, inside: Node, is_usual: bool, is_lone: bool) -> bool:
    key, survey, own = key_of(parts), drafter.survey, letter(parts.stem)
    is_a_table = inside.text.isdigit() and (own == r"\pi" or len(set(survey.arguments(key))) > 1)
    if (inside.text == "0" or is_a_table) and not survey.is_bare(key):
        return True
    if parts.primes or (parts.upper.text == "()" and is_usual):
        usual = is_usual or is_lone
    elif parts.exponent.kind == "signed" and own in conventions.ACTIVATION - {r"\sigma", r"\rho"}:
        usual = True
    elif parts.exponent is not EMPTY and not (is_usual and is_lone):
        usual = False
    elif survey.is_bare(key) and not (is_usual and is_lone and not is_bold(parts.stem)):
        is_beside = any(is_shifted(inside, other) for other in survey.arguments(key))
        usual = (is_lone or is_beside) and inside.kind != "number" and own not in "ex"
    else:
        is_shown = any(map(lone_name, (*survey.arguments(key), *drafter.statement.arguments(key))))
        usual = is_usual or is_shown or drafter.knowledge.use(key).arguments is not None
    is_plainly_applied = not survey.is_bare(key) and any(map(lone_name, survey.arguments(key)))
    if usual and not is_word(parts.stem) and not parts.primes and own not in "fg" and not is_plainly_applied:
        is_once = len(set(survey.arguments(key))) == 1 and inside.kind == "sum"
        may_be_factor = is_once and (parts.subscripts or own not in conventions.ACTIVATION)
        return not drafter.choose(choices.AS_FACTOR if may_be_factor else choices.AS_PRODUCT)
    return usual or (not survey.is_bare(key) and drafter.choose(choices.AS_CALL))


def is_shifted(argument: Node, name: Node) -> bool:
    """`y(x + h)` beside `y(x)` shows that y is a function."""
    return argument.kind == "sum" and terms_of(argument)[0] == name and lone_name(name) is not None


def _is_an_array(drafter: Drafter, stem: str) -> bool:
    declared, defined = drafter.declaration(Name(stem)), drafter.definition(Name(stem))
    if declared and not drafter.knowledge.is_old(declared):
        return declared.domain is None and bool(declared.dimensions)
    if defined is None or defined.parameters or defined.is_example or drafter.knowledge.is_old(defined):
        return False
    return functionals.pointwise(defined, EMPTY) is None


def _is_of_a_spectrum(drafter: Drafter, parts: Parts, inside: Node) -> bool:
    r"""`\lambda_{\max}(X^\top X)`; but `\lambda_1 (A + B)` may be a weight."""
    if parts.stem not in SPECTRA or len(parts.subscripts) != 1 or inside.kind == "list":
        return False
    is_of_matrix = any(map(is_capital, stems(inside)))
    is_gram = inside.kind == "product" and len(set(stems(inside)) - {"T"}) == 1
    return is_of_matrix and (parts.subscripts[0].text in EXTREMES or is_gram)


def _has_vector_value(drafter: Drafter, parts: Parts) -> bool:
    declared = drafter.declaration(function_name(drafter, parts))
    return declared is not None and declared.domain is not None and len(declared.dimensions) == 1


def _is_a_path_of_vectors(drafter: Drafter, parts: Parts) -> bool:
    r"""`e_i(t)` beside `\|e(t)\|`."""
    if letter(parts.stem) in conventions.FUNCTION or not parts.subscripts or drafter.definition(drafter.name(parts)):
        return False
    norms = (factors(node.children[0]) for node in drafter.survey.everything if node.text == "‖‖")
    is_whole = any(len(row) == 2 and row[0].text == parts.stem and is_argument(row[1]) for row in norms)
    return is_whole and parts.subscripts[0].text in conventions.ENTRY_INDEX


def _vector_beside(drafter: Drafter, parts: Parts) -> str | None:
    r"""`\phi_j(x)` is an entry of `\boldsymbol\phi(x)`, or of a `\phi(x)` that is transposed."""
    survey, index = drafter.statement, parts.subscripts[0]
    if not is_index(index, drafter.indices) or drafter.definition(function_name(drafter, parts)) or is_bold(parts.stem):
        return None
    is_turned = any(
        (first.text == parts.stem and is_argument(second) and unscripted(second)[2].text in conventions.TRANSPOSE)
        or (second.text == parts.stem and unscripted(first)[2].text in conventions.TRANSPOSE)
        for first, second in neighbours(survey.everything)
    )
    if is_turned and survey.arguments(parts.stem):
        return parts.stem
    return bold(parts.stem) if survey.arguments(bold(parts.stem)) else None


def apply_name(drafter: Drafter, parts: Parts, inside: Node) -> Draft:
    """A function that the document defined, or one that is unknown, at what stands in its brackets."""
    if as_inverse(parts) is not parts:
        parts = as_inverse(parts)
        if not definition_of(drafter, parts, inside):
            drafter.reading.traits.add(Trait.FOREIGN_WORD)
    order, exponent = parts.primes, parts.exponent
    if parts.upper.text == "()" and not drafter.definition(function_name(drafter, parts)):
        bare, count = replace(parts, upper=EMPTY), parts.upper.children[0]
        is_primed = any(node.kind == "prime" and core(node).text == parts.stem for node in drafter.survey.everything)
        if drafter.definition(function_name(drafter, bare)) or count.text in ("n", "k") or is_primed:
            if count.kind != "number":
                raise UnsupportedError("a derivative of unknown order cannot be checked")
            parts, order = bare, int(count.text)
    if len(parts.subscripts) == 1 and not order and (whole := _vector_beside(drafter, parts)):
        return raise_to(drafter, pick(drafter, apply_name(drafter, Parts(whole), inside), parts.subscripts), exponent)
    has_entries = _has_vector_value(drafter, replace(parts, subscripts=())) or _is_a_path_of_vectors(drafter, parts)
    if len(parts.subscripts) == 1 and not order and has_entries:
        value = apply_name(drafter, replace(parts, subscripts=(), exponent=EMPTY), inside)
        return raise_to(drafter, pick(drafter, value, parts.subscripts), exponent)
    draft = _plain_call(drafter, as_function(drafter, parts), inside)
    if order:
        if len(items(inside, SEPARATORS)) != 1:
            raise UnsupportedError("a prime on a function of several arguments does not say which one changes")
        if draft.op not in ("call", "function"):
            raise UnsupportedError("cannot tell which argument this derivative is taken by")
        drafter.reading.traits.add(Trait.DERIVATIVE)
        draft = Draft("derived", (draft,), Derivative("prime", (len(draft.args) - 1,) * order))
    with drafter.by_entry():
        return raise_to(drafter, draft, exponent)


def _plain_call(drafter: Drafter, parts: Parts, inside: Node) -> Draft:
    if spread := _spread(drafter, parts, inside):
        return Draft("call", spread, Callee(drafter.mention(parts, is_whole=True), "", True))
    parts, formula = _with_formula(drafter, parts, inside)
    name, nodes = drafter.name(parts), _arguments(parts, inside)
    defined = drafter.definition(name)
    if not nodes:
        raise UnsupportedError("this function has no argument")
    if sum(map(is_dots, items(inside, SEPARATORS))) > 1 and any(map(has_derivative, drafter.statement.nodes)):
        raise UnsupportedError("cannot tell which of the arguments among the dots changes", inside.span)
    if letter(parts.stem) == "B" and parts.is_plain and len(nodes) == 2 and not (defined or drafter.declaration(name)):
        if r"\Gamma" in drafter.survey.texts or parts.stem != "B" or drafter.choose(choices.SPECIAL_FUNCTION):
            return _beta(drafter, *map(drafter.draft, nodes))
    if len(nodes) == 1 and not (defined or drafter.declaration(name)):
        if parts.stem in SPECTRA and (spectrum := _spectrum(drafter, parts, nodes[0])):
            return spectrum
        if parts.stem in KNOWN_FUNCTIONS and not (parts.parameters or parts.mark or drafter.is_own(parts.stem)):
            drafter.reading.traits.update([Trait.CONVENTION] * (parts.stem == r"\sigma"))
            with drafter.by_entry():
                return function(KNOWN_FUNCTIONS[parts.stem], drafter.draft(nodes[0]))
    if defined and (applied := functionals.pointwise(defined, inside)):
        with drafter.elsewhere(Survey((applied,)), drafter.bound, defined):
            return drafter.draft(bracketed(applied))
    if formula and (of_function := functionals.with_functions(formula, nodes)):
        with drafter.elsewhere(Survey((of_function,)), drafter.bound, formula):
            return drafter.draft(bracketed(of_function))
    if formula and functionals.cannot_follow(drafter.knowledge, formula, nodes, drafter.survey.drawn):
        formula = None
    parameters = defined.parameters if defined and len(defined.parameters) == len(nodes) else [EMPTY] * len(nodes)
    arguments = [_argument(drafter, node, parameter) for node, parameter in zip(nodes, parameters, strict=True)]
    if not (defined or drafter.reading.is_asked):  # the θ of `Q^{\pi_\theta}`
        arguments += [
            drafter.draft(Node("name", own)) for own in sorted(conventions.PARAMETER) if f"_{{{own}}}" in parts.mark
        ]
    is_a_link = parts.is_plain and inside.kind == "name" and Node("name", parts.stem) in drafter.survey.links
    callee = Callee(drafter.mention(parts, is_whole=True), brackets_of(inside), formula is not None, is_a_link)
    return Draft("call", tuple(arguments), callee)


def _spread(drafter: Drafter, parts: Parts, inside: Node) -> tuple[Draft, ...]:
    """A function of two numbers is applied to the vector that lists them."""
    function_, vector = (
        drafter.definition(drafter.name(parts)),
        (name := lone_name(inside)) and drafter.definition(name),
    )
    if not (function_ and vector) or len(function_.parameters) < 2 or function_.head.brackets:
        return ()
    cells = tuple(cell for row in vector.body.children for cell in row.children if cell.kind != "empty")
    if vector.body.kind not in ("matrix", "group") or cells != function_.parameters:
        return ()
    return tuple(pick(drafter, drafter.draft(inside), (Node("number", str(n)),)) for n in range(1, len(cells) + 1))


def _beta(drafter: Drafter, first: Draft, second: Draft) -> Draft:
    drafter.reading.traits.add(Trait.CONVENTION)
    both = times(function("gamma", first), function("gamma", second))
    return Draft("divide", (both, function("gamma", Draft("add", (first, second)))))


def _argument(drafter: Drafter, node: Node, parameter: Node) -> Draft:
    """A function of a variance is kept as one of its root."""
    if without_square(parameter) is parameter:
        return drafter.draft(node)
    root = without_square(node)
    return function("sqrt", drafter.draft(node)) if root is node else drafter.draft(root)


def _spectrum(drafter: Drafter, parts: Parts, matrix: Node) -> Draft | None:
    r"""`\lambda_i(A)`, `\lambda_{\max}(A)` and `\sigma_1(A)`."""
    if len(parts.subscripts) != 1 or not any(map(is_capital, stems(matrix))):
        return None
    which = parts.subscripts[0]
    values = Draft("function", (drafter.draft(matrix),), Function(SPECTRA[parts.stem]))
    drafter.reading.traits.add(Trait.CONVENTION)
    if which.text in EXTREMES:
        return function(which.text, values)
    return pick(drafter, values, (which,)) if is_index(which, drafter.indices) else None
