"""Walks over TeX's groups and arguments in a current font, and makes tokens of the grammar from what they hold."""

import re
from collections.abc import Callable, Container, Mapping, Sequence

from derive.errors import DeriveError, NotationError
from derive.syntax import symbols
from derive.syntax.brackets import OPERAND_ENDS, SPACING, is_balanced, nest
from derive.syntax.lexer import Token
from derive.syntax.limits import require_shallow
from derive.syntax.spelling import ATOMS, append_joined, in_font, read_prose
from derive.syntax.tex import UNCLOSED, read_tex, typed
from derive.syntax.words import BARE_CONNECTIVES, COUNTS, FUNCTIONS, split_letters

IN_SCRIPT = "script"  # in place of a font: scripts have none, and no connectives
_SNAKE_CASE = re.compile(r"(?:\\_[a-zA-Z][a-zA-Z0-9]*)+")
_SUBJECT_TO = re.compile(r"\. ?t\.")
_LOG_BASE = re.compile(r"(?:2|10)(?=\()")  # `log2(x)`, as programmers type it
_OVERSTRUCK = re.compile(r"(?:\s*\\!)+\s*([ENPR])(?![A-Za-z])")  # `I\!R`, from before there was `\mathbb`

# Reads the rest of a command, and adds what it stands for to the tokens so far. The last argument is the font.
Handler = Callable[["Reader", Token, list[Token], str], None]


class Reader:
    def __init__(self, latex: str, names: Container[str], handlers: Mapping[str, Handler]) -> None:
        self.handlers = handlers
        self.latex = latex
        self.names = names
        self.ahead = read_tex(latex)[::-1]  # of the group that is being read
        self.names_counts = sum(count in latex for count in COUNTS) > 1
        self.end = 0  # of the last token taken
        self.depth = 0
        self.open_texts = 0  # boxes and cells of text, in which dollar signs stand around the mathematics
        self.lefts: list[Token] = []
        self.faults: list[DeriveError] = []
        self.named: list[tuple[list[Token], list[Token]]] = []  # the label of each brace, and what it holds
        self.may_hide_brackets = False  # in an unknown macro, or in prose

    def take(self) -> Token:
        token = self.ahead.pop()
        self.end = token.end
        return token

    def next_is(self, *texts: str) -> bool:
        return bool(self.ahead) and self.ahead[-1].text in texts and self.ahead[-1].kind != "prose"

    def skip(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.latex, self.end)
        while match and self.ahead and self.ahead[-1].start < match.end():
            self.take()
        return match

    def put_back(self, tokens: Sequence[Token]) -> None:
        self.ahead += reversed(tokens)

    def read(self, tokens: Sequence[Token], font: str) -> list[Token]:
        """With their brackets not yet paired."""
        outer, end = self.ahead, self.end
        self.ahead = list(reversed(tokens))
        out = self.read_rest(font)
        self.ahead, self.end = outer, end
        return out

    def read_rest(self, font: str) -> list[Token]:
        out: list[Token] = []
        ahead = self.ahead
        self.depth += 1
        require_shallow(self.depth, ahead[-1].span if ahead else (0, 0))
        while ahead:
            text = ahead[-1].text
            if text in symbols.FONT_SWITCHES:
                font = symbols.FONT_SWITCHES[self.take().text]
            elif text in (r"\over", r"\choose"):
                self.stack(out, font)
            else:
                self.read_one(out, font)
        self.depth -= 1
        return out

    def stack(self, out: list[Token], font: str) -> None:
        r"""`\over` or `\choose` takes all of its group, and `\left` with `\right` makes a group."""
        sign = self.take()
        start = next((place + 1 for place, token in enumerate(out) if self.lefts and token is self.lefts[-1]), 0)
        below, opened = [], 0
        while self.ahead and not (start and not opened and self.next_is(r"\right")):
            below.append(self.take())
            opened += (below[-1].text == r"\left") - (below[-1].text == r"\right")
        top = nest(out[start:], self.faults)
        bottom = nest(self.read(below, font), self.faults)
        kind = "fraction" if sign.text == r"\over" else "binomial"
        out[start:] = [Token(kind, "", (top[0] if top else sign).start, self.end, [top, bottom])]

    def read_one(self, out: list[Token], font: str) -> None:
        token = self.take()
        if token.kind == "letters":
            self.letters(token, out, font)
        elif token.kind == "number":
            is_name = token.text in ("0", "1") and font in (symbols.BOLD, r"\mathbb")
            append_joined(out, in_font(token, font) if is_name else token, self.latex)
        elif token.kind == "prose":
            self.may_hide_brackets |= sum(map(token.text.count, "([")) != sum(map(token.text.count, ")]"))
            for piece in read_prose(token, font == IN_SCRIPT):
                append_joined(out, piece, self.latex)
        elif token.kind == "environment":
            self.handlers[r"\begin"](self, token, out, font)
        elif atom := ATOMS.get(token.text):
            token.kind, token.text = atom
            append_joined(out, in_font(token, font) if token.kind == "name" else token, self.latex)
        elif handler := self.handlers.get(symbols.ALIASES.get(token.text, token.text)):
            handler(self, token, out, font)
        else:
            self.unknown(token, out)

    def unknown(self, token: Token, out: list[Token]) -> None:
        self.may_hide_brackets |= token.text[1:].isalpha() or not token.text.isascii()
        arguments = [argument for part in token.parts for argument in part]
        end = min(token.start + len(token.text), token.end) if arguments else token.end
        out.append(Token("unknown", token.text, token.start, end))
        self.put_back(arguments)

    def loose(self, argument: list[Token], font: str) -> list[Token]:
        """One token, or what a pair of braces holds, with its brackets not yet paired."""
        if not argument or argument[0].kind != "braces":
            self.may_hide_brackets |= any(token.text in ("(", "[", r"\left") for token in argument)  # as in `\hat(x)`
            return self.read(argument, font)
        braces = argument[0]
        if braces.note == UNCLOSED and braces.text == "{":
            message = 'this "{" is never closed; add the "}" that goes with it, or remove it'
            self.faults.append(NotationError(message, (braces.start, braces.start + 1)))
        return self.read(braces.parts[0], font)

    def argument(self, argument: list[Token], font: str) -> list[Token]:
        return nest(self.loose(argument, font), self.faults)

    def aside(self, argument: list[Token]) -> list[Token]:
        """An argument that is no part of the formula, so that its brackets need not pair up."""
        faults, hides = len(self.faults), self.may_hide_brackets
        tokens = self.argument(argument, IN_SCRIPT)
        self.faults[faults:] = [fault for fault in self.faults[faults:] if fault.message.startswith('this "{"')]
        self.may_hide_brackets = hides
        return tokens

    def note(self, argument: list[Token]) -> str:
        """The source of such an argument."""
        text = typed(argument, self.latex)
        self.aside(argument)
        return text

    def letters(self, token: Token, out: list[Token], font: str) -> None:
        run = token.text
        if self.next_is(r"\_") and (rest := self.skip(_SNAKE_CASE)):
            kind = "word" if font == symbols.UPRIGHT else "name"
            out.append(
                Token(kind, run + (rest[0] if kind == "name" else rest[0].replace("\\", "")), token.start, self.end)
            )
            return
        if run == "s" and self.next_is(".") and self.skip(_SUBJECT_TO):
            out.append(Token("link", "s.t.", token.start, self.end))
            return
        if run == "log" and (base := self.skip(_LOG_BASE)):
            number = Token("number", base[0], *base.span())
            out += [Token("word", run, *token.span), Token("sub", "", *base.span(), [[number]])]
            return
        if run == "I" and self.next_is(r"\!") and (letter := self.skip(_OVERSTRUCK)):
            out.append(Token("name", rf"\mathbb{{{letter[1]}}}", token.start, self.end))
            return
        if len(run) == 1:
            append_joined(out, in_font(token, font), self.latex)
            return
        if run in COUNTS and self.names_counts:
            pieces = [Token("name", run, token.start, token.end)]
        elif font == symbols.UPRIGHT or (run in BARE_CONNECTIVES and font != IN_SCRIPT and run not in self.names):
            pieces = read_prose(token, font == IN_SCRIPT)
        elif font == symbols.ITALIC and run not in FUNCTIONS:
            pieces = [Token("name", run, token.start, token.end)]
        else:
            pieces, start = [], token.start
            for kind, text in split_letters(run, self.names, self.next_is("(", "[", r"\left", r"\{", *symbols.SIZES)):
                piece = Token(kind, text, start, min(start + len(text), token.end))
                pieces.append(in_font(piece, font) if len(text) == 1 else piece)
                start = piece.end
        for piece in pieces:
            append_joined(out, piece, self.latex)

    def splice(self, inside: list[Token], start: int, out: list[Token]) -> None:
        """Adds an argument as if its command were not there."""
        if len(inside) == 1 and inside[0].kind not in SPACING:
            inside[0].start, inside[0].end = start, self.end
        elif (
            len(inside) > 1 and inside[0].kind == "name" and all(t.kind in ("sub", "sup", "prime") for t in inside[1:])
        ):
            inside = [Token("brace", "", start, self.end, [inside])]
        for token in inside:
            append_joined(out, token, self.latex)

    def enclose(self, inside: list[Token], start: int, out: list[Token]) -> None:
        """Adds what braces hold, as one operand if it can be one."""
        solid = [token for token in inside if token.kind not in SPACING]
        goes_on = out and out[-1].kind in OPERAND_ENDS - {"word", "symbol", "sub"}
        if (
            len(solid) <= 1
            or solid[0].kind in ("relation", "operator", "link", "sub", "sup", "comma")
            or solid[-1].kind in ("relation", "operator", "link", "sign", "comma", "period")
            or (solid[0].kind == "sign" and (goes_on or solid[0].text == "+"))
            or (out and out[-1].kind in SPACING and solid[0].text == "(" and solid[-1].text == ")")  # its number
            or not is_balanced(solid)
        ):
            self.splice(inside, start, out)
        else:
            out.append(Token("brace", "", start, self.end, [nest(inside, self.faults)]))
