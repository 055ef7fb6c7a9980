"""Functions that a rule of calculus writes with no argument: `(fg)' = f'g + fg'`."""

from derive.meaning.drafting import calls
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.names import Name, Parts
from derive.meaning.survey import Survey
from derive.syntax.tree import Node

FUNCTIONS = frozenset("fghuv")
CONSTANTS = frozenset("cekn")


def draft_unapplied(drafter: Drafter, parts: Parts) -> Draft | None:
    if parts.stem not in FUNCTIONS or parts.subscripts or not _is_a_rule(drafter.statement):
        return None
    name = Name(parts.stem)
    if drafter.definition(name) or ((declared := drafter.declaration(name)) and not declared.domain):
        return None
    return calls.apply_name(drafter, parts, Node("name", "x"))


def _is_a_rule(statement: Survey) -> bool:
    """`(uv)' = v'u'` is about transposes."""
    if not any(node.kind == "prime" and node.children[0].kind == "group" for node in statement.everything):
        return False
    names = {node.text for node in statement.everything if node.kind == "name"}
    is_of_slopes = bool(names & set("fen")) or any(
        node.kind in ("sum", "fraction", "word") for node in statement.everything
    )
    return is_of_slopes and names <= FUNCTIONS | CONSTANTS and not statement.applied
