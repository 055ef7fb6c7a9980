"""Where an `i` or a `j` is the imaginary unit, and a bar or a star the conjugate."""

from dataclasses import replace

from derive.meaning import choices
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.names import Name, Parts
from derive.meaning.ranges import has_free
from derive.meaning.trees import core, mentions, stems, unscripted
from derive.syntax.tree import Node

PARTS = ("Re", "Im", r"\Re", r"\Im")
UNITS = ("i", "j")
BARS = (r"\bar", r"\overline")


def _is_complex(drafter: Drafter, stem: str) -> bool:
    """It was said to be, or its formula has the imaginary unit."""
    if any(one.quality == "complex" and one.node.text == stem for one in drafter.knowledge.premises_on([stem])):
        return True
    defined = drafter.definition(Name(stem))
    is_likely = drafter.knowledge.has_said("complex") or stem == "z"
    return bool(defined and is_likely and any(has_free(defined.body, unit) for unit in UNITS))


def unconjugated(drafter: Drafter, parts: Parts) -> Parts | None:
    accent, _, inner = parts.stem.partition("{")
    if accent not in BARS and parts.mark != "*":
        return None
    plain = replace(parts, stem=inner[:-1]) if accent in BARS else replace(parts, mark="")
    return plain if _is_complex(drafter, plain.stem) else None


def is_imaginary(drafter: Drafter, unit: str) -> bool:
    """It is no index here, and it is a factor in an exponent of e, or beside a sine."""
    nodes = [*drafter.statement.everything, *drafter.survey.everything]
    if any(mentions(unscripted(node)[1], unit) for node in nodes):
        return False
    exponents = [above for base, _, above in map(unscripted, nodes) if base.text == "e"]
    is_usual = any(mentions(above, unit) and above.kind != "name" for above in exponents) and (
        any(node.text in ("sin", "cos", r"\pi", r"\theta", r"\omega") for node in nodes)
    )
    rows = ({core(one).text for one in node.children} for node in nodes if node.kind == "product")
    is_usual |= {"sin", "cos"} <= drafter.statement.texts and (unit == "i" or any(row >= {unit, "sin"} for row in rows))
    is_a_factor = any(node.kind == "product" and Node("name", unit) in node.children for node in nodes)
    is_of_z = drafter.within is not None and drafter.within.name.template == "z" and drafter.within.body.kind == "sum"
    has_parts = not drafter.statement.texts.isdisjoint(PARTS)
    is_usual |= is_a_factor and (is_of_z or has_parts or drafter.knowledge.has_said("complex"))
    is_offered = drafter.knowledge.has_said("complex") or ("||" in drafter.statement.texts and bool(exponents))
    return is_usual or (is_offered and drafter.choose(choices.IMAGINARY))


def has_complex_arrays(drafter: Drafter) -> bool:
    own = (stem for stem in drafter.statement.values if _is_complex(drafter, stem))
    return any(one and one.dimensions for one in (drafter.declaration(Name(stem)) for stem in own))


def may_be_complex(drafter: Drafter, node: Node) -> bool:
    return any(stem in UNITS or _is_complex(drafter, stem) for stem in stems(node))


def is_complex(drafter: Drafter, node: Node) -> bool:
    return any(is_imaginary(drafter, stem) if stem in UNITS else _is_complex(drafter, stem) for stem in stems(node))


def is_conjugated(drafter: Drafter, accent: Node) -> bool:
    return accent.text in BARS and any(_is_complex(drafter, stem) for stem in stems(accent))
