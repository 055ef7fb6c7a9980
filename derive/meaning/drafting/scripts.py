"""What hangs on a value: a subscript that picks from it, a power, a transpose, a factorial."""

from dataclasses import replace
from fractions import Fraction

from derive.core import build
from derive.core.term import HALF, MINUS_ONE, ONE, PI, TWO, E
from derive.errors import UnsupportedError
from derive.meaning import choices, conventions
from derive.meaning.drafting.complexes import has_complex_arrays
from derive.meaning.drafting.draft import ALL, ARITHMETIC, Draft, Function, constant
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.names import split_subscripts
from derive.meaning.trees import factors, items, joined, terms_of, unbracketed, unscripted, unsigned
from derive.syntax.tree import EMPTY, Node

OF_A_RATE = frozenset(r"\alpha \beta \gamma \delta \epsilon \varepsilon \eta \kappa \lambda \mu \rho L c m n T".split())


def function(name: str, *arguments: Draft) -> Draft:
    return Draft("function", arguments, Function(name, by_entry=True))


def adjoint(array: Draft) -> Draft:
    return Draft("transpose", (function("conjugate", array),), True)


def times(*parts: Draft) -> Draft:
    return Draft("product", parts, ("",) * len(parts))


def in_its_unit(drafter: Drafter, nats: Draft) -> Draft:
    """An entropy or a divergence is to the base of the logarithms beside it."""
    nodes = drafter.statement.everything
    bases = [below for base, below, _ in map(unscripted, nodes) if base.text == "log" and below.kind == "number"]
    has_one_base = len(set(bases)) == 1 and len(bases) == sum(node.text in ("log", "ln") for node in nodes)
    base = drafter.draft(bases[0]) if has_one_base else None
    base = base or (constant(TWO) if choices.LOG_BASE_2 in drafter.reading.choices else None)
    return Draft("divide", (nats, function("log", base))) if base else nats


def decorate(drafter: Drafter, draft: Draft, node: Node) -> Draft:
    """Give a draft the scripts and postfix signs that `node` hangs on its core."""
    if node.kind not in ("script", "postfix", "prime"):
        return draft
    draft = decorate(drafter, draft, node.children[0])
    if node.kind == "prime":
        raise UnsupportedError("cannot tell what this prime means")
    if node.kind == "postfix":
        if node.children[0].kind == "postfix":
            raise UnsupportedError("a double factorial is not known to derive")
        if node.text not in ("!", "%"):
            raise UnsupportedError(f"cannot read {node.text}")
        return Draft("factorial", (draft,)) if node.text == "!" else Draft("divide", (draft, constant(build.num(100))))
    _, below, above = unscripted(node)
    if below.text == "+":
        draft = function("relu", draft)
    elif below is not EMPTY:
        draft = pick(drafter, draft, split_subscripts(items(below)))
    return raise_to(drafter, draft, above)


def double_factorial(drafter: Drafter, node: Node) -> Draft:
    """`n!!` is `2^{n/2} (n/2)!`, with a factor of √(2/π) where n is odd."""
    parities = [_parity(unsigned(term)) for term in terms_of(unbracketed(node))]
    if None in parities:
        raise UnsupportedError("a double factorial is known only of what is plainly even or odd, such as 2n - 1")
    half = times(constant(HALF), drafter.draft(node))
    scale = build.sqrt(build.div(TWO, PI)) if parities.count(1) % 2 else ONE
    return times(constant(scale), Draft("power", (constant(TWO), half), False), Draft("factorial", (half,)))


def _parity(term: Node) -> int | None:
    first, *rest = factors(term)
    if not first.text.isdigit():
        return None
    return None if rest and int(first.text[-1]) % 2 else int(first.text[-1]) % 2


def pick(drafter: Drafter, array: Draft, subscripts: tuple[Node, ...]) -> Draft:
    if any(node.kind == "list" for node in subscripts):
        raise UnsupportedError("cannot read this subscript as an entry, a row or a column")
    return Draft("pick", (array, *(ALL if node.text == ":" else drafter.index(node) for node in subscripts)))


def _is_a_rate(drafter: Drafter, base: Draft) -> bool:
    r"""`(1 - \mu / L)^T` is a power, and so is `\gamma^T` where T is a number too."""

    def is_of_constants(draft: Draft) -> bool:
        if draft.op == "name":
            return draft.data.name.template in OF_A_RATE
        return draft.op in ("term", *ARITHMETIC) and all(map(is_of_constants, draft.args))

    is_a_ratio = base.op == "divide" or (base.op == "add" and any(arg.op == "term" for arg in base.args))
    is_a_discount = base.op == "name" and base.data.name.template in (r"\gamma", r"\rho")
    return (is_a_ratio and is_of_constants(base)) or (is_a_discount and "T" in drafter.survey.values)


def raise_to(drafter: Drafter, base: Draft, above: Node) -> Draft:
    if above is EMPTY:
        return base
    first, *rest = factors(above)
    is_number = base.op == "term"
    if above.text in conventions.TRANSPOSE and above.kind != "number":
        is_count = above.text == "T" and (is_number or drafter.survey.counts_to("T") or _is_a_rate(drafter, base))
        if base.op == "run" and base.data.has_columns:
            return replace(base, data=replace(base.data, is_turned=not base.data.is_turned))
        return base if base.op in ("list", "run") and base.data.is_listed else Draft("transpose", (base,), is_count)
    if above.text in ("H", "*") and not is_number and has_complex_arrays(drafter):
        return adjoint(base)
    if above.kind == "signed" and above.children[0].text in conventions.TRANSPOSE and not is_number:
        inverse = Draft("power", (Draft("transpose", (Draft("transpose", (base,)),)), constant(MINUS_ONE)), False)
        return Draft("transpose", (inverse,))
    if (own := factors(unsigned(above)))[-1].text == r"\top" and len(own) == 2 and not is_number:
        exponent = replace(above, children=own[:1]) if above.kind == "signed" else own[0]
        return Draft("transpose", (raise_to(drafter, base, exponent),))
    if first.text in (r"\odot", r"\circ") and first.kind in ("symbol", "operator"):
        if not rest:
            return times(base, constant(build.mul(PI, build.num(Fraction(1, 180)))))
        return Draft("entry_power", (base, drafter.draft(joined("product", rest))))
    if above.text in ("+", r"\dagger"):
        return Draft("function", (base,), Function("relu" if above.text == "+" else "pinv", of_a_matrix="pinv"))
    if is_number and base.data == E:
        is_square = not (drafter.is_by_entry or drafter.survey.texts.isdisjoint(conventions.IDENTITY))
        return Draft("function", (drafter.draft(above),), Function("exp", drafter.is_by_entry, is_square))
    return Draft("power", (base, drafter.draft(above)), drafter.is_by_entry)
