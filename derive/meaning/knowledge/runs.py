r"""Chains with dots, which say something of every member: `\lambda_1 \ge \dots \ge \lambda_n`, `p_1 = \dots = p_n`."""

from derive.meaning.knowledge.heads import head_of
from derive.meaning.knowledge.recorder import Recorder
from derive.meaning.names import lone_name, names_in
from derive.meaning.trees import ONE, is_dots, relation, scripted, unscripted
from derive.syntax.tree import Node

WEAK = {"<": r"\le", ">": r"\ge", r"\le": r"\le", r"\ge": r"\ge", "=": "="}
MEMBER = Node("name", "i", is_index=True)


def take_run(recorder: Recorder, chain: Node, latex: str) -> None:
    sides = chain.children[::2]
    gap = next((place for place, side in enumerate(sides[1:-1], 1) if is_dots(side)), None)
    if gap is None:
        return
    (base, low, _), (other, high, _) = map(unscripted, (sides[gap - 1], sides[gap + 1]))
    signs = {WEAK.get(sign.text) for sign in chain.children[2 * gap - 1 : 2 * gap + 2 : 2]}
    is_a_family = base == other and all(map(lone_name, (sides[gap - 1], sides[gap + 1]))) and low.text.isdigit()
    if not is_a_family or high.kind != "name" or len(signs) != 1 or not (sign := signs.pop()):
        return
    member = scripted(base, MEMBER)
    if sign != "=":
        following = scripted(base, Node("sum", "", (MEMBER, ONE)))
        recorder.add(relation(member, sign, following), latex, "equation")
    elif len(sides) == gap + 3 and chain.children[-2].text == "=" and (head := head_of(member)):
        if all(name.stem != head.name.stem for name in names_in(sides[-1])) and low.text in ("1", "2"):
            recorder.forget_definition(head.name)  # `p_n = 1/n` was not meant for every n
            recorder.define(head, sides[-1], latex)
