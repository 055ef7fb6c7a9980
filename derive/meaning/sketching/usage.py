"""What the place of a name in a bound shows of it: a number outside a norm, and an array where it is alone in one."""

from dataclasses import dataclass, field

from derive.meaning import conventions
from derive.meaning.drafting.draft import ARITHMETIC, Draft
from derive.meaning.names import letter

MEASURING = ("norm", "inner")


@dataclass
class Usage:
    """Of templates."""

    scalars: set[str] = field(default_factory=set)
    arrays: set[str] = field(default_factory=set)
    outside: set[str] = field(default_factory=set)  # scalars that stand under no mean

    def of_a_number(self, draft: Draft, is_outside: bool = True) -> None:
        if template := _template(draft):
            self.scalars.add(template)
            self.outside |= {template} if is_outside else set()
        elif draft.op in MEASURING:
            for arg in draft.args[: 1 + (draft.op == "inner")]:
                self._of_an_array(arg)
        elif draft.op == "product" and any(map(is_turned, draft.args)):
            first = next(place for place, arg in enumerate(draft.args) if is_turned(arg))
            for arg in draft.args[:first]:
                self.of_a_number(arg, is_outside)
            self._of_an_array(draft.args[first])
            self._of_an_array(draft.args[-1])
        else:
            for arg in _operands(draft):
                self.of_a_number(arg, is_outside and draft.op != "sketch")

    def _of_an_array(self, draft: Draft) -> None:
        if template := _template(draft):
            self.arrays.add(template)
        elif draft.op == "product":
            if not _is_a_step_size(draft.args[-1]):
                self._of_an_array(draft.args[-1])
        else:
            for arg in (
                draft.args[:1]
                if draft.op in ("divide", "transpose")
                else _operands(draft) * (draft.op not in ("power", "root"))
            ):
                self._of_an_array(arg)


def is_turned(draft: Draft) -> bool:
    return draft.op == "transpose" or (draft.op in ("add", "neg", "product") and any(map(is_turned, draft.args)))


def is_measured(draft: Draft) -> bool:
    """Whether a norm or an inner product is a term of it, so that it is a number."""
    is_factor = draft.op == "product" and not all(map(_is_plainly_a_number, draft.args))
    return draft.op in MEASURING or (not is_factor and any(map(is_measured, _operands(draft))))


def _is_plainly_a_number(draft: Draft) -> bool:
    return (
        draft.op in ("term", *MEASURING)
        or _is_a_step_size(draft)
        or (bool(own := _operands(draft)) and all(map(_is_plainly_a_number, own)))
    )


def _is_a_step_size(draft: Draft) -> bool:
    return draft.op == "name" and letter(draft.data.name.stem) in conventions.RATE - {"e", r"\beta"}


def _operands(draft: Draft) -> tuple[Draft, ...]:
    if draft.op == "over" or (draft.op == "sketch" and draft.data[0] == "mean"):
        return draft.args[:1]
    is_plain = draft.op in ARITHMETIC or (draft.op == "function" and draft.data.name in ("sqrt", "max", "min"))
    return draft.args if is_plain else ()


def _template(draft: Draft) -> str:
    if draft.op in ("index", "bound"):
        return str(draft.data)
    return str(draft.data.name.template) if draft.op == "name" else ""
