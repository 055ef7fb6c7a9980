r"""The density of a set of independent examples is the product of theirs: `p(X \mid \theta)`, `p(D; \theta)`."""

from derive.meaning import conventions
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.progressions import INDEX
from derive.meaning.names import letter, name_of, parts_of
from derive.meaning.ranges import indices_of, ranges_of
from derive.meaning.survey import Survey
from derive.meaning.trees import ONE, SEPARATORS, bracketed, core, items, joined, relation, scripted, swap, unscripted
from derive.syntax.tree import EMPTY, Node

INDEPENDENT = "the examples as independent, as the text says"
OF_A_DATASET = "the likelihood of a dataset as the product of those of its examples"
PRODUCT = Node("symbol", r"\prod")


def as_product(drafter: Drafter, head: Node, inside: Node) -> Node | None:
    """Over the range that the statement gives the examples."""
    if head.text not in conventions.DENSITY:
        return None
    is_said = drafter.knowledge.has_independent_examples()
    if not (is_said or _is_of_a_dataset(drafter, inside)):
        return None
    if found := product_of(drafter.statement, head, inside):
        drafter.reading.remarks[INDEPENDENT if is_said else OF_A_DATASET] = None
    return found


def _is_of_a_dataset(drafter: Drafter, inside: Node) -> bool:
    first = next(iter(items(inside, SEPARATORS)), EMPTY)
    return letter(first.text) == "D" and drafter.statement.is_set(first) and drafter.knowledge.has_said("likelihood")


def product_of(statement: Survey, head: Node, inside: Node) -> Node | None:
    arguments = items(inside, SEPARATORS)
    if not arguments or arguments[0].kind != "name":
        return None
    signs = [node for node in statement.everything if node.kind == "script" and core(node).text in (r"\sum", r"\prod")]
    for sign in signs:
        ranges = ranges_of(sign) or []
        if len(ranges) == 1 and ranges[0].among == arguments[0]:
            return _product(sign, head, swap(inside, arguments[0], Node("name", ranges[0].index)))
    for key in (head.text, head.text.swapcase()):
        for other in statement.arguments(key):
            members = {_collection(node): node for node in items(other, SEPARATORS) if _index(node) is not EMPTY}
            is_alike = (
                len({*map(_collection, items(other, SEPARATORS))}) == len(items(other, SEPARATORS)) == len(arguments)
            )
            if is_alike and (first := members.get(_collection(arguments[0]))):
                index = _index(first)
                for whole in (node for node in arguments if node.kind == "name" and _collection(node) in members):
                    inside = swap(inside, whole, members[_collection(whole)])
                if sign_ := next((sign for sign in signs if indices_of(sign) == [index.text]), None):
                    if not _is_over_all(sign_):
                        return None
                    return _product(sign_, Node("name", key), inside)
                sign_ = scripted(PRODUCT, relation(INDEX, "=", ONE), index)  # the last of a run with dots
                return _product(sign_, Node("name", key), swap(inside, index, INDEX))
    return None


def _is_over_all(sign: Node) -> bool:
    return all(
        own.condition is EMPTY and (own.low.text == "0" or (own.low in (EMPTY, ONE) and own.high.kind != "sum"))
        for own in ranges_of(sign) or []
    )


def _product(sign: Node, head: Node, inside: Node) -> Node:
    return bracketed(joined("product", [scripted(PRODUCT, *unscripted(sign)[1:]), head, bracketed(inside, "()")]))


def _collection(node: Node) -> str:
    text = core(node).text
    return "x" if text in conventions.DATA else letter(text).lower()


def _index(node: Node) -> Node:
    """Its one index, if that is a letter."""
    parts = parts_of(node)
    indices = name_of(parts).indices if parts and parts.exponent is EMPTY else ()
    return indices[0] if len(indices) == 1 and indices[0].kind == "name" else EMPTY
