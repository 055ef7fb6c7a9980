"""A drafter that never fails: what it cannot read stays as it is written, and so does what an operator ranges over."""

from collections.abc import Sequence
from dataclasses import replace

from derive.core.sketches import OVERALL, PARTIAL, Binding, Sketched
from derive.errors import DeriveError
from derive.meaning import conventions, vocabulary
from derive.meaning.choices import Reading
from derive.meaning.drafting import calls
from derive.meaning.drafting.binders import UNKNOWN_BINDERS
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter, Grammar
from derive.meaning.drafting.grammar import GRAMMAR
from derive.meaning.drafting.moments import NAMES_OF_LAWS
from derive.meaning.drafting.projections import projected_onto
from derive.meaning.drafting.rows import is_operator
from derive.meaning.drafting.scripts import decorate, raise_to
from derive.meaning.integrands import integrand_in
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import split_fraction
from derive.meaning.names import Name, Parts, letter, parts_of
from derive.meaning.ranges import OVER, indices_of, ranges_of
from derive.meaning.survey import Survey, key_of
from derive.meaning.trees import ONE, core, factors, is_argument, items, joined, spell, unscripted
from derive.syntax.tree import EMPTY, Node


def _sketch(form: Sketched | Binding, label: str, *args: Draft) -> Draft:
    return Draft("sketch", args, (form, label))


def _outline(node: Node) -> str:
    text = "" if node.kind == "name" else node.text
    return f"{node.kind[:3]}{text}({' '.join(map(_outline, node.children))})"


def written(nodes: Sequence[Node], form: Sketched = "written") -> Draft:
    names = (Draft("index", (), inner.text) for node in nodes for inner in node.walk() if inner.kind == "name")
    return _sketch(form, " ".join(map(_outline, nodes)), *names)


def _bracket_after(row: Sequence[Node], place: int) -> Node | None:
    following = row[place + 1] if place + 1 < len(row) else EMPTY
    return following if core(following).kind == "group" and core(following).text in ("()", "[]", "{}") else None


def _mean(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    head, bracket = row[place], _bracket_after(row, place)
    parts = parts_of(head)
    if parts is None or vocabulary.moment_of(parts.stem) != "mean" or place + 1 == len(row):
        return None
    if parts.stem == "E" and (not bracket or drafter.definition(Name("E")) or drafter.declaration(Name("E"))):
        return None
    if bracket is None and (row[place + 1].kind == "operator" or parts.exponent.text == "2"):
        return None
    over = (
        _sketch("written", spell(head))
        if parts.subscripts and all(map(_is_a_label, parts.subscripts))
        else written([head])
    )
    if bracket is None:
        return _sketch("mean", _reach(parts), drafter.draft(joined("product", row[place + 1 :])), over), len(row)
    body, *given = items(core(bracket).children[0], ("|",)) or (EMPTY,)
    known = (drafter.draft(node) for part in given for node in items(part))
    mean = _sketch("mean", _reach(parts, bool(given)), drafter.draft(body), over, *known)
    return (written([head, bracket]) if parts.exponent.text == "2" else decorate(drafter, mean, bracket)), place + 2


def _reach(mean: Parts, is_given: bool = False) -> str:
    """A subscript that names no distribution says what is averaged, or what is given."""
    is_marked = replace(mean, subscripts=()) != Parts(mean.stem) or "hat" in mean.stem
    if is_marked or any(map(_names_a_law, mean.subscripts)):
        return ""
    return PARTIAL if mean.subscripts or is_given else OVERALL


def _names_a_law(node: Node) -> bool:
    is_drawn = any(one.kind == "chain" for one in node.walk())
    return is_drawn or (letter(core(factors(node)[0]).text) in NAMES_OF_LAWS | {"D"} and not _is_a_label(node))


def _is_a_label(node: Node) -> bool:
    r"""The chance `p_a` of a coin names that coin, where `p_\theta` and `p_\text{data}` are distributions."""
    base, below, _ = unscripted(node)
    return (
        base.text == "p" and below.text.isalpha() and below.text not in {"data", "model", *"xyzXYZ", *conventions.INDEX}
    )


def _chance(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    bracket = _bracket_after(row, place)
    if not bracket or core(row[place]).text not in conventions.DENSITY - {"p", "q"} | {"Pr"}:
        return None
    if all(node.text not in ("<", ">", r"\le", r"\ge", r"\in", r"\notin") for node in bracket.walk()):
        return None
    return decorate(drafter, written([row[place], core(bracket).children[0]], "chance"), bracket), place + 2


def _is_counted(head: Node) -> bool:
    """A sum from one whole number to another."""
    found = ranges_of(head) or ()
    return bool(found) and all(
        one.condition is one.among is EMPTY
        and one.high.text != r"\infty"
        and (one.high is not EMPTY or one.low is EMPTY)
        for one in found
    )


def _binder(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    head, rest = row[place], list(row[place + 1 :])
    base, below, _ = unscripted(head)
    if not rest or (base.text == r"\sum" and _is_counted(head)):
        return None
    if base.text == r"\int":
        return _integral(drafter, row, place)
    if base.text != r"\sum" and (base.kind != "word" or base.text not in OVER or below is EMPTY):
        return None
    with drafter.binding(indices_of(head)):
        body = drafter.draft(joined("product", rest))
    if base.text == r"\sum":
        return _sketch("whole", "sum", body, _range(head)), len(row)
    body = Draft("neg", (body,)) if base.text.endswith("min") else body
    draft = _sketch("best" if base.text.startswith("arg") else "greatest", "", body, _range(head))
    return Draft("neg", (draft,)) if base.text == "min" else draft, len(row)


def _range(head: Node) -> Draft:
    return written([node for node in unscripted(head)[1:] if node is not EMPTY])


def _integral(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int]:
    found = integrand_in(row[place + 1 :])
    over = written(
        [node for node in (*unscripted(row[place])[1:], *found.variables, *found.measures) if node is not EMPTY]
    )
    return _sketch("whole", "", drafter.draft(joined("product", found.body or [ONE])), over), place + 1 + found.length


def _call(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    """Nobody brackets a factor that has no sum in it. To take a factor for a function loses a proof at worst."""
    found = calls.split_call(row, place)
    if found is None or found[1].text != "()" or found[1].children[0].kind in ("sum", "signed"):
        return None
    parts, bracket, following = found
    if core(row[place]).kind != "name" or drafter.survey.is_bare(key_of(parts)) or parts.stem in drafter.bound:
        return None
    if letter(parts.stem) in conventions.NUMBER or parts.exponent is not EMPTY:
        return None
    return decorate(drafter, calls.apply_name(drafter, parts, bracket.children[0]), following), place + 2


def _projection(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    """Samples take its set for a ball, which a proof may not."""
    found = calls.split_call(row, place)
    if found is None or (whole := projected_onto(drafter, found[0], found[1].children[0])) is None:
        return None
    drafter.balls.add(whole)
    draft = _sketch("function", f"projection onto {spell(whole)}", drafter.draft(found[1].children[0]))
    return decorate(drafter, draft, found[2]), place + 2


def _scale(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    """The L of `2 L (f(x) - f(y))`, where nothing has shown it to be a function."""
    found = calls.split_call(row, place)
    if found is None or found[1].children[0].kind != "sum" or letter(found[0].stem) not in ("L", "D", "G", "R"):
        return None
    key, name = key_of(found[0]), calls.function_name(drafter, found[0])
    defined, declared = drafter.definition(name), drafter.declaration(name)
    if (
        (defined and defined.parameters)
        or (declared and declared.domain is not None)
        or found[0].stem != letter(found[0].stem)
    ):
        return None
    is_function = drafter.knowledge.use(key).arguments is not None or len({*drafter.survey.arguments(key)}) > 1
    has_values = any(is_argument(node) or node.text == "‖‖" for node in found[1].children[0].walk())
    return (drafter.draft(row[place]), place + 1) if has_values and not is_function else None


def _quantity(drafter: Drafter, node: Node) -> Draft:
    return Draft("index", (), rf"\text{{{' '.join(node.text.split())}}}")


_GRAMMAR = Grammar(
    {**GRAMMAR.nodes, "text": _quantity}, (_binder, _mean, _chance, _projection, _scale, *GRAMMAR.factors, _call)
)


class LenientDrafter(Drafter):
    def __init__(self, knowledge: Knowledge, statement: Survey) -> None:
        super().__init__(_GRAMMAR, knowledge, Reading(), statement)

    def _drafted(self, node: Node) -> Draft:
        try:
            return super()._drafted(node)
        except DeriveError:
            if node.kind == "error":  # two of them read alike
                raise
        base, below, above = unscripted(node)
        if base.text == "‖‖" and below is not EMPTY:
            return raise_to(self, _sketch("size", "norm", self.draft(base.children[0]), written([below])), above)
        return written([node])

    def factor(self, row: Sequence[Node], place: int) -> tuple[Draft, int]:
        head = row[place]
        is_open = head.kind == "symbol" or is_operator(core(head)) or bool(split_fraction(head))
        is_open |= core(head).kind == "word" and core(head).text in UNKNOWN_BINDERS
        try:
            draft, end = super().factor(row, place)
            if end > place + 1 or draft.op != "sketch" or not (is_open or _is_called(row, place)):
                return draft, end
        except DeriveError:
            if any(node.kind == "error" for part in row[place:] for node in part.walk()):
                raise
        end = place + 2 if _bracket_after(row, place) and not is_open else len(row)
        return written(row[place:end]), end


def _is_called(row: Sequence[Node], place: int) -> bool:
    return place + 1 < len(row) and is_argument(row[place + 1]) and core(row[place]).kind in ("name", "word")
