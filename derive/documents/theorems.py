r"""Theorems, proofs and their like: `\begin{lemma}`, a MyST or Quarto box, or a paragraph that opens "**Proof:**"."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from derive.documents.model import Block, BlockKind

_WORDS: dict[BlockKind, str] = {
    "proof": "proof sketch|sketch of proof|proof|prf|pf|증명|证明|證明",
    "theorem": "theorem|lemma|proposition|corollary|claim|fact|property|thm|lem|prop|prp|cor"
    "|보조 ?정리|따름 ?정리|정리|명제|定理|引理|命题|命題|推论|推論|性质",
    "definition": "definition|defn|def|notation|정의|定义|定義",
    "assumption": "assumption|hypothesis|axiom|condition|conjecture|cnj|가정|공리|假设|假設|公理",
    "example": "counterexample|example|exercise|problem|solution|exm|exr|예제|예시|例题|例子|示例|例",
}
_WORD = "|".join(f"(?P<{kind}>{words})" for kind, words in _WORDS.items())
_KIND = re.compile(rf"(?i)(?<![a-z])(?:{_WORD})(?![a-z])")
_NUMBER = r"[ ~]?(?:[A-Z]\.?)?\d+(?:[.-]\d+)*"
_REFERENCE = r"\\(?!href)[A-Za-z]*ref\*?\{(?P<label>[^{}]*+)\}|@(?P<quarto>[\w-]+)"
_CITED = re.compile(rf"{_REFERENCE}|(?i:(?P<title>(?:{_WORDS['theorem']}){_NUMBER}))")
_OF = r"(?: (?:of|for) [^\n:*]{1,80}?)?(?: ?[(（\[][^\n()（）]{1,80}[)）\]])?"
_TITLE = rf"(?P<title>(?:(?:{_WORDS['theorem']}){_NUMBER} ?(?:的|의) ?)?(?:{_WORD})(?:{_NUMBER})?{_OF})"
_EMPHASIS = r"\*{1,3}|_{1,2}|<(?:b|strong|em|i)>|\\(?:text(?:bf|it|sc)|emph|paragraph\*?)\{|\{\\(?:bf|it|em) "
_LEAD_IN = re.compile(
    rf"(?i)[ >]*+(?:\\noindent *+)?(?P<emphasis>{_EMPHASIS})?{_TITLE}(?(emphasis) ?(?:[:：.*_}}]|</)|(?:[:：]|\.\s))"
)
_HEADING = re.compile(rf"(?i)(?:[A-Z]?[\d.]+ )?{_TITLE}(?:[:：.].*)?")
_BOX = re.compile(
    r"(?P<indent>[ >]*+)(?:(?P<fence>:{3,}+|`{3,}+|~{3,}+)(?P<info>.*)"
    r"|(?:\.\. (?=[\w:-]+::)|!!! |\?\?\?\+? )(?P<head>.*))"
)
# What a box is: `{prf:lemma}`, `{#thm-x}`, `{.proof}`, or an admonition with such a title.
_BOX_KIND = re.compile(
    rf"(?i)[\s{{]*+(?:(?:admonition|topic|dropdown|note|info|tip|abstract)[}}:\s\"]++|prf:|proof:(?=\w))?[.#]?"
    rf"(?P<title>(?:{_WORD})(?:{_NUMBER})?)(?![a-z])"
)
_BOX_LABEL = re.compile(r".*?#([\w:-]+)|.*\n(?:[ >]*:[\w-]+:.*\n)*?[ >]*:(?:label|name): *(\S+)")
_EVENT = re.compile(
    r"\\(?P<edge>begin|end)\{(?P<name>[^{}]*+)\}|\\label\{(?P<label>[^{}]*+)\}"
    r"|(?P<qed>[∎□■◻◼]|\bQ\.?E\.?D\b|\\qed\b|증명 ?끝|证毕|證畢)|(?P<line>^)|\\(?P<command>[A-Za-z]+)",
    re.MULTILINE,
)
_ARGUMENTS = re.compile(r"[ ]*(?:\[(?P<note>(?:[^\[\]\n]|\[[^\[\]]*\]){0,300})\])?(?:\{([^{}]*)\}(?:\{([^{}]*)\})?)?")
_GOES_ON = re.compile(
    r"[ >]*+(?:[^\w가-힣]|[a-z\d]|(?:Then|Here|Where|Moreover|Further|Furthermore|In particular|If|Also)\b"
    r"|其中|则|那么|여기서|그러면|이때)"
)
_QED = re.compile(r"(?:\\(?:hfill|quad|tag\*?)\W*)?\\(?:blacksquare|square|Box|qed)\}?|[∎□■]")


def kind_named(words: str) -> BlockKind | None:
    found = _KIND.search(words)
    return _kind(found) if found else None


def _kind(found: re.Match[str]) -> BlockKind:
    return next(kind for kind in _WORDS if found[kind])


@dataclass(slots=True)
class _Found:
    kind: BlockKind
    number: int
    title: str
    section: int
    closer: str = ""  # the name of its environment, or its fence
    indent: int | None = None  # it ends at a line that is indented no further
    ending: Literal["marked", "heading", "guessed"] = "marked"
    label: str = ""
    proves: int = 0
    cites: str = ""  # the label or the title of the theorem that it proves
    stop: int | None = None  # how many formulas had been read when its words seemed to end


class Theorems:
    """Told of a document's prose and formulas in order, it says at the end which block each formula stands in."""

    def __init__(self, environments: dict[str, tuple[BlockKind | None, str]] | None = None) -> None:
        self._found: list[_Found] = []
        self._open: list[_Found] = []
        self._fences: list[str] = []
        self._unproved: list[_Found] = []
        self._places: list[_Found | None] = []  # of each formula
        self.environments = {} if environments is None else environments  # the kind and the title of each
        self._restated: dict[str, _Found] = {}  # by the command that states it again
        self._counts: Counter[str] = Counter()
        self._section = 0
        self._section_cites = ""
        self._last_box = "", 0

    def declare(self, environment: str, title: str) -> None:
        if kind := kind_named(title) or kind_named(environment):
            self.environments[environment] = kind, title if kind_named(title) else environment.capitalize()

    def heading(self, title: str) -> None:
        self._section += 1
        self._close_unmarked()
        found = _HEADING.fullmatch(title)
        self._section_cites = _cited(title) if kind_named(title) == "proof" else ""
        if found and not self._open:
            self._begin(_kind(found), found["title"], ending="heading")

    def formula(self, latex: str) -> None:
        self._places.append(self._open[-1] if self._open else None)
        if _QED.fullmatch(latex):
            self._end_proof()

    def prose(self, text: str, start: int, end: int) -> None:
        for found in _EVENT.finditer(text, start, end):
            if found["line"] is not None:
                self._line(text, found.start(), is_prose=found.start() < end)
            elif found["edge"] == "begin":
                self._environment(found["name"], text, found.end())
            elif found["edge"]:
                self._close(found["name"])
            elif found["label"]:
                self.label(found["label"])
            elif found["qed"]:
                self._end_proof()
            elif restated := self._restated.get(found["command"]):
                self._unproved.append(restated)
                restated.section = self._section

    def label(self, label: str) -> None:
        if self._open and not self._open[-1].label:
            self._open[-1].label = label

    def blocks(self) -> list[Block | None]:
        """For each formula."""
        theorems = [found for found in self._found if found.kind == "theorem"]
        numbers = {_key(found.title.partition("(")[0]): found.number for found in theorems}
        # A macro such as `\thmref` adds the prefix of a label itself.
        numbers |= {_key(found.label.partition(":")[2]): found.number for found in theorems if ":" in found.label}
        numbers |= {_key(found.label): found.number for found in theorems if found.label}
        titles = {found.number: found.title for found in theorems}
        for found in self._found:
            found.proves = numbers.get(_key(found.cites), 0) if found.cites else found.proves
            found.title = f"Proof of {titles[found.proves]}" if found.proves else found.title
        blocks = {
            found.number: Block(found.kind, found.number, found.proves, found.label, found.title)
            for found in self._found
        }
        return [
            blocks[found.number] if found and (found.stop is None or index < found.stop) else None
            for index, found in enumerate(self._places)
        ]

    def _begin(self, kind: BlockKind, title: str, **details: object) -> _Found:
        if kind == "proof" and self._open and self._open[-1].kind == "theorem":
            self._open[-1].stop = None  # its statement did reach this far
        self._close_unmarked()
        found = _Found(kind, len(self._found) + 1, " ".join(title.split()), self._section)
        for name, value in details.items():
            setattr(found, name, value)
        if kind == "theorem":
            self._unproved.append(found)
        elif kind == "proof":
            found.cites = _cited(title) or self._section_cites * (not self._is_awaited())
            if not found.cites and self._unproved and self._unproved[-1].section >= self._section - 1:
                found.proves = self._unproved.pop().number
        self._found.append(found)
        self._open.append(found)
        return found

    def _is_awaited(self) -> bool:
        return bool(self._unproved) and self._unproved[-1].section == self._section

    def _close_unmarked(self) -> None:
        while self._open and self._open[-1].ending != "marked":
            self._open.pop()

    def _close(self, closer: str) -> None:
        depths = range(len(self._open) - 1, max(-1, len(self._open) - 9), -1)
        if (depth := next((depth for depth in depths if self._open[depth].closer == closer), None)) is not None:
            del self._open[depth:]

    def _end_proof(self) -> None:
        if self._open and self._open[-1].kind == "proof":
            self._close_unmarked()

    def _environment(self, name: str, text: str, position: int) -> None:
        arguments = _ARGUMENTS.match(text, position)
        assert arguments  # every part is optional
        is_restatable = name.startswith("restatable")
        plain = (arguments[2] or "" if is_restatable else name).rstrip("*")
        kind, title = self.environments.get(plain) or (
            "proof" if "proof" in plain.lower() else kind_named(plain.removeprefix("my")),
            plain.capitalize(),
        )
        if kind is None or plain == "prooftree":
            return
        note = arguments["note"] or ""
        if kind == "proof":
            title = note or f"Proof {arguments[2] or ''}"
        else:
            self._counts[title] += 1
            title = f"{title} {self._counts[title]}" + f" ({note})" * bool(note)
        found = self._begin(kind, title, closer=name)
        if is_restatable and arguments[3]:
            self._restated[arguments[3]] = found

    def _line(self, text: str, start: int, is_prose: bool) -> None:
        stop = text.find("\n", start, start + 400)
        line = text[start : stop if stop >= 0 else start + 400]
        if not line.strip(" >") or self._last_box == (text, start):  # it may end one stretch, and start the next
            return
        indent = len(line) - len(line.lstrip(" >"))
        for depth, found in enumerate(self._open[-8:], max(0, len(self._open) - 8)):
            if found.indent is not None and indent <= found.indent:
                del self._open[depth:]
                break
        previous = text[max(0, start - 80) : start]
        opens_paragraph = start == 0 or previous.rstrip(" ").removesuffix("\n").rstrip(" >").endswith("\n")
        if box := _BOX.match(line):
            self._box(box, text[start : start + 600])
            self._last_box = text, start
        elif not is_prose:
            pass
        elif (lead := _LEAD_IN.match(line + "\n")) and (lead["emphasis"] or opens_paragraph):
            if not (self._open and self._open[-1].ending == "marked" and self._open[-1].kind == _kind(lead)):
                self._begin(_kind(lead), lead["title"], ending="guessed")
        elif opens_paragraph and self._open and (last := self._open[-1]).ending == "guessed" and last.kind != "proof":
            is_led_to = previous.rstrip().endswith((":", ",", "：", "，", "**"))
            if last.stop is None and not is_led_to and not _GOES_ON.match(line):
                last.stop = len(self._places)

    def _box(self, box: re.Match[str], text: str) -> None:
        fence, info = box["fence"], (box["info"] or box["head"] or "").strip()
        if fence and not info:
            if self._fences and fence.startswith(self._fences[-1]):
                self._close(f"{len(self._fences)}{self._fences.pop()}")
            return
        named = _BOX_KIND.match(info)
        if fence and (fence[0] == ":" or named) and not re.match(r"\{(?:math|code|raw|mermaid)", info):
            self._fences.append(fence if fence[0] != ":" else ":::")
        if named:
            labelled = _BOX_LABEL.match(text)
            label = (labelled[1] or labelled[2]) if labelled else ""
            place = {"closer": f"{len(self._fences)}{self._fences[-1]}"} if fence else {"indent": len(box["indent"])}
            kind, rest = _kind(named), info[named.end() :]
            word = named["title"] if len(named["title"]) != 3 or not named["title"].isascii() else kind
            note = "" if rest.startswith("-") else rest.strip('}:" ')
            self._begin(kind, word.capitalize() + f" ({note})" * bool(note), label=label, **place)


def _cited(title: str) -> str:
    found = sorted(_CITED.finditer(title), key=lambda found: bool(found["title"]))
    return (found[0]["label"] or found[0]["quarto"] or found[0]["title"]) if found else ""


def _key(title: str) -> str:
    return re.sub(r"[\s~]", "", title.lower())
