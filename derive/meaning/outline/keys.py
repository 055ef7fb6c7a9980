"""All that the check of a step may depend on, as text that is the same wherever in its file the step stands.

A finding may be reused for a step with the same `key`, if each query that its check made has the same `answer`.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import cache
from hashlib import blake2b

from derive.documents.model import Formula
from derive.errors import DeriveError
from derive.meaning.knowledge.records import Place
from derive.meaning.knowledge.store import UNUSED, Knowledge, Query
from derive.meaning.outline.steps import Step
from derive.meaning.trees import stems
from derive.syntax.tree import Node

PLAIN = frozenset({str, int, bool, type(None)})
Asked = tuple[int, Query]  # of `step.knowledge`, or with 1, of `step.after_proof`


def key(step: Step) -> str:
    here, sides = step.knowledge.place, (step.left, step.right, *step.earlier, *filter(None, [step.again]))
    indexing = step.indexing.about({stem for side in sides for stem in stems(side.node)})
    own = replace(step, chain=0, indexing=indexing)
    return repr((_spelled(own, here, step.chain), [side.formula is step.left.formula for side in sides]))


def queries(step: Step) -> list[Asked]:
    """Those made of it so far."""
    views = (step.knowledge, step.after_proof)
    return [(number, query) for number, view in enumerate(views) if view for query in view.answers]


def answer(step: Step, asked: Asked) -> str:
    number, (method, arguments) = asked
    view = (step.knowledge, step.after_proof)[number]
    return repr(_spelled(getattr(view, method)(*arguments), view.place, step.chain)) if view else ""


def _spelled(value: object, here: Place, chain: int) -> object:
    match value:
        case None | str() | int():
            return value
        case tuple():
            return [_spelled(part, here, chain) for part in value]
        case Node():  # one premise is in the answers of hundreds of steps
            value.digest = value.digest or blake2b(repr(value).encode(), digest_size=16).hexdigest()
            return value.digest
        case _ if value is UNUSED:
            return None
        case Place():
            is_next = here.paragraph - value.paragraph <= 1
            return here.distance(value).value, is_next, value.serial < chain, here.shares_block(value)
        case Formula():
            return value.latex, value.before, value.after, value.display, value.in_table, value.guessed
        case Knowledge():
            return value.cited
        case DeriveError():
            return type(value).__name__, value.message, value.span, getattr(value, "fix", None)
        case frozenset():
            return sorted(value)
    parts = _fields_of(type(value))(value)  # type: ignore[arg-type]
    return [part if type(part) in PLAIN else _spelled(part, here, chain) for part in parts]


@cache
def _fields_of(kind: type) -> Callable[[object], list[object]]:
    names = [field.name for field in fields(kind) if not field.name.startswith("_")]
    return lambda record: [getattr(record, name) for name in names]
