r"""Slips that make a new name: `y` for `y_i`, `x` for `x^*`, `s^*` for `x^*`. Mending one may change every shape."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from derive.checking.claims import Claim, claim_of
from derive.checking.mending.misses import Miss, is_trivial, mend
from derive.checking.mending.places import Edit
from derive.checking.parts.following import follow
from derive.checking.parts.linking import ORDERS
from derive.checking.trial import read_claim, says_nothing, try_reading
from derive.errors import DeriveError
from derive.meaning import conventions
from derive.meaning.knowledge.heads import is_bare
from derive.meaning.knowledge.records import Premise, Reach
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import Parts, letter, light, name_nodes, name_of, parts_of
from derive.meaning.outline.steps import Step
from derive.meaning.trees import core, spell, stems
from derive.syntax.tree import EMPTY, Node

MAX_TRIED = 3
LEAST_SIZE = 7
NO_SLIPS = conventions.INDEX | conventions.DENSITY | conventions.EXPECTATION | conventions.IDENTITY | {"d", "e"}


def find_namesake(claim: Claim, knowledge: Knowledge) -> Miss | None:
    step = claim.step
    if step.size < LEAST_SIZE or step.equation or is_bare(step.right.node) or not claim.is_exact:
        return None
    for edit in islice(_edits(step, knowledge), MAX_TRIED):
        side = mend(step.right, edit, step)
        if side is None or side.node == step.left.node or is_trivial(side, changed := replace(step, right=side)):
            continue
        if (needs := _holds(changed, knowledge)) is not None and not _compares_nothing(changed, knowledge):
            return Miss(step.right, edit, side.latex, has_premises=needs)
    return None


def _compares_nothing(step: Step, knowledge: Knowledge) -> bool:
    """A bound is between two things, so a name that makes them one is not the name that was meant."""
    is_bound = step.relation != "=" and step.relation in ORDERS and not step.is_later
    return is_bound and _holds(replace(step, relation="="), knowledge) is False


def _holds(step: Step, knowledge: Knowledge) -> bool | None:
    """Whether it needs premises. None if it does not hold."""
    try:
        claim = claim_of(step)
    except DeriveError:
        return None
    trial = try_reading(claim, knowledge, read_claim(claim, knowledge, frozenset()), screen=True)
    if trial.status == "holds" and trial.test and not says_nothing(trial.test):
        return trial.given is not None
    found = follow(step, knowledge) if trial.status != "holds" and step.relation in ORDERS else None
    return True if found and (found.stated or found.defined) else None


def _edits(step: Step, knowledge: Knowledge) -> Iterator[Edit]:
    own = list(name_nodes(step.right.node))
    known = dict.fromkeys(_behind(step.left.node, knowledge))
    templates = {_template(node) for node in known}
    for stray in own:
        parts = _parts(stray)
        if _template(stray) in templates or core(stray).kind != "name" or parts.stem in NO_SLIPS:
            continue
        is_once = sum(_template(node) == _template(stray) for node in own) == 1
        if not is_once or knowledge.definition(name_of(parts)) or (parts.exponent is not EMPTY and not parts.is_plain):
            continue
        said = (one.node for one in knowledge.premises_on(stems(step.left.node)) if _is_at_hand(one, step, knowledge))
        nearby = [node for premise in said for node in name_nodes(premise)]
        if any(_template(node) == _template(stray) for node in nearby):
            continue
        for text in dict.fromkeys(
            _spelled(node) for node in (*known, *own, *nearby) if _are_alike(parts, _parts(node))
        ):
            text = f"{{{text}}}" if "^" in text and parts.exponent is not EMPTY else text
            span = stray.span if parts.exponent is EMPTY else core(stray).span
            yield Edit(span, text, f'with "{text}" here it holds', "index")


def _is_at_hand(premise: Premise, step: Step, knowledge: Knowledge) -> bool:
    return premise.place.serial < step.chain and knowledge.distance(premise) <= Reach.SECTION


def _behind(side: Node, knowledge: Knowledge) -> Iterator[Node]:
    """Its names, and those of the definitions that it rests on."""
    pending, seen = [side], set()
    for node in pending:
        for name in name_nodes(node):
            yield name
            defined = knowledge.definition(name_of(_parts(name)))
            if defined and defined not in seen:
                seen.add(defined)
                pending.append(defined.body)


def _parts(name: Node) -> Parts:
    parts = parts_of(name)
    assert parts is not None
    return parts


def _template(name: Node) -> str:
    return light(name_of(_parts(name)).template)


def _spelled(name: Node) -> str:
    parts = _parts(name)
    above = (spell(parts.upper) if parts.upper is not EMPTY else "") + parts.mark
    below = ",".join(map(spell, parts.subscripts))
    return parts.stem + f"_{{{below}}}" * bool(below) + f"^{{{above}}}" * bool(above) + "'" * parts.primes


def _are_alike(stray: Parts, other: Parts) -> bool:
    """One has lost or gained its only script; or they differ in the letter under a star."""
    if stray.stem == other.stem:
        return stray.is_plain != other.is_plain
    is_starred = stray.mark in ("*", r"\star") and letter(stray.stem) != letter(other.stem)
    return is_starred and (stray.mark, stray.subscripts) == (other.mark, other.subscripts)
