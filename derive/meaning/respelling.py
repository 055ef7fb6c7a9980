r"""Functions that are written in another way than `f(x)` and `f'(x)`, rewritten so before anything reads them."""

from dataclasses import replace
from itertools import pairwise

from derive.meaning import conventions
from derive.meaning.leibniz import unmarked
from derive.meaning.names import Parts, letter, parts_of
from derive.meaning.trees import bracketed, core, factors, is_argument, joined, scripted, spell, stems, swap, unscripted
from derive.syntax.tree import EMPTY, Node

PLACE = Node("symbol", r"\cdot")


def respelled(node: Node) -> Node:
    return _with_calls(_as_a_definition(node) if node.kind == "chain" else node)


def _as_a_definition(chain: Node) -> Node:
    r"""`f : x \mapsto x^2`, `h(\cdot) = \|\cdot\|^2` and `h = \|\cdot\|^2` are all of the form `f(x) = \dots`."""
    sides, signs = chain.children[::2], [sign.text for sign in chain.children[1::2]]
    head, *rest = factors(sides[0])
    parts = parts_of(head)
    if parts is None or parts.stem in conventions.EXPECTATION | conventions.DENSITY:
        return chain
    if signs == [":", r"\mapsto"] and not rest and sides[1].kind == "name" and letter(sides[1].text).islower():
        argument, body = sides[1], sides[2]
    elif signs in (["="], [":="]) and rest in ([], [bracketed(PLACE, "()")]) and PLACE in sides[1].walk():
        if any(node.kind == "list" and node.text == "|" for node in sides[1].walk()):
            return chain
        argument = Node("name", next((text for text in "xzuv" if text not in map(letter, stems(chain))), r"\varpi"))
        body = _filled(sides[1], argument)
    else:
        return chain
    call = Node("product", "", (head, bracketed(argument, "()")), head.start, sides[-2].end)
    return replace(chain, children=(call, replace(chain.children[-2], text=":="), body))


def _filled(node: Node, argument: Node) -> Node:
    if node == PLACE:
        return replace(argument, start=node.start, end=node.end)
    return replace(node, children=tuple(_filled(child, argument) for child in node.children))


def _with_calls(node: Node) -> Node:
    if not any("dot{" in inner.text or inner.text == r"\circ" or inner.kind == "prime" for inner in node.walk()):
        return node
    row = [_with_calls(child) for child in node.children]
    for place, (head, bracket) in enumerate(pairwise(row) if node.kind == "product" else ()):
        if is_argument(bracket):
            found = _composed(head, bracket) or _inside_its_prime(head, bracket)
            if found and found[1] is not EMPTY and place and row[place - 1].text == r"\nabla":  # not that of f, at g(x)
                found = replace(bracketed(joined("product", found), "()"), start=head.start, end=bracket.end), EMPTY
            row[place : place + 2] = found or (_primed(head, bracket), bracket)
    if node.kind == "product" and EMPTY in row:
        return joined("product", [one for one in row if one is not EMPTY])
    return replace(node, children=tuple(row))


def _inside_its_prime(head: Node, bracket: Node) -> tuple[Node, Node] | None:
    """`(fg)'(x)` is `(f(x) g(x))'`."""
    group = head.children[0] if head.kind == "prime" else EMPTY
    names = {node for node in group.walk() if node.kind == "name"}
    is_of_functions = names and all(name.text in conventions.ANY_FUNCTION for name in names)
    if not (is_of_functions and group.kind == bracket.kind == "group" and bracket.children[0].kind == "name"):
        return None
    if composed := _composed(group, bracket):
        group = replace(group, children=(joined("product", composed),))
    elif any(node.text == r"\circ" or node.kind == "script" for node in group.walk()):
        return None
    else:
        for name in sorted(names, key=spell):
            group = swap(group, name, bracketed(joined("product", [name, bracket]), "()"))
    return replace(head, children=(group,), end=bracket.end), EMPTY


def _primed(head: Node, bracket: Node) -> Node:
    r"""`\dot x(t)` is `x'(t)`."""
    base, below, above = unscripted(head)
    bare, order = unmarked(Parts(base.text))
    is_at_a_time = core(bracket).children[0].text in conventions.TIME | {"s", "0"}
    if not (base.kind == "name" and order and above is EMPTY and is_at_a_time):
        return head
    return Node("prime", "'" * order, (scripted(replace(base, text=bare.stem), below),), head.start, head.end)


def _composed(head: Node, bracket: Node) -> tuple[Node, Node] | None:
    r"""`(f \circ g)(x)` is `f(g(x))`."""
    row = factors(head.children[0]) if head.kind == bracket.kind == "group" and head.text == "()" else ()
    is_a_chain = len(row) > 2 and all(sign.text == r"\circ" for sign in row[1::2])
    if not is_a_chain or any(core(name).text not in conventions.ACTIVATION for name in row[::2]):
        return None
    for name in row[:0:-2]:
        bracket = replace(bracketed(joined("product", [name, bracket]), "()"), start=name.start, end=bracket.end)
    return row[0], bracket
