"""The layout tree of what the TeX reader gives. What cannot be laid out becomes a `fault` in it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from derive.errors import LimitError
from derive.notation import glyphs
from derive.notation.layout import NOTHING, Box, row, symbol
from derive.notation.spellings import ENVIRONMENTS, FONT_SWITCHES, INFIXES, MACROS, SPELLINGS
from derive.syntax import symbols
from derive.syntax.lexer import Token
from derive.syntax.tex import SIGNATURES, UNCLOSED, inside, read_tex, typed

MAX_DEPTH = 40
MAX_LENGTH = 50_000
MAX_COLUMNS = 50
ENDINGS = frozenset(("&", "\\\\", r"\right"))
DELIMITERS = {"<": r"\langle", ">": r"\rangle", r"\mid": "|", r"\parallel": r"\|"}
PLACEHOLDERS = (r"\firstargument", r"\secondargument")
GROWING = frozenset((".", "/", "|", r"\|", r"\vert", r"\Vert", r"\backslash", r"\uparrow", r"\downarrow"))
TEXT_COMMAND = re.compile(r"\\text(?:bf|it|tt|sf)\b")
TEXT_MARKUP = re.compile(r"\\([{}$%&#_])|(\\[ ,;:\n]|~|\\q?quad\b|\\\\|\s+)|\\[a-zA-Z]+ ?|[{}]")
LENGTH = re.compile(r"\s*(-?[\d.]*\d)\s*(em|ex|pt|mm|cm|in|mu|px)\s*")
EMS = {"em": 1, "ex": 0.43, "pt": 0.09, "px": 0.07, "mm": 0.26, "cm": 2.6, "in": 6.6, "mu": 0.056}


def lay_out(latex: str) -> Box:
    """Raises only LimitError, for a formula that is too long or too deeply nested."""
    if len(latex) > MAX_LENGTH:
        raise LimitError(f"it is longer than the limit of {MAX_LENGTH:,} characters")
    return _Setter(latex).box(read_tex(latex))


def _fault(reason: str, token: Token, *shown: Box) -> Box:
    return Box("fault", reason, shown, token.start)


def _prose(text: str) -> str:
    return re.sub(" +", " ", TEXT_MARKUP.sub(lambda found: found[1] or " " * bool(found[2]), text))


def _name_in(box: Box) -> str | None:
    """The name that a box spells, if it has only letters, digits and thin spaces."""
    parts = [" " if item.kind == "space" else item.text for item in box.items]
    plain = all(item.kind in ("letter", "number", "space", "word", "text") for item in box.items)
    return "".join(parts).strip() if plain and re.fullmatch(r"[A-Za-z0-9 ]+", "".join(parts)) else None


def _filled(tokens: list[Token], arguments: Sequence[list[Token]], at: int) -> list[Token]:
    """A macro's body, with its arguments in the places of `#1` and `#2`."""
    filled: list[Token] = []
    for token in tokens:
        if token.text in PLACEHOLDERS:
            filled += inside(arguments[PLACEHOLDERS.index(token.text)])
        else:
            parts = [_filled(part, arguments, at) for part in token.parts]
            filled.append(Token(token.kind, token.text, at, at, parts))
    return filled


class _Setter:
    def __init__(self, latex: str) -> None:
        self.latex = latex
        self.tokens: list[Token] = []  # of the group that is being set; the next is last
        self.depth = 0

    def peek(self) -> str:
        """The next token, if it is markup."""
        token = self.tokens[-1] if self.tokens else None
        return SPELLINGS.get(token.text, token.text) if token and token.kind in ("command", "char") else ""

    def box(self, tokens: list[Token], environment: str = "") -> Box:
        """Cells and lines. Without an environment, one cell alone is just itself."""
        outer, self.tokens = self.tokens, tokens[::-1]
        lines: list[list[Box]] = [[self.sequence()]]
        while self.tokens:
            token = self.tokens.pop()
            if token.text == r"\right":
                stray = _fault(r"this \right closes nothing", token, self._delimiter(token))
                lines[-1][-1] = row((*lines[-1][-1].items, stray, *self.sequence().items))
                continue
            if token.text != "&":
                lines.append([])
            lines[-1].append(self.sequence())
        self.tokens = outer
        while len(lines) > 1 and lines[-1] == [NOTHING]:
            lines.pop()
        columns = max(map(len, lines))
        if columns > MAX_COLUMNS:
            raise LimitError(f"it has more than the limit of {MAX_COLUMNS} columns")
        if not environment and columns == len(lines) == 1:
            return lines[0][0]
        kind = environment or ("aligned" if columns > 1 else "gathered")
        return Box("grid", kind, tuple(Box("line", "", tuple(cells)) for cells in lines), lines[0][0].start)

    def sequence(self) -> Box:
        """What stands side by side, up to the end of its group or cell."""
        self._descend()
        items: list[Box] = []
        while self.tokens and (text := self.peek()) not in ENDINGS:
            if self._expand():
                continue
            if text in INFIXES:
                start = self.tokens.pop().start
                sides = row(items), self.sequence()
                stacked = Box("grid", "substack", tuple(Box("line", "", (side,)) for side in sides))
                whole = stacked if text == r"\atop" else Box("fraction", INFIXES[text], sides)
                items = [replace(whole, start=items[0].start if items else start)]
            elif text in ("^", "_", "'", r"\limits", r"\nolimits"):
                items[-1:] = [self._scripts(items[-1] if items else NOTHING)]
            else:
                items += self.atoms(self.tokens.pop())
        self.depth -= 1
        return row(items)

    def _descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise LimitError(f"it is nested more than the limit of {MAX_DEPTH} deep")

    def _scripts(self, base: Box) -> Box:
        placing, below, above = "", NOTHING, NOTHING
        primes: list[Box] = []
        start = base.start if base != NOTHING else self.tokens[-1].start
        while (text := self.peek()) in ("^", "_", "'", r"\limits", r"\nolimits"):
            token = self.tokens.pop()
            if text == "'":
                primes.append(symbol(r"\prime"))
            elif text.endswith("limits"):
                placing = text if base.role in ("large", "function") else ""
            elif (below if text == "_" else above) != NOTHING:
                return _fault(
                    f"a second {text} needs braces around what comes before it", token, base, self.argument(token)
                )
            elif text == "_":
                below = self.argument(token)
            else:
                above = self.argument(token)
        above = row((*primes, *above.items)) if primes else above
        return base if below == above == NOTHING else Box("script", placing, (base, below, above), start)

    def argument(self, command: Token, index: int = -1) -> Box:
        if not (argument := command.parts[index] if command.parts else []):
            return _fault(f"{command.text} lacks its argument", command)
        self._descend()
        box = self._group(argument[0]) if argument[0].kind == "braces" else self.box(argument)
        self.depth -= 1
        return box

    def _group(self, braces: Token) -> Box:
        held = self.box(braces.parts[0])
        return _fault(f"this {braces.text} is never closed", braces, held) if braces.note == UNCLOSED else held

    def atoms(self, token: Token) -> list[Box]:
        """What one token, with its arguments, puts on the line."""
        if token.kind == "letters":
            return [Box("letter", letter, (), token.start + index) for index, letter in enumerate(token.text)]
        if token.kind == "number":
            digits = self.latex[token.start : token.end].replace("{,}", ",")
            return [Box("number", digits if re.fullmatch(r"\d[\d,.]{4,}", digits) else token.text, (), token.start)]
        if token.kind == "prose":
            words = Box("text", _prose(token.text), (), token.start)
            font = TEXT_COMMAND.match(self.latex, token.start)
            return [Box("font", font[0], (words,), token.start) if font else words]
        boxes = self._markup(r"\begin" if token.kind == "environment" else SPELLINGS.get(token.text, token.text), token)
        return [replace(box, start=token.start) if box.start < 0 or len(boxes) == 1 else box for box in boxes]

    def _expand(self) -> bool:
        """Replaces the next token by what it stands for, if it is a macro."""
        if not self.peek() or self.tokens[-1].text not in MACROS:
            return False
        token = self.tokens.pop()
        body = re.sub(r"#(\d)", lambda found: f"{PLACEHOLDERS[int(found[1]) - 1]} ", MACROS[token.text])
        arguments = [
            part for letter, part in zip(SIGNATURES.get(token.text, ""), token.parts, strict=True) if letter == "m"
        ]
        self.tokens += reversed(_filled(read_tex(body), arguments, token.start))
        return True

    def _markup(self, text: str, token: Token) -> list[Box]:
        if text in SPECIAL:
            return SPECIAL[text](self, token)
        if text in ("}", r"\end"):
            return [_fault(f"this {text} closes nothing", token)]
        if text in glyphs.GLYPHS or text in glyphs.COMMAND_OF:
            return [symbol(text if text in glyphs.GLYPHS else glyphs.COMMAND_OF[text])]
        if text in glyphs.STYLES:
            return [Box("wrapped", text, (self.sequence(),))] if self.depth > 1 or text != r"\displaystyle" else []
        if text in FONT_SWITCHES:
            return [Box("font", FONT_SWITCHES[text], (self.sequence(),))]
        for kind, table, count in TAKING_ARGUMENTS:
            if text in table:
                return [Box(kind, text, tuple(self.argument(token, index) for index in range(-count, 0)))]
        if text in glyphs.SIZES or text == r"\middle":
            return [Box("sized", text.replace("middle", "big"), (self._delimiter(token),))]
        if text[1:] in glyphs.WORDS or (token.kind == "command" and text[1:] in symbols.FUNCTION_COMMANDS):
            return [Box("word", text[1:])]
        if text in symbols.BOXES:
            return list(self.box([part for part in inside(token.parts[-1]) if part.text != "$"]).items)
        if text in symbols.WRAPPERS:
            return list(self.argument(token).items)
        if text in symbols.INVISIBLE or text in symbols.TEXT_COMMANDS:
            return []
        if token.kind == "command" and len(text) > 1:
            self.tokens += [argument for part in reversed(token.parts) for argument in part]
            return [_fault(f"{text} is not a command that can be typeset", token, Box("word", text[1:]))]
        if text in ("$", "#", "\\") or not text.isprintable():
            return [_fault(f"this {text!r} cannot stand here", token)]
        return [Box("letter" if text.isascii() and text.isalpha() else "text", text)]

    def _delimiter(self, command: Token) -> Box:
        text = "".join(SPELLINGS.get(sign.text, sign.text) for sign in command.parts[0] if sign.kind != "prose")
        text = DELIMITERS.get(text, text)
        if text in GROWING or (text in glyphs.GLYPHS and glyphs.GLYPHS[text].role in ("opening", "closing")):
            return symbol(text)
        self.tokens += [sign for sign in command.parts[0] if sign.text not in (*SIGNATURES, "{", "}", r"\begin")]
        return _fault(f"{command.text} must be followed by a bracket", command)

    def _fence(self, token: Token) -> list[Box]:
        opening, body = self._delimiter(token), self.sequence()
        if self.peek() != r"\right":
            return [_fault(r"this \left has no \right", token, opening, body)]
        # Only here, directly between the two, does LaTeX allow `\middle`.
        is_middle = (item.kind == "sized" and self.latex.startswith(r"\middle", item.start) for item in body.items)
        body = row(
            replace(item, text=r"\middle") if yes else item for item, yes in zip(body.items, is_middle, strict=True)
        )
        return [Box("fence", "", (opening, body, self._delimiter(self.tokens.pop())))]

    def _braces(self, token: Token) -> list[Box]:
        held = self._group(token)
        # Braces take the space from around an operator, as in `a{+}b`.
        is_operator = held.kind == "symbol" and held.role in ("binary", "relation", "punctuation")
        return [Box("row", "", (held,)) if is_operator else held]

    def _root(self, token: Token) -> list[Box]:
        return [Box("root", "", (self.argument(token), self.argument(token, 0) if token.parts[0] else NOTHING))]

    def _operator(self, token: Token) -> list[Box]:
        with_limits = token.parts[0] or token.text.endswith("limits")
        held = self.argument(token)
        name = _name_in(held)
        if name and (name in glyphs.WORDS_WITH_LIMITS or not with_limits):
            return [Box("word", name)]
        return [Box("wrapped", r"\mathop", (Box("font", r"\mathrm", (held,)),))]

    def _stacked(self, token: Token) -> list[Box]:
        script, base = self.argument(token, 0), self.argument(token)
        scripts = (script, NOTHING) if token.text == r"\underset" else (NOTHING, script)
        return [Box("script", r"\limits", (base, *scripts))]

    def _colour(self, token: Token) -> list[Box]:
        name = "".join(part.text for part in inside(token.parts[1])).lower()
        held = self.sequence()
        return [Box("colour", name, (held,))] if name in glyphs.COLOURS else list(held.items)

    def _space(self, token: Token) -> list[Box]:
        found = LENGTH.fullmatch(typed(token.parts[-1], self.latex))
        ems = float(found[1]) * EMS[found[2]] if found and found[1].count(".") < 2 else 1
        return [Box("space", min(glyphs.SPACES, key=lambda space: abs(glyphs.SPACES[space] - ems)))]

    def _note(self, token: Token) -> list[Box]:
        kind = "ref" if token.text.endswith("ref") else token.text[1:]
        text = typed(token.parts[-1], self.latex)
        return [Box(kind, _prose(text).replace("$", "") if kind == "tag" else text)]

    def _substack(self, token: Token) -> list[Box]:
        held = self.argument(token)
        return [replace(held, text="substack") if held.text == "gathered" and held.kind == "grid" else held]

    def _environment(self, token: Token) -> list[Box]:
        name = token.text.rstrip("*")
        kind = ENVIRONMENTS.get(name, name)
        grid = self.box(token.parts[1], kind if kind in glyphs.GRIDS and name not in symbols.ALIGNMENTS else "")
        if token.note == UNCLOSED or not self.latex[: token.end].rstrip("} *").endswith(name):
            return [_fault(rf"this \begin{{{name}}} has no \end{{{name}}}", token, grid)]
        if kind not in glyphs.GRIDS and name not in symbols.ALIGNMENTS:
            return [_fault(f"the environment {name} cannot be typeset", token, grid)]
        if name in symbols.ALIGNMENTS:
            return list((_two_columns(grid) if "eqnarray" in name else grid).items)
        return [_with_columns(grid, typed(token.parts[0], self.latex))]


def _two_columns(grid: Box) -> Box:
    """`eqnarray` gives the relation a column of its own."""
    if grid.kind != "grid":
        return grid
    joined = (
        (*line.children[:1], row(item for cell in line.children[1:] for item in cell.items)) for line in grid.children
    )
    return replace(grid, text="aligned", children=tuple(Box("line", "", cells) for cells in joined))


def _with_columns(grid: Box, written: str) -> Box:
    """LaTeX stops at a cell for which the environment has no column, so there are always enough."""
    count = max(len(line.children) for line in grid.children)
    if grid.text == "array":
        columns = "".join(re.findall("[lcr|]", re.sub(r"\{[^{}]*\}", "", written)))[: 2 * MAX_COLUMNS]
        return replace(grid, columns=columns + "c" * (count - len(columns.replace("|", ""))))
    most = 2 if "cases" in grid.text else 1 if grid.text == "substack" else count
    gap = Box("space", r"\quad")
    lines = (
        (*cells[: most - 1], row(item for cell in cells[most - 1 :] for item in (*cell.items, gap)))
        if len(cells) > most
        else cells
        for cells in (line.children for line in grid.children)
    )
    return replace(grid, children=tuple(Box("line", "", cells) for cells in lines))


TAKING_ARGUMENTS = (
    ("space", glyphs.SPACES, 0),
    ("fraction", glyphs.FRACTIONS, 2),
    ("accent", glyphs.ACCENTS, 1),
    ("font", [font for font in glyphs.FONTS if font not in symbols.TEXT_COMMANDS], 1),
    ("wrapped", glyphs.WRAPPERS, 1),
)
SPECIAL: dict[str, Callable[[_Setter, Token], list[Box]]] = {
    "{": _Setter._braces,
    r"\left": _Setter._fence,
    r"\sqrt": _Setter._root,
    r"\operatorname": _Setter._operator,
    r"\operatornamewithlimits": _Setter._operator,
    r"\overset": _Setter._stacked,
    r"\underset": _Setter._stacked,
    r"\color": _Setter._colour,
    r"\hspace": _Setter._space,
    r"\substack": _Setter._substack,
    r"\begin": _Setter._environment,
    **dict.fromkeys((r"\label", r"\tag", r"\ref", r"\eqref"), _Setter._note),
}
