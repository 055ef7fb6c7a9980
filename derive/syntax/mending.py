"""Which bracket is at fault where they don't pair up, and what its author would type to mend it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress, pairwise

from derive.errors import NotationError, Span
from derive.syntax.lexer import Token, tokenize
from derive.syntax.spelling import ATOMS
from derive.syntax.symbols import BIG_OPERATORS, SIZES, SPACES

MAX_MENDED = 3_000  # characters

_PAIRS = {"(": ")", "[": "]", r"\{": r"\}", r"\lfloor": r"\rfloor", r"\lceil": r"\rceil", r"\lbrace": r"\rbrace"}
_PARTNER = _PAIRS | {closer: opener for opener, closer in _PAIRS.items()}
_TAKES_AN_EVENT = re.compile(r"(?:\b[Pp]|\\Pr|\{[PI1]\}|\\[a-z]+\{Pr?\})(?:_\S+)?\s*$")
_LAYOUT = re.compile(r"\\(?:left|right|[bB]igg?[lr]?)\b|\\[,;! ]|[\s{}]")


@dataclass(slots=True)
class _Item:
    """A token, or all that a pair of braces holds."""

    kind: str
    text: str
    start: int
    end: int
    size: str = ""
    partner: int | None = None

    @property
    def span(self) -> Span:
        return self.start, self.end


def mended(fault: NotationError, latex: str) -> NotationError:
    """The fault with its fix, at the bracket that is likeliest to be the one at fault."""
    if fault.span is None or len(latex) > MAX_MENDED:
        return fault
    tokens = tokenize(latex)
    typed = latex[slice(*fault.span)]
    if typed in ("{", "}"):
        fix = (fault.span, "") if typed == "}" else _closing_brace(tokens, fault.span[0])
        return NotationError(fault.message, fault.span, fix=fix)
    items = _level(tokens, fault.span[0])
    index = next((index for index, item in enumerate(items) if item.start <= fault.span[1] - 1 < item.end), None)
    if index is None or items[index].text not in _PARTNER:
        return fault
    for mark, bracket in pairwise(items):
        if mark.text in ("^", "_") and bracket.kind == "close":  # Markdown eats the star of `x^*`
            return NotationError(f'"{mark.text}" takes this "{bracket.text}"; a script is missing', bracket.span)
    if (misfit := _misfit(items, index)) is not None:
        return _unclosed(items, misfit, latex) if items[misfit].kind == "open" else _unopened(items, misfit, latex)
    if items[index].kind == "close":
        return _unopened(items, index, latex)
    stray = next((item for item in items[index:] if item.kind == "close" and item.partner is None), None)
    if stray is None:
        return _unclosed(items, index, latex)
    opener, span = items[index].text, (stray.end - len(stray.text), stray.end)
    message = f'this "{stray.text}" closes a "{opener}"; write "{_PAIRS[opener]}"'
    return NotationError(message, span, fix=(span, _PAIRS[opener]))


def _level(tokens: list[Token], offset: int) -> list[_Item]:
    """What stands in the innermost braces around `offset`, each bracket with its size and its partner."""
    levels: list[list[_Item]] = [[]]
    for token in tokens:
        items = levels[-1]
        text = token.text if token.kind != "prose" else ""
        if text == "{":
            items.append(_Item("group", "", *token.span))
            levels.append([])
        elif text == "}" and len(levels) > 1:
            if levels[-2][-1].start < offset < token.start:
                break
            levels.pop()
            levels[-1][-1].end = token.end
        else:
            item = _Item(ATOMS.get(text, ("other",))[0], text, *token.span)
            if items and items[-1].text in (r"\left", r"\right", *SIZES):
                size = items.pop()
                item.start, item.size = size.start, size.text.replace("right", "left").rstrip("lrm")
            items.append(item)
    items, opened = levels[-1], []
    for index, item in enumerate(items):
        if item.text in _PAIRS:
            opened.append(index)
        elif item.text in _PARTNER:
            fitting = [other for other in opened[-2:] if _PAIRS[items[other].text] == item.text]
            is_interval = opened and not fitting and any(part.kind == "comma" for part in items[opened[-1] : index])
            if fitting or is_interval:
                item.partner = (fitting or opened)[-1]
                items[item.partner].partner = index
                del opened[opened.index(item.partner) :]
    return items


def _misfit(items: list[_Item], unpaired: int) -> int | None:
    r"""The plain bracket of `\left( f(x \right)`, which has taken the partner of a sized one."""
    counts = Counter(item.text for item in items)
    inwards = range(unpaired, len(items)) if items[unpaired].kind == "open" else range(unpaired, -1, -1)
    for index in chain(inwards, range(len(items))):
        item = items[index]
        if item.partner is not None and not item.size and items[item.partner].size:
            if counts[item.text] > counts[_PARTNER[item.text]]:
                return index
    return None


def _beside(items: list[_Item], index: int, step: int) -> Iterator[int]:
    """The places after `index`, or before it, at its depth. What brackets hold is passed over."""
    index += step
    while 0 <= index < len(items):
        yield index
        partner = items[index].partner
        index = partner if partner is not None and (partner - index) * step > 0 else index + step
        if partner == index:
            yield index
            index += step


def _side(items: list[_Item], index: int, step: int, relations: int = 0) -> list[int]:
    """The places from `index` to the end of its side, past so many relations."""
    places: list[int] = []
    for place in _beside(items, index, step):
        item = items[place]
        is_outer = item.partner is not None and (item.partner - index) * step < 0
        relations -= item.kind == "relation"
        if is_outer or relations < 0 or item.text in (r"\end", r"\begin", r"\quad", r"\qquad", r"\tag", r"\label"):
            break
        if item.text == "\\\\" and not any(other.kind in ("sign", "operator") for other in items[place : place + 4]):
            break
        places.append(place)
    while places and (items[places[-1]].text in ("\\\\", r"\nonumber", "&", ",", ".", ";", "", *SPACES)):
        if items[places[-1]].kind == "group":
            break
        places.pop()
    return places


def _echoes(part: str, latex: str, span: Span) -> bool:
    """Whether the same bracket stands whole elsewhere in the formula, as a term that is carried along does."""
    plain = _LAYOUT.sub("", part)
    return plain in _LAYOUT.sub("", latex[: span[0]]) or plain in _LAYOUT.sub("", latex[span[1] :])


def _sized(bracket: _Item, text: str) -> str:
    return (
        (r"\right" if bracket.size == r"\left" and text not in _PAIRS else bracket.size)
        + text
        + " " * text[-1].isalpha()
    )


def _inside_bars(items: list[_Item], index: int, places: list[int]) -> list[int]:
    """A bracket that opens between two bars closes before the second."""
    for bar in ("|", r"\|"):
        later = [place for place in places if items[place].text == bar]
        if len(later) % 2 and sum(items[place].text == bar for place in _side(items, index, -1)) % 2:
            return [place for place in places if place < later[-1]]
    return places


def _unclosed(items: list[_Item], index: int, latex: str) -> NotationError:
    opener, closer = items[index], _PAIRS[items[index].text]
    relations = sum(items[place].kind == "relation" for place in _side(items, index, 1, len(items)))
    holds_an_event = _TAKES_AN_EVENT.search(latex[: opener.start]) and relations > 1
    is_all_inside = opener.text == r"\{" or (holds_an_event and latex[: items[0].start].rstrip().endswith("{"))
    places = _side(items, index, 1, relations if is_all_inside else relations - 1 if holds_an_event else 0)
    places = _inside_bars(items, index, [place for place in places if opener.partner is None or place < opener.partner])
    is_whole = [place + 1 == len(items) or place == places[-1] or items[place + 1].text != "|" for place in places]
    ends = [items[place].end for place in compress(places, is_whole) if items[place].kind != "open"]
    owner = items[index - 1].start if index else opener.start  # one letter in brackets says little without it
    echoed = [
        end
        for end in ends
        if _echoes(latex[owner if end == ends[0] else opener.start : end] + closer, latex, (opener.start, end))
    ]
    span = opener.span
    message = f'this "{opener.text}" is never closed; add the "{closer}" that goes with it, or remove it'
    is_doubled = len(places) == 2 and items[places[0]].text == opener.text  # `((a + b)`
    if not ends or (is_doubled and not echoed):
        return NotationError(message, span, fix=(span, ""))
    end = echoed[-1] if echoed else ends[-1]
    return NotationError(message, span, fix=((end, end), _sized(opener, closer)))


def _unopened(items: list[_Item], index: int, latex: str) -> NotationError:
    closer, places = items[index], _side(items, index, -1)
    opener, span = _PARTNER[closer.text], closer.span
    message = f'this "{closer.text}" is never opened; add the "{opener}" that goes with it, or remove it'
    starts = [items[place].start for place in places if items[place].kind != "close"]
    echoed = [start for start in starts if _echoes(opener + latex[start : closer.end], latex, (start, closer.end))]
    is_sum = any(items[place].kind == "sign" for place in places[:-1])
    goes_on = any(item.text == "^" or item.kind in ("other", "name", "open") for item in items[index + 1 : index + 2])
    if closer.partner is not None or not (echoed or (is_sum and goes_on and items[index - 1].text != closer.text)):
        return NotationError(message, span, fix=(span, ""))
    start = echoed[-1] if echoed else _after_operators(items, places[::-1])
    return NotationError(message, span, fix=((start, start), _sized(closer, opener)))


def _after_operators(items: list[_Item], places: list[int]) -> int:
    r"""Where the operand of the last `\sum_i` among `places` starts, or else the first of them."""
    position = max((count + 1 for count, place in enumerate(places) if items[place].text in BIG_OPERATORS), default=0)
    while position and position + 2 < len(places) and items[places[position]].text in ("_", "^"):
        position += 2
    return items[places[min(position, len(places) - 1)]].start


def _closing_brace(tokens: list[Token], offset: int) -> tuple[Span, str] | None:
    r"""Only where its place is plain: in `\frac{a{b}`, and after the one symbol of `\mathbf{x + y`."""
    index = next(index for index, token in enumerate(tokens) if token.start >= offset)
    owner, rest = tokens[index - 1].text if index else "", tokens[index + 1 :]
    if owner.endswith(("frac", "binom")):
        depth = 0
        for before, token in pairwise(rest):
            depth += (before.text == "{") - (before.text == "}")
            if token.text == "{" and not depth and before.text not in ("^", "_") and before.kind != "command":
                return (before.end, before.end), "}"
    elif rest and (len(rest) == 1 or owner.startswith((r"\math", r"\bold", r"\hat", r"\bar", r"\vec"))):
        return (rest[0].end, rest[0].end), "}"
    return None
