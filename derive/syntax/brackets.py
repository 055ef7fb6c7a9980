"""Pairs brackets and bars, so that what they enclose becomes one token of kind `group`."""

from collections.abc import Iterator
from itertools import groupby

from derive.errors import DeriveError, NotationError, UnsupportedError
from derive.syntax.lexer import Token

CLOSER_OF = {"(": ")", "[": "]", "{": "}", "<": ">", "⌊": "⌋", "⌈": "⌉", "|": "|", "‖": "‖", ".": "|"}
_OPENER_OF = {closer: opener for opener, closer in CLOSER_OF.items() if opener != "."}
_ATOMS = frozenset(
    "number name word text symbol group brace fraction binomial root accent matrix cases stack unknown".split()
)
OPERAND_STARTS = _ATOMS | {"open"}
OPERAND_ENDS = _ATOMS | {"close", "sub", "sup", "prime", "postfix", "at"}
SPACING = frozenset({"gap", "space", "column", "row"})
_BARS = frozenset({"bar", "left bar", "right bar"})
_AFTER_AN_INTERVAL = SPACING | {"comma", "period", "link", "relation", "close", "sup"}
_SET_OPERATORS = (r"\cup", r"\cap", r"\times", r"\setminus")
_STEPS_PER_BAR = 3
_SPARE_STEPS = 500


def nest(tokens: list[Token], faults: list[DeriveError]) -> list[Token]:
    """`tokens` with their brackets paired. A bracket with no partner is added to `faults`."""
    if len(tokens) == 1 and tokens[0].kind in _ATOMS:
        return tokens
    level: list[Token] = []
    outer: list[tuple[Token, list[Token]]] = []
    for index, token in enumerate(tokens):
        kind = token.kind
        if kind in ("open", "close") and token.text in "[]":
            token = _as_interval_end(tokens, index, level if outer else [])
            kind = token.kind
        if kind in ("open", "loose open"):
            outer.append((token, level))
            level = []
        elif kind in ("close", "loose close"):
            if outer and not _closes(outer[-1][0], token, level) and _closes_outer(outer, token):
                level = _abandon(*outer.pop(), level, faults)
            if outer and _closes(outer[-1][0], token, level):
                opener, parent = outer.pop()
                parent.append(_group(opener, token, _pair_bars(level)))
                level = parent
            else:
                is_numbering = len(level) == 1 or (len(level) > 1 and level[-2].kind in SPACING)  # as in "1)"
                is_numbering = is_numbering and level[-1].kind in ("number", "name")
                is_numbering |= [before.text for before in level[-2:]] in (["i", "i"], ["i", "v"])
                has_limits = token.text == "]" and {after.kind for after in tokens[index + 1 : index + 3]} == {
                    "sub",
                    "sup",
                }
                faults.append(_fault(token, certain=not (is_numbering or has_limits)))
                level.append(Token("unknown", token.text, token.start, token.end))
        elif kind != "nothing":  # an invisible bracket
            level.append(token)
    if outer:
        inner, level = level, []
        for opener, before in outer:
            level += [*before, Token("unknown", opener.text, opener.start, opener.end)]
        faults.extend(_fault(opener) for opener, _ in outer)
        level += inner
    return _pair_bars(level)


def is_balanced(tokens: list[Token]) -> bool:
    depth = bars = 0
    for token in tokens:
        depth += token.kind.endswith("open") - token.kind.endswith("close")
        bars += token.kind in _BARS and depth == 0
        if depth < 0:
            return False
    return depth == 0 and not (bars % 2 and (tokens[0].kind in _BARS or tokens[-1].kind in _BARS))


def _as_interval_end(tokens: list[Token], index: int, level: list[Token]) -> Token:
    """The outward brackets of `]a, b[` as round ones."""
    token = tokens[index]
    if token.text == "]" and (index == 0 or tokens[index - 1].kind in ("relation", "operator", "open")):
        ahead = [other.text for other in tokens[index + 1 : index + 12] if other.kind in ("comma", "open", "close")]
        if ahead[:1] in ([","], [";"]) and tokens[index + 1].kind != "comma":
            return Token("open", "(", token.start, token.end)
    is_last = index + 1 == len(tokens) or tokens[index + 1].kind in _AFTER_AN_INTERVAL
    if token.text == "[" and (is_last or tokens[index + 1].text in _SET_OPERATORS) and _has_two_ends(level):
        return Token("close", ")", token.start, token.end)
    return token


def _has_two_ends(level: list[Token]) -> bool:
    return len(level) < 100 and any(token.kind == "comma" or token.text in (":", r"\dots") for token in level)


def _closes(opener: Token, closer: Token, level: list[Token]) -> bool:
    pair = opener.text + closer.text  # `⌊x⌉` is the nearest integer
    return (
        CLOSER_OF[opener.text] == closer.text or pair in ("⌊⌉", "⌈⌋") or (pair in ("(]", "[)") and _has_two_ends(level))
    )


def _closes_outer(outer: list[tuple[Token, list[Token]]], closer: Token) -> bool:
    return len(outer) > 1 and CLOSER_OF[outer[-2][0].text] == closer.text


def _abandon(opener: Token, parent: list[Token], level: list[Token], faults: list[DeriveError]) -> list[Token]:
    faults.append(_fault(opener))
    parent += [Token("unknown", opener.text, opener.start, opener.end), *level]
    return parent


def _fault(bracket: Token, certain: bool = True) -> DeriveError:
    spelled = {"{": r"\{", "}": r"\}", "<": r"\langle", ">": r"\rangle"}
    opens = bracket.kind.endswith("open")
    partner = (CLOSER_OF if opens else _OPENER_OF)[bracket.text]
    message = (
        f'this "{spelled.get(bracket.text, bracket.text)}" is never {"closed" if opens else "opened"}; '
        f'add the "{spelled.get(partner, partner)}" that goes with it, or remove it'
    )
    # Kets, and brackets set against `\right.`, are left open on purpose.
    certain = certain and bracket.text not in "<>|‖." and not bracket.kind.startswith("loose")
    return (NotationError if certain else UnsupportedError)(message, bracket.span)


def _group(opener: Token, closer: Token, inside: list[Token]) -> Token:
    brackets = opener.text + closer.text
    if brackets in ("||", "‖‖") and len(inside) == 1 and (inside[0].kind, inside[0].text) == ("group", brackets):
        brackets, inside = "‖‖", inside[0].parts[0]
    return Token("group", brackets, opener.start, closer.end, [inside])


# A move gives the next `width` bars a role: "open", "close", "separator" or "at".
_Move = tuple[str, str, int]
_Open = tuple[str, "_Open"] | None


def _pair_bars(tokens: list[Token]) -> list[Token]:
    kinds = {token.kind for token in tokens}
    if "relation" in kinds and "comma" in kinds:
        tokens = _pair_angles(tokens)
    if kinds.isdisjoint(_BARS):
        return tokens
    # No pair of bars holds a relation, so a stray bar spoils only its own side.
    sides = groupby(tokens, key=lambda token: token.kind == "relation")
    return [token for _, side in sides for token in _pair_bars_of_side(list(side))]


def _pair_bars_of_side(tokens: list[Token]) -> list[Token]:
    solid = [token for token in tokens if token.kind not in SPACING]
    roles = _BarSearch(solid, heed_sides=True).run() or _BarSearch(solid, heed_sides=False).run()
    if not roles:
        return tokens
    moves = iter(roles)
    level: list[Token] = []
    outer: list[tuple[Token, list[Token]]] = []
    pending: list[Token] = []
    role, text, width = next(moves)
    for token in tokens:
        if token.kind not in _BARS:
            level.append(token)
            continue
        pending.append(token)
        if len(pending) < width:
            continue
        bar = Token(role, text, pending[0].start, token.end)
        if role == "open":
            outer.append((bar, level))
            level = []
        elif role == "close":
            opener, parent = outer.pop()
            parent.append(_group(opener, bar, level))
            level = parent
        else:
            level.append(bar)
        pending = []
        role, text, width = next(moves, ("", "", 1))
    return level


class _BarSearch:
    """Finds a role for each bar, by a depth-first search of bounded length that tries the likeliest role first."""

    def __init__(self, tokens: list[Token], heed_sides: bool) -> None:
        self.tokens = tokens
        self.heed_sides = heed_sides
        self.bars = [index for index, token in enumerate(tokens) if token.kind in _BARS]

    def run(self) -> list[_Move] | None:
        path: list[_Move] = []
        choices = [self._moves(0, None, after_close=False)]
        for _ in range(_STEPS_PER_BAR * len(self.bars) + _SPARE_STEPS):
            if (choice := next(choices[-1], None)) is None:
                choices.pop()
                if not choices:
                    break
                path.pop()
                continue
            move, done, still_open = choice
            path.append(move)
            if done == len(self.bars) and still_open is None:
                return path
            choices.append(self._moves(done, still_open, after_close=move[0] == "close"))
        return None

    def _moves(self, done: int, still_open: _Open, after_close: bool) -> Iterator[tuple[_Move, int, _Open]]:
        if done == len(self.bars):
            return
        tokens, index = self.tokens, self.bars[done]
        bar = tokens[index]
        after_operand = after_close if self._kind_at(index - 1) in _BARS else self._ends_operand(index - 1)
        side = bar.kind if self.heed_sides else "bar"
        readings = [(bar.text, 1)]
        if self._kind_at(index + 1) in _BARS and tokens[index + 1].text == bar.text:
            # Two double bars are one where Markdown made the author escape each half.
            readings.insert(0 if bar.text == "|" else 1, ("‖", 2))
        for text, width in readings:
            if still_open and still_open[0] == text and after_operand and side != "left bar":
                yield ("close", text, width), done + width, still_open[1]
        readings = [(text, width) for text, width in readings if self._starts_operand(index + width)]
        for text, width in readings:
            if side != "right bar":
                yield ("open", text, width), done + width, (text, still_open)
        if after_operand and not still_open:
            for text, width in readings:
                yield ("separator", text, width), done + width, None
            if self._kind_at(index + 1) in ("sub", "sup") and bar.text == "|":
                yield ("at", "|", 1), done + 1, None

    def _kind_at(self, index: int) -> str:
        return self.tokens[index].kind if 0 <= index < len(self.tokens) else ""

    def _is_placeholder(self, index: int) -> bool:
        """The dot in a norm or a conditional that stands for any argument."""
        neighbours = {self._kind_at(index - 1), self._kind_at(index + 1)}
        return self.tokens[index].text == r"\cdot" and neighbours <= {"", "comma"} | _BARS

    def _ends_operand(self, index: int) -> bool:
        kind = self._kind_at(index)
        return self._is_placeholder(index) if kind == "operator" else kind in OPERAND_ENDS

    def _starts_operand(self, index: int) -> bool:
        kind = self._kind_at(index)
        if kind == "operator":
            return self._is_placeholder(index)
        return kind in OPERAND_STARTS or kind in _BARS or (kind == "sign" and self.tokens[index].text != "+")


def _pair_angles(tokens: list[Token]) -> list[Token]:
    """Reads `<x, y>` as an inner product where the signs cannot be relations."""
    paired: list[Token] = []
    opened, has_comma = None, False
    for index, token in enumerate(tokens):
        may_close = token.text == ">" or (token.text == r"\ge" and token.end - token.start == len(">="))
        if token.kind == "relation" and may_close and opened is not None and has_comma:
            lacks_left = opened == 0 or paired[opened - 1].kind not in OPERAND_ENDS | _BARS | SPACING
            after = tokens[index + 1] if index + 1 < len(tokens) else None
            lacks_right = not after or after.kind in ("relation", "sub", "sup", "period") or after.text == "+"
            if lacks_left or lacks_right:
                closer = Token("close", ">", token.start, token.start + 1 if token.text != ">" else token.end)
                paired[opened:] = [_group(paired[opened], closer, _pair_bars(paired[opened + 1 :]))]
                if token.text != ">":  # `>=` was the bracket and an equals sign
                    paired.append(Token("relation", "=", closer.end, token.end))
                opened = None
                continue
        if token.kind == "relation":
            opened, has_comma = len(paired) if token.text == "<" else None, False
        has_comma = has_comma or token.kind == "comma"
        paired.append(token)
    return paired
