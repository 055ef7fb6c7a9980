r"""The macros that a document defines, and their expansion. Nothing of TeX is run but the substitution of arguments."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

from derive.documents.macros.definitions import ABSENT, DEFINING, REQUIRED, Defined, Macro, Parameter, read_definition
from derive.documents.macros.packages import PACKAGES
from derive.documents.macros.tokens import Token, Tokens, UnclosedError, joined, split, texts
from derive.documents.marks import Traced
from derive.documents.model import Call
from derive.errors import LimitError, Span
from derive.syntax.symbols import ALIGNMENTS

# Macros may put in this many tokens for each character of a formula, and borrow from what earlier ones left over.
TOKENS_PER_CHARACTER = 20
FIRST_RESERVE = 200_000
MAX_BORROWED = 5_000

_NAME = re.compile(r"\\(?:begin|end)\{[^{}]*+\}|\\[A-Za-z]+|\\[0-9]")
_DEFINING = re.compile(DEFINING)
_REQUIRE = re.compile(r"\\require\s*\{(\w+)\}")
_INTERNAL = re.compile(r"\\[A-Za-z]*@[A-Za-z]|\\[A-Za-z]+@")
# TeX hands these a macro whole, before it is expanded: `\frac\a\b`.
_ARGUMENT_COUNTS = {
    **dict.fromkeys(r"\frac \dfrac \tfrac \binom".split(), 2),
    **dict.fromkeys(
        r"\sqrt \hat \widehat \bar \overline \tilde \widetilde \vec \dot \mathbf \boldsymbol \bm".split(), 1
    ),
}
# For each branch of a test, whether it is taken when the argument was given.
_TESTS = {
    rf"\If{test}{branches}": tuple((branch == "T") != (test == "NoValue") for branch in branches)
    for test in ("Value", "NoValue", "Boolean")
    for branches in ("TF", "T", "F")
}
# The sign for independence is in no usual font, so authors draw it.
_INDEPENDENCE = re.compile(r"(?i)\\(?:(?:c|cond|big)?ind(?:ep|ept|ependent)?|(?:big)?ci|d?perp+)")
_DRAWN = re.compile(r"\\(?:mathpalette|rlap|rotatebox|scalebox|raisebox)")
# A class gives these a new look, and never a new meaning.
_STRUCTURE = re.compile(
    rf"\\(?:begin|end|label|tag|ref|eqref|nonumber|notag|left|right|(?:begin|end)\{{(?:{'|'.join(ALIGNMENTS)}|array|cases)\*?\}})"
)
# What a macro that uses these comes to cannot be told without running TeX.
_PROGRAMMING = frozenset(
    r"\csname \expandafter \ifx \futurelet \afterassignment \setbox \mathchoice \mathpalette \halign \ooalign".split()
)
_FINAL = "\0"  # before a token that `\let` has taken the meaning of, and that no later definition changes
_LONGEST_ENVIRONMENT = 40  # letters of its name

# An editor sends a document again at each edit, so expansions are kept, by all the definitions that came before them.
MAX_REMEMBERED = 3_000
_Expanded = tuple[Traced, list[Call], int]  # with what was left of the budget
_EXPANDED: dict[tuple[int, int, str], _Expanded] = {}


@dataclass(slots=True)
class _Call:
    start: int  # in the text
    end: int
    floor: int  # how many tokens are left to read once its expansion has been read
    first: int  # among the tokens put out
    last: int = -1


class _Expansion(Tokens):
    """With a bound on the work done."""

    def __init__(self, latex: Traced, borrowed: int) -> None:
        super().__init__(split(latex))
        self.budget = borrowed + TOKENS_PER_CHARACTER * len(latex.text)
        self.text = latex.text
        self.output: list[Token] = []
        self.calls: list[_Call] = []
        self.open: list[_Call] = []

    def call(self, macro: Macro, name: str, origin: int) -> None:
        """The tokens of a macro's body have the origin of its call, so one that is called there joins that call."""
        self.reach = 0
        expansion = _call(macro, origin, self)
        if self.open and self.open[-1].start == origin:
            call = self.open[-1]
            if len(self.stack) < call.floor:  # it took arguments from the text
                call.floor, call.end = len(self.stack), min(max(call.end, self.reach), len(self.text))
        elif self.text.startswith(name, origin):
            end = min(max(origin + len(name), self.reach), len(self.text))
            self.calls.append(_Call(origin, end, len(self.stack), len(self.output)))
            self.open.append(self.calls[-1])
        self.push(expansion, name)

    def push(self, tokens: list[Token], name: str) -> None:
        self.budget -= len(tokens) + 1
        if self.budget < 0:
            raise LimitError(f"the macro {name} refers to itself, or expands past the limit")
        self.stack += reversed(tokens)


class Macros:
    """The definitions met so far."""

    def __init__(self) -> None:
        self._table = {r"\ensuremath": Macro(("#1",), (REQUIRED,)), r"\xspace": Macro(())}
        self._reserve = FIRST_RESERVE
        self._history = 0  # a hash of every change to the table
        self.switches = {r"\iftrue": True, r"\iffalse": False, r"\if0": False}  # and those of `\newif`
        self.verbatim: set[str] = set()  # environments of the document's own whose content is not typeset as text
        self.short_verbatim = ""  # characters between which code stands
        self._packages: set[str] = set()

    def get(self, name: str) -> Macro | None:
        return self._table.get(name)

    def meaning(self, name: str) -> str:
        """What a macro with no parameters stands for; nothing for any other name."""
        macro = self._table.get(name)
        return "".join(macro.body).strip() if macro and not macro.parameters else ""

    def use(self, package: str) -> None:
        """Take in a package's commands, but for those that the document has defined already."""
        if package in PACKAGES and package not in self._packages:
            self._packages.add(package)
            own, self._table = self._table, {}
            self.expand(Traced.whole(re.sub(r"\n\s*", "", PACKAGES[package])))
            self._table |= own
            self._history = hash((self._history, package))

    def define(self, definition: Traced) -> None:
        r"""Record one definition. One that uses a package's insides, such as `\my@name`, cannot be followed."""
        if not _INTERNAL.search(definition.text):
            self._define(*_read(definition.text))

    def expand(self, latex: Traced, calls: list[Call] | None = None) -> Traced:
        """`latex` with its definitions recorded and removed, and its macros replaced. Raises LimitError.

        Each macro that is called in `latex` itself is added to `calls`.
        """
        for package in _REQUIRE.findall(latex.text):
            self.use(package)
        if self._table.keys().isdisjoint(_NAME.findall(latex.text)) and not _DEFINING.search(latex.text):
            return latex
        borrowed = min(self._reserve, MAX_BORROWED)
        if (key := (self._history, borrowed, latex.text)) in _EXPANDED:
            expanded, found, left = _EXPANDED[key]
            self._reserve += left - borrowed
        elif done := self._expand(latex.text, borrowed):
            expanded, found, _ = done
            if len(_EXPANDED) > MAX_REMEMBERED:
                _EXPANDED.clear()
            if key[0] == self._history:  # it defined nothing
                _EXPANDED[key] = done
        else:
            return latex  # the parser points at the brace
        places, last = latex.origins, len(latex.text) - 1
        if calls is not None:
            calls += [
                Call(one.span, one.written, (places[one.source[0]], places[one.source[1] - 1] + 1), one.own)
                for one in found
            ]
        return Traced(expanded.text, [places[origin if origin < last else last] for origin in expanded.origins])

    def _expand(self, latex: str, borrowed: int) -> _Expanded | None:
        tokens = _Expansion(Traced.whole(latex), borrowed)
        output = tokens.output
        try:
            while tokens.stack:
                name, origin = tokens.stack.pop()
                if name in (r"\begin", r"\end"):
                    name = self._environment(name, tokens)
                if name in self._table:
                    tokens.call(self._table[name], name, origin)
                elif name in _TESTS:
                    tokens.push(_chosen_branch(_TESTS[name], tokens), name)
                elif name[0] == "\\" and _DEFINING.fullmatch(name):
                    self._define(name, read_definition(name, tokens))
                else:
                    output.append((name.removeprefix(_FINAL) or name, origin))
                    if name in _ARGUMENT_COUNTS and tokens.peek() != "[":
                        self._brace_macros(name, origin, tokens)
                while tokens.open and len(tokens.stack) <= tokens.open[-1].floor:
                    tokens.open.pop().last = len(output) - 1
        except UnclosedError:
            return None
        finally:
            self._reserve += max(tokens.budget, 0) - borrowed
        expanded, starts = joined(output)
        spans = [(start, start + len(text)) for start, (text, _) in zip(starts, output, strict=True)]
        own: dict[int, list[Span]] = {call.start: [] for call in tokens.calls}
        for span, (_, origin) in zip(spans, output, strict=True):
            own.get(origin, []).append(span)
        calls = []
        for call in (call for call in tokens.calls if call.first <= call.last):
            start, end, parts = spans[call.first][0], spans[call.last][1], own[call.start]
            inside = parts[bisect_left(parts, (start, start)) : bisect_left(parts, (end, end))]
            calls.append(Call((start, end), latex[call.start : call.end], (call.start, call.end), tuple(inside)))
        return expanded, calls, max(tokens.budget, 0)

    def _environment(self, command: str, tokens: Tokens) -> str:
        r"""`\begin` or `\end`, with its argument if that names an environment of the document's own."""
        ahead = texts(tokens.stack[: -_LONGEST_ENVIRONMENT - 1 : -1])
        length = ahead.index("}") + 1 if "}" in ahead else 0
        if not length or (name := command + "".join(ahead[:length])) not in self._table:
            return command
        del tokens.stack[-length:]
        return name

    def _brace_macros(self, name: str, origin: int, tokens: _Expansion) -> None:
        arguments: list[Token] = []
        for _ in range(_ARGUMENT_COUNTS[name]):
            first = tokens.peek()
            if first == "{":
                arguments += [tokens.stack[-1], *(inside := tokens.argument())]
                arguments.append(("}", inside[-1][1] + len(inside[-1][0]) if inside else origin))
            elif first in self._table and not self._table[first].parameters:
                arguments += [("{", origin), *tokens.argument(), ("}", origin)]
            else:
                arguments += tokens.argument()
        tokens.push(arguments, name)

    def _define(self, command: str, defined: Defined) -> None:
        self._history = hash((self._history, command, *defined.items()))
        for name, macro in defined.items():
            if command == r"\let" and macro and macro.body:
                macro = self._table.get(macro.body[0], Macro((_FINAL + macro.body[0],)))
            if macro and _INDEPENDENCE.fullmatch(name) and not macro.parameters and _DRAWN.search("".join(macro.body)):
                macro = Macro((r"\perp",))
            elif (
                macro
                and not macro.parameters
                and _DRAWN.search("".join(macro.body))
                and {r"\top", r"\intercal"} & set(macro.body)
            ):
                macro = Macro(("^", r"\top") if "^" in macro.body else (r"\top",))
            if _STRUCTURE.fullmatch(name) or (macro and not _PROGRAMMING.isdisjoint(macro.body)):
                macro = None
            if macro is None or macro.body == (_FINAL + r"\relax",):
                self._table.pop(name, None)
            elif _NAME.fullmatch(name) and not (command == r"\providecommand" and name in self._table):
                self._table[name] = macro


@lru_cache(maxsize=MAX_REMEMBERED)
def _read(definition: str) -> tuple[str, Defined]:
    tokens = Tokens(split(Traced.whole(definition)))
    command = tokens.stack.pop()[0]
    try:
        return command, read_definition(command, tokens)
    except UnclosedError:
        return command, {}


def _call(macro: Macro, origin: int, tokens: _Expansion) -> list[Token]:
    arguments = [_argument(parameter, origin, tokens) for parameter in macro.parameters]
    expansion: list[Token] = []
    for text in macro.body:
        if len(text) == 2 and text[0] == "#" and text[1].isdigit() and int(text[1]) <= len(arguments):
            expansion += arguments[int(text[1]) - 1]
        else:
            expansion.append(("#" if text == "##" else text, origin))
        if len(expansion) > tokens.budget:
            break
    return expansion


def _argument(parameter: Parameter, origin: int, tokens: _Expansion) -> list[Token]:
    tokens.budget -= 1
    if not parameter.opening:
        return tokens.argument()
    if parameter.closing:
        given = tokens.enclosed(parameter.opening, parameter.closing)
    else:
        given = [] if tokens.take(parameter.opening) else None
    return [(text, origin) for text in parameter.default] if given is None else given


def _chosen_branch(branches: tuple[bool, ...], tokens: Tokens) -> list[Token]:
    is_given = texts(tokens.argument()) != (ABSENT,)
    bodies = [tokens.argument() for _ in branches]
    return bodies[branches.index(is_given)] if is_given in branches else []
