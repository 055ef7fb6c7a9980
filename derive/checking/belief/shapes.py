"""The signals of shapes that do not fit: they are a mistake as far as each shape is what the author has in mind."""

from derive.checking.mending.misses import Miss
from derive.meaning.choices import STAR_AS_TRANSPOSE, Trait
from derive.meaning.interpret import Attempt
from derive.meaning.knowledge.records import Declared, Defined, Reach
from derive.meaning.names import is_capital, letter
from derive.meaning.outline.steps import Step
from derive.meaning.trees import core, is_dots
from derive.meaning.words import cues
from derive.syntax.tree import Node

AFAR = frozenset({Trait.OLD_DECLARATION, Trait.OLD_DEFINITION, Trait.FOREIGN_WORD, Trait.MOMENT})
LAWS = frozenset({r"\pi", r"\lambda", r"\mu", r"\nu", "p"})  # those of a Markov chain are rows
ITERATES = frozenset("kt")  # `y_k` may be the vector y at a step, and none of its entries
UNSURE = frozenset({Trait.UNKNOWN_FUNCTION, Trait.DERIVATIVE, Trait.GUESSED_ARRAY, Trait.NO_FORMULA})


def of_a_misfit(step: Step, attempt: Attempt, miss: Miss | None) -> tuple[str, ...]:
    knowledge, symbols = attempt.interpreter.knowledge, attempt.interpreter.symbols.of.values()
    declared = [symbol.declared for symbol in symbols if symbol.declared and symbol.declared.dimensions]
    defined = [symbol.body.defined for symbol in symbols if symbol.body]
    examples = [one for one in defined if any(node.kind == "matrix" for node in one.body.walk())]

    def is_near(record: Declared | Defined, reach: Reach) -> bool:
        return knowledge.distance(record) <= reach or knowledge.place.shares_block(record.place)

    is_afar = not attempt.traits.isdisjoint(AFAR) or not all(is_near(one, Reach.SECTION) for one in declared)
    around = f"{cues.lead_in(step.formula)} {cues.next_sentence(step.formula)}"
    is_by_example = not all(is_near(one, Reach.SENTENCE) for one in examples)
    is_guessed = not attempt.traits.isdisjoint({Trait.GUESSED_ARRAY, Trait.FOREIGN_WORD})
    # The members of `Q = [q_1, \dots, q_n]` may be columns, or numbers.
    is_afar |= any(is_capital(one.name.stem) and any(map(is_dots, one.body.walk())) for one in defined)
    is_afar |= any(map(_has_zeros_of_any_size, (*step.left.node.walk(), *step.right.node.walk())))
    is_afar |= any(one.body.kind == "group" and one.body.children[0].kind == "list" for one in defined)  # or a row
    is_afar |= STAR_AS_TRANSPOSE in attempt.offered
    is_afar |= any(one.owners and one.mention.name.patterns & ITERATES - one.mention.bound for one in symbols)
    is_afar |= knowledge.has_said("convolution") and "*" in attempt.interpreter.drafter.statement.texts
    is_afar |= knowledge.has_said("rows") and any(len(one.dimensions) == 1 for one in declared)
    laws = (symbol for symbol in symbols if letter(symbol.mention.name.stem) in LAWS)
    is_afar |= knowledge.has_said("markov") and any(laws)
    shown = {
        "shapes_do_not_fit": True,
        "an_edit_makes_it_fit": miss is not None
        and miss.edit.kind in ("transpose", "order")
        and not (miss.repeats or is_afar),
        "shapes_are_all_declared": len({*declared}) > 1 and not (is_afar or is_by_example or is_guessed),
        "shapes_come_from_afar": is_afar,
        "shapes_come_from_an_example": is_by_example,
        "shapes_are_worked_out": not attempt.traits.isdisjoint(UNSURE),
        "prose_disowns_it": bool(cues.find("disowning", around)),
        "user_calls_it_a_claim": step.is_required and not is_afar,
    }
    return tuple(name for name, is_so in shown.items() if is_so)


def _has_zeros_of_any_size(node: Node) -> bool:
    """A row or a column of bare zeros beside a block has no neighbour to give its size."""
    rows = [row.children for row in node.children] if node.kind == "matrix" else []
    has_a_block = any(is_capital(core(cell).text) for row in rows for cell in row)
    lines = (*rows, *zip(*rows, strict=False))
    return has_a_block and any(all(core(cell).text == "0" for cell in line) for line in lines)
