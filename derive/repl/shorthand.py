r"""What is typed without backslashes, rewritten as LaTeX: `grad_w J`, `norm(w)^2`, `w in R^n`.

Each token is replaced where it stands, so a place in the LaTeX leads back to a place in what was typed. What is
already LaTeX keeps its meaning.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Container
from dataclasses import dataclass
from itertools import accumulate

from derive.core.operators import SPELLINGS
from derive.errors import Span
from derive.syntax.symbols import FUNCTION_COMMANDS, GREEK, TEXT_COMMANDS

_VERBATIM = (
    "|".join(re.escape(command) for command in sorted(TEXT_COMMANDS))
    + r"|\\(?:operatorname|math[a-z]+|begin|end|label|tag)"
)
_TOKEN = re.compile(
    rf"(?:{_VERBATIM})\*?\s*\{{[^{{}}]*\}}|\\[A-Za-z]+|\\."
    r"|(?:log1p|[A-Za-z]{3,}[0-9]+)(?=\()|[A-Za-z]+|[0-9]+(?:\.[0-9]+)?|\s+"
    r"|<=>|==>|=>|<-(?![0-9.])|->|<=|>=|(?<=\s)!=|~=|\*\*|\.\*|\./|\.T(?![A-Za-z])|.",
    re.DOTALL,
)
SHORT_LETTERS = {"eps": r"\epsilon", "lam": r"\lambda", "lamda": r"\lambda"}
LETTERS = {command[1:]: command for command in (*GREEK, r"\ell")} | SHORT_LETTERS
INFINITIES = ("inf", "Inf", "oo", "infinity", "Infinity")
WORDS = {
    **{word: f"\\{word}" for word in "nabla partial odot oslash otimes cdot times approx infty succ succeq".split()},
    **{word: f"\\{word}" for word in "log ln exp sin cos tan sinh cosh tanh arcsin arccos arctan det lim".split()},
    **{word: f"\\{word}" for word in "max min frac sqrt forall".split()},
    "grad": r"\nabla",
    "hess": r"\nabla^2",
    **dict.fromkeys(INFINITIES, r"\infty"),
    **{f"a{word}": f"\\arc{word}" for word in ("sin", "cos", "tan")},
    "maximum": r"\max",
    "minimum": r"\min",
    "log2": r"\log_2",
    "log10": r"\log_{10}",
    "argmin": r"\arg\min",
    "argmax": r"\arg\max",
}
SIGNS = {
    "<-": r"\leftarrow", "->": r"\to", "<=": r"\le", ">=": r"\ge", "!=": r"\ne", "~=": r"\approx",
    "=>": r"\Rightarrow",
    ".*": r"\odot", "./": r"\oslash", ".T": r"^\top", "@": " ", "**": "^",
}  # fmt: skip
ACCENTS = ("hat", "bar", "tilde")
# The word, and what its two brackets become.
ENCLOSURES = {
    "norm": (r"\|", r"\|"),
    "sqrt": (r"\sqrt{", "}"),
    "cbrt": (r"\sqrt[3]{", "}"),
    "square": ("(", r")^{\odot 2}"),
    "log1p": (r"\log(1 + (", "))"),
    "expm1": (r"(\exp(", ") - 1)"),
    "exp2": ("2^{", "}"),
    "factorial": ("(", ")!"),
    "eye": ("I_{", "}"),
    "simplify": ("(", ")"),
    "floor": (r"\lfloor", r"\rfloor"),
    "ceil": (r"\lceil", r"\rceil"),
    **{accent: (f"\\{accent}{{", "}") for accent in ACCENTS},
}
# Of two arguments: what the brackets and the comma become.
PAIRS = {
    "dot": (r"\langle", ",", r"\rangle"),
    "outer": ("(", ") (", r")^\top"),
    "pow": ("(", ")^{", "}"),
    "binomial": (r"\binom{", "}{", "}"),
}
POSTFIXES = {"inv": "^{-1}", "transpose": r"^\top"}
DERIVATIVES = {"grad": r"\nabla_{{{}}}", "hess": r"\nabla_{{{}}}^2", "diff": r"\frac{{\partial}}{{\partial {}}}"}
LIBRARIES = ("np", "numpy", "jnp", "torch", "math", "linalg")
BIG_OPERATORS = ("sum", "prod", "int")
TAKES_A_VARIABLE = frozenset({"grad", "hess", "nabla", r"\nabla", "argmin", "argmax", "min", "max", r"\min", r"\max"})
VOCABULARY = sorted(
    {*LETTERS, *WORDS, *ENCLOSURES, *PAIRS, *POSTFIXES, *DERIVATIVES, *BIG_OPERATORS, *SPELLINGS} - {*SHORT_LETTERS}
)
_REACHING = frozenset({*WORDS, *BIG_OPERATORS, *SPELLINGS, r"\left", r"\right", r"\partial", r"\sum", r"\prod"})
_INDICES = re.compile(r"(?:[0-9]+|[ijklt])(?:, ?(?:[0-9]+|[ijklt]))*")
_CLOSERS = {")": "([", "]": "([", "}": "{"}
_ENDS_IN_COMMAND = re.compile(r"\\[A-Za-z]+$")


@dataclass(frozen=True, slots=True)
class Rewritten:
    typed: str
    latex: str
    typed_starts: tuple[int, ...]  # of each token, and then the end
    latex_starts: tuple[int, ...]

    def typed_span(self, span: Span) -> Span:
        """Where a part of the LaTeX was typed."""
        start, end = span
        return self._typed_offset(start)[0], self._typed_offset(max(start, end - 1))[1]

    def _typed_offset(self, offset: int) -> Span:
        token = bisect_right(self.latex_starts, offset) - 1
        if token >= len(self.typed_starts) - 1:
            return len(self.typed), len(self.typed) + 1
        start, end = self.typed_starts[token : token + 2]
        if not self.latex.startswith(self.typed[start:end], self.latex_starts[token]):
            return start, end
        inside = min(start + offset - self.latex_starts[token], end - 1)
        return inside, inside + 1


def rewrite(typed: str, names: Container[str] = ()) -> Rewritten:
    """`names` are the words that the user has given a meaning of their own."""
    line = _Line(typed, names)
    for rule in _RULES:
        for place, token in enumerate(line.tokens):
            if line.out[place] is token and not token.isspace():
                rule(line, place)
    pieces = line.pieces()
    return Rewritten(
        typed,
        "".join(pieces),
        tuple(accumulate(map(len, line.tokens), initial=0)),
        tuple(accumulate(map(len, pieces), initial=0)),
    )


class _Line:
    def __init__(self, typed: str, names: Container[str]) -> None:
        self.names = names
        self.tokens: list[str] = _TOKEN.findall(typed)
        self.out = list(self.tokens)
        self.opening = [""] * len(self.tokens)  # what goes before and after each token
        self.closing = [""] * len(self.tokens)
        self.partner: dict[int, int] = {}
        self.opener: dict[int, int] = {}
        self.last_comma: dict[int, int] = {}
        self.inside: list[int] = []  # the bracket that each token is in, or -1
        pending = [-1]
        for place, token in enumerate(self.tokens):
            self.inside.append(pending[-1])
            if token in ("(", "[", "{"):
                pending.append(place)
            elif token in _CLOSERS and pending[-1] >= 0 and self.tokens[pending[-1]] in _CLOSERS[token]:
                self.opener[place] = pending.pop()
                self.partner[self.opener[place]] = place
            elif token == ",":
                self.last_comma[pending[-1]] = place

    def at(self, place: int) -> str:
        return self.tokens[place] if 0 <= place < len(self.tokens) else ""

    def beside(self, place: int, direction: int) -> int:
        """The place of the next token that is not a space."""
        return place + direction * (2 if self.at(place + direction).isspace() else 1)

    def is_word(self, place: int, words: Container[str]) -> bool:
        return self.at(place) in words and self.at(place) not in self.names

    def call(self, place: int) -> Span | None:
        """The brackets that follow a word."""
        opening = place + 1
        return (opening, self.partner[opening]) if self.at(opening) == "(" and opening in self.partner else None

    def take(self, start: int, end: int) -> str:
        """Removes those tokens, to be written elsewhere."""
        text = "".join(self.pieces(start, end)).strip()
        for part in (self.opening, self.out, self.closing):
            part[start:end] = [""] * (end - start)
        return text

    def pieces(self, start: int = 0, end: int | None = None) -> list[str]:
        parts = zip(self.opening[start:end], self.out[start:end], self.closing[start:end], strict=True)
        pieces = ["".join(part) for part in parts]
        last = -1
        for place, piece in enumerate(pieces):
            if piece and last >= 0 and piece[0].isalpha() and _ENDS_IN_COMMAND.search(pieces[last]):
                pieces[last] += " "
            last = place if piece else last
        return pieces


def _library(line: _Line, place: int) -> None:
    """`np.exp`, `torch.linalg.norm`"""
    if line.is_word(place, LIBRARIES) and line.at(place + 1) == "." and line.at(place + 2).isalpha():
        line.take(place, place + 2)


def _array(line: _Line, place: int) -> None:
    """`[[1, 2], [3, 4]]`"""
    if line.at(place) != "[" or place not in line.partner or line.at(place - 1) in ("^", "_"):
        return
    rows, last = [line.beside(place, 1)], line.partner[place]
    while line.at(rows[-1]) == "[" and line.at(after := line.beside(line.partner.get(rows[-1], last), 1)) == ",":
        rows.append(line.beside(after, 1))
    if len(rows) < 2 or line.at(rows[-1]) != "[" or line.beside(line.partner.get(rows[-1], last), 1) != last:
        return
    line.out[place], line.out[last] = r"\begin{bmatrix}", r"\end{bmatrix}"
    for row in rows:
        line.out[row] = line.out[line.partner[row]] = ""
    for comma in range(place, last):
        if line.at(comma) == "," and (line.inside[comma] == place or line.inside[line.inside[comma]] == place):
            line.out[comma] = r" \\" if line.inside[comma] == place else " &"


def _entry(line: _Line, place: int) -> None:
    """`w[1]`, `X[i, j]`, which LaTeX would take for products."""
    last = line.partner.get(place, place)
    is_name = line.at(place - 1) in LETTERS or re.fullmatch("(?![EP])[A-Za-z]", line.at(place - 1))
    if line.at(place) == "[" and is_name and line.at(place - 2) not in ("^", "_") and last - place < 12:
        if _INDICES.fullmatch("".join(line.tokens[place + 1 : last])):
            line.out[place], line.out[last] = "_{", "}"


def _membership(line: _Line, place: int) -> None:
    """`in R^(m x n)`, `in {0, 1}`, `f : R^n -> R`"""
    token, target = line.at(place), line.beside(place, 1)
    if token == "in" and line.at(place - 1).isspace() and not line.at(place + 1).startswith(("}", "_", "^")):
        line.out[place] = r"\in"
    elif token not in (r"\in", "∈", ":", "->", r"\to"):
        return
    if line.at(target) == "{" and token not in (":", "->", r"\to") and line.partner.get(target, 0) > target + 2:
        if target in line.last_comma:
            line.out[target], line.out[line.partner[target]] = r"\{", r"\}"
    elif line.at(target) == "R" or (line.at(target) in ("N", "Z", "S") and token == "in" and _is_space(line, target)):
        line.out[target] = rf"\mathbb{{{line.at(target)}}}"
        if line.at(target + 1) in ("^", "**"):
            _dimensions(line, target + 2)


def _is_space(line: _Line, place: int) -> bool:
    return line.at(place) != "S" or line.at(place + 1) in ("^", "_")


def _dimensions(line: _Line, first: int) -> None:
    last = line.partner.get(first, first)
    if last > first:
        line.out[first], line.out[last] = "{", "}"
    else:
        while line.at(last + 1).isalnum():
            last += 1
    for place in range(first, min(last + 1, len(line.tokens))):
        token = line.at(place)
        if token in ("x", "*", ",") and first < place < last and line.inside[place] in (first, line.inside[first]):
            line.out[place] = r"\times"
        elif re.fullmatch("[A-Za-z]x[A-Za-z]?|x[A-Za-z]", token):
            line.out[place] = token.replace("x", r" \times ", 1)
    if first not in line.partner and last < len(line.tokens) and len("".join(line.tokens[first : last + 1])) > 1:
        line.opening[first], line.closing[last] = "{", "}"


def _accented(line: _Line, place: int) -> None:
    """`yhat`, `theta_hat`"""
    word = line.at(place)
    if word in line.names:
        return
    for accent in ACCENTS:
        apart = line.at(place + 1) == "_" and line.at(place + 2) == accent
        base = word if apart else word.removesuffix(accent)
        if (apart or base != word) and (base in LETTERS or (len(base) == 1 and base.isalpha())):
            line.out[place] = f"\\{accent}{{{LETTERS.get(base, base)}}}"
            if apart:
                line.take(place + 1, place + 3)


def _script(line: _Line, place: int) -> None:
    """`e^(-x)`, `A^-1`, `x^10`, `W^[l]`, `X_ij`"""
    mark, first = line.at(place), place + 1
    if mark == "**":
        first = line.beside(place, 1)
    elif mark not in ("^", "_"):
        return
    token = line.at(first)
    if first >= len(line.tokens) or line.out[first] is not token or line.opening[first]:
        return
    last = line.partner.get(first, first)
    if token == "(" and last > first and not (mark == "^" and last == first + 2 and line.at(place - 1) != "e"):
        line.out[first], line.out[last] = "{", "}"
        return
    if token == "-" and (line.at(first + 1)[:1].isalnum() or line.at(first + 1) == "("):
        last = line.partner.get(first + 1, first + 1)
    elif not ((token in "([" and last > first) or _is_one_script(line, first, mark)):
        return
    line.opening[first], line.closing[last] = "{", line.closing[last] + "}"


def _variable(line: _Line, place: int) -> None:
    """`grad_W_1 J`, `grad_W^[l] J`"""
    if line.at(place) != "_" or line.at(place - 1) not in TAKES_A_VARIABLE or not line.at(place + 1)[-1:].isalpha():
        return
    last = place + 1
    while line.at(last + 2).strip() and (
        line.at(last + 1) == "_"
        or (line.at(last + 1) == "^" and line.at(last + 2) in "([" and last + 2 in line.partner)
    ):
        last = line.partner.get(last + 2, last + 2)
    if last > place + 1:
        line.opening[place + 1] = "{" + line.opening[place + 1]
        line.closing[last] += "}"


def _is_one_script(line: _Line, place: int, mark: str) -> bool:
    """TeX would take the first character alone, as it must in `w_ix_i` and `X^TX`."""
    token = line.at(place)
    if len(token) < 2 or not token[0].isalnum():
        return False
    if token[0].isdigit() or token in LETTERS or token in INFINITIES:
        return True
    if mark != "_" or (token[1:] in LETTERS or token[1:] in WORDS):
        return False
    return set(token) <= set("ijkl") or (len(token) > 2 and token.islower() and line.at(place + 1) != "_")


def _letter(line: _Line, place: int) -> None:
    """`lambda`, but not the two indices of `W_{xi}`."""
    if line.is_word(place, LETTERS):
        brace = line.inside[place]
        in_subscript = line.at(brace) == "{" and line.at(brace - 1) == "_"
        if len(line.at(place)) > 2 or not in_subscript or line.at(brace - 2) in TAKES_A_VARIABLE:
            line.out[place] = LETTERS[line.at(place)]


def _differential(line: _Line, place: int) -> None:
    """`dJ/dtheta`"""
    word = line.at(place)
    if (
        word[0] == "d"
        and word[1:] in LETTERS
        and word not in line.names
        and "/" in (line.at(place - 1), line.at(place + 1))
    ):
        line.out[place] = "d" + LETTERS[word[1:]]


def _sign(line: _Line, place: int) -> None:
    line.out[place] = SIGNS.get(line.at(place), line.out[place])
    if line.at(place) == "%" and line.at(place - 1).isspace() and line.at(line.beside(place, 1)).isdigit():
        line.out[place] = r"\bmod"
    if line.at(place) == "*" and line.at(place - 1) not in ("^", "_", "{", "") and line.at(place + 1) not in ("}", ""):
        line.out[place] = r"\cdot"


def _call(line: _Line, place: int) -> None:
    """`norm(w, 1)`, `sqrt(x)`, `inv(A)`, `grad(J, w)`"""
    word = line.at(place)
    if word in line.names or not (brackets := line.call(place)):
        return
    opening, closing = brackets
    comma = line.last_comma.get(opening)
    if word == "diff" and (repeated := _order(line, closing)):
        first_comma, times = repeated
        variable = line.take(first_comma, closing).split(",")[1].strip()
        line.out[place] = rf"\frac{{\partial^{{{times}}}}}{{\partial {variable}^{{{times}}}}}"
    elif word in DERIVATIVES and comma:
        line.out[place] = DERIVATIVES[word].format(line.take(comma, closing)[1:].strip())
    elif word in POSTFIXES:
        line.out[place], line.out[closing] = "", ")" + POSTFIXES[word]
        if closing == opening + 2:
            line.out[opening], line.out[closing] = "", POSTFIXES[word]
    elif word in PAIRS and comma:
        line.out[place] = ""
        line.out[opening], line.out[comma], line.out[closing] = PAIRS[word]
    elif word in ENCLOSURES:
        line.out[place] = ""
        line.out[opening], line.out[closing] = ENCLOSURES[word]
        if word == "norm" and comma:
            order = line.take(comma, closing)[1:].split("=")[-1].strip(" '\"")
            line.out[closing] += (
                "_{" + {"fro": "F", "nuc": "*", **dict.fromkeys(INFINITIES, r"\infty")}.get(order, order) + "}"
            )


def _order(line: _Line, closing: int) -> tuple[int, str] | None:
    """The first comma of `diff(f, x, 2)`, and its number."""
    places = [closing]
    for _ in range(4):
        places.append(line.beside(places[-1], -1))
    number, second, variable, first = map(line.at, places[1:])
    return (places[-1], number) if number.isdigit() and first == second == "," and variable[-1].isalpha() else None


def _slash(line: _Line, place: int) -> None:
    """In `1/(2m) norm(w)` and `lambda/m w`, the last factor is not under the line."""
    if line.at(place) != "/":
        return
    top, bottom = _operand(line, line.beside(place, -1), -1), _operand(line, line.beside(place, 1), 1)
    if top is None or bottom is None or line.at(line.beside(top[0], -1)) == "/":
        return
    following = line.at(line.beside(bottom[1], 1))
    is_derivative = line.at(top[0])[0] == "d" == line.at(bottom[0])[0] and line.at(bottom[0]) not in LETTERS
    if is_derivative or not (following[:1].isalnum() or following[:1] in ("\\", "(", "|")):
        return
    line.out[place] = ""
    for (first, last), opening in ((top, r"\frac{"), (bottom, "{")):
        if line.at(first) == "(" and line.partner[first] == last:
            line.out[first] = line.out[last] = ""
        line.opening[first] = opening + line.opening[first]
        line.closing[last] += "}"


def _operand(line: _Line, start: int, direction: int) -> Span | None:
    """The first and last token of what is written without a space from `start` on, if it is plainly a value."""
    place, ends = start, line.partner if direction > 0 else line.opener
    if direction > 0 and line.at(start) == "(" and start in ends and line.at(ends[start] + 1) not in ("^", "**", "_"):
        return start, ends[start]
    while True:
        token = line.at(place)
        if (token in _REACHING and not line.call(place)) or token in ("|", r"\|"):
            return None
        if token.startswith("\\") and not _is_part_of_a_value(token, line.at(place + 1)):
            return None
        if place in ends:
            place = ends[place]
        elif not (token[:1].isalnum() or token[:1] == "\\" or token in ("^", "**", "_", "'", ".T")):
            break
        place += direction
    is_cut = line.at(place) == "-" and line.at(place - 1) in ("^", "**")
    return None if place == start or is_cut else (min(start, place - direction), max(start, place - direction))


def _is_part_of_a_value(command: str, following: str) -> bool:
    is_call = following == "(" and (command[1:] in FUNCTION_COMMANDS or command == r"\left")
    return is_call or following == "{" or command.endswith("}") or command[1:] in LETTERS or command == r"\top"


def _word(line: _Line, place: int) -> None:
    word, following = line.at(place), line.at(place + 1)
    is_label = line.at(place - 1) == "_" or (line.at(place - 2), line.at(place - 1)) == ("_", "{")
    if word in line.names or (is_label and word not in INFINITIES):
        return
    if word in WORDS and not (word == "inf" and following == "_"):
        line.out[place] = WORDS[word]
        if word == "sqrt" and line.at(number := line.beside(place, 1))[:1].isdigit():
            line.opening[number], line.closing[number] = "{", "}"
    elif (word in BIG_OPERATORS and following == "_") or (word in ACCENTS and following == "{"):
        line.out[place] = f"\\{word}"
    elif following == "(" and ((len(word) > 1 and word.lower() in SPELLINGS) or _hides_a_function(word)):
        line.out[place] = rf"\operatorname{{{word}}}"


def _hides_a_function(word: str) -> bool:
    """`asinh(x)` and `atan2(y, x)` are functions with no formula here, and no products of a letter and a known one."""
    return bool(re.fullmatch(r"a(?:rc)?(?:sinh|cosh|tanh|cot|sec|csc)|[A-Za-z]{3,}[0-9]+", word))


def _side(line: _Line, place: int) -> None:
    """`x -> 0+`"""
    brace = line.inside[place]
    is_last = line.at(place) in ("+", "-") and line.beside(place, 1) == line.partner.get(brace)
    if is_last and line.at(brace - 2) in ("lim", r"\lim") and line.at(place - 1) not in ("^", "{"):
        line.out[place] = "^" + line.at(place)


_RULES: tuple[Callable[[_Line, int], None], ...] = (
    _library,
    _array,
    _entry,
    _membership,
    _accented,
    _script,
    _variable,
    _letter,
    _differential,
    _sign,
    _side,
    _call,
    _word,
    _slash,
)
