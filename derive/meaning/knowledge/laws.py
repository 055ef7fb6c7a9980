r"""A density that is set equal to a named law with no value in it: `p(y \mid x) = \mathcal{N}(w^\top x, \sigma^2)`."""

from dataclasses import replace

from derive.core.laws import LAW_SPELLINGS
from derive.meaning import conventions
from derive.meaning.knowledge.records import Head
from derive.meaning.names import letter, lone_name
from derive.meaning.trees import core, factors, items, joined
from derive.syntax.tree import Node

UNAMBIGUOUS = frozenset({"normal", "bernoulli", "beta", "poisson"})  # authors differ on the parameters of others


def at_its_variable(head: Head, body: Node) -> Node | None:
    """The law's density, at what the head draws."""
    row = factors(body)
    is_a_density = head.written and head.parameters and head.name.stem in conventions.DENSITY | {r"\pi"}
    if not (head.written and is_a_density) or len(row) != 2 or row[1].text != "()" or row[0].children:
        return None
    law, given = LAW_SPELLINGS.get(letter(row[0].text).lower()), row[1].children[0]
    if law is None or law.name not in UNAMBIGUOUS or given.text in ("|", ";") or len(items(given)) != law.arity:
        return None
    drawn = items(core(factors(head.written)[-1]).children[0], ("|", ";"))[0]
    may_be_a_deviation = lone_name(items(given)[-1]) and letter(core(items(given)[-1]).text) in (r"\sigma", "s")
    if not lone_name(drawn) or drawn in given.walk() or may_be_a_deviation:
        return None
    return replace(body, children=(row[0], replace(row[1], children=(joined("list", [drawn, given], ";"),))))
