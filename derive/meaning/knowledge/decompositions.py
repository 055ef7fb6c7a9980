r"""`X = U \Sigma V^\top`, where X is known and the factors are new, defines the factors."""

from derive.core.operators import OPERATORS
from derive.meaning import conventions
from derive.meaning.knowledge.recorder import Recorder
from derive.meaning.knowledge.records import Head
from derive.meaning.names import Name, letter, lone_name, names_in
from derive.meaning.trees import bracketed, factors, unscripted
from derive.syntax.tree import Node

SINGULAR = (("U", "P"), (r"\Sigma", "S", "D"), ("V", "Q"))


def _applied(operator: str, argument: Node) -> Node:
    word = Node("word", OPERATORS[operator].spellings[0])
    return Node("product", "", (word, bracketed(argument, "()")), argument.start, argument.end)


def decompose(recorder: Recorder, left: Node, sign: str, right: Node, latex: str) -> bool:
    row, known = factors(right), recorder.known
    if sign != "=" or len(row) != 3:
        return False
    last, _, above = unscripted(row[2])
    parts = (*row[:2], last)
    is_known = lone_name(left) is None or all(
        known.declaration(name) or known.definition(name) for name in names_in(left)
    )
    if not is_known or any(node.kind != "name" for node in parts) or names_in(left) & set(map(lone_name, parts)):
        return False
    if any(known.declaration(Name(node.text)) or known.definition(Name(node.text)) for node in parts):
        return False
    if above.text in conventions.TRANSPOSE and all(
        letter(node.text) in own for node, own in zip(parts, SINGULAR, strict=True)
    ):
        operators = ["left_vectors", "singular_values", "right_vectors"]
    elif (
        last == row[0]
        and letter(row[1].text) == r"\Lambda"
        and (above.text in conventions.TRANSPOSE or above.kind == "signed")
    ):
        operators = ["eigenvectors", "eigenvalues"]
    else:
        return False
    for place, operator in enumerate(operators):
        body = _applied(operator, left)
        recorder.define(Head(Name(parts[place].text)), _applied("diag", body) if place == 1 else body, latex)
    return True
