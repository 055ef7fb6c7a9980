"""Mathematics between delimiters in running text, where a dollar may be a price and a backslash may be doubled."""

import html
import re

from derive.documents.marks import Mark, Traced

ENVIRONMENTS = r"(?:equation|align|alignat|flalign|gather|multline|eqnarray|IEEEeqnarray|displaymath|dmath|math)\*?"
# MathJax takes these for a display too, with no delimiter around them.
INNER_ENVIRONMENTS = r"aligned|alignedat|gathered|split|cases|array|[pbBvV]?matrix"
OPENING = rf"\$`|\$\$?|\\\\?[(\[]|\\begin\{{(?:{ENVIRONMENTS}|{INNER_ENVIRONMENTS})\}}"
BLANK_LINE = r"\n[^\S\n]*+\n"
_TEXT_GROUP = r"\\(?:text[a-z]*|mbox|hbox|tag|intertext)\{[^{}]*+\}"


def _until(closing: str, stop: str) -> re.Pattern[str]:
    """A body and its closing. It gives up at `stop`, so that many openings with no closing cost linear time."""
    step = rf"[^\\$\n`%]++|{_TEXT_GROUP}|\\[^\n]|[\s\S]"
    return re.compile(rf"((?:(?!{closing}|{stop})(?:{step}))*+){closing}")


_BODIES = {
    "$`": _until(r"`\$", rf"`|{BLANK_LINE}"),
    "$": _until(r"\$", rf"`|{BLANK_LINE}"),
    "$$": _until(r"\$\$", r"```"),
    r"\(": _until(r"\\\)", rf"\\\(|{BLANK_LINE}"),
    r"\[": _until(r"\\\]", r"\\\[|```"),
    r"\\(": _until(r"\\\\\)", rf"\\\\\(|{BLANK_LINE}"),
    r"\\[": _until(r"\\\\\]", r"\\\\\[(?!-?[\d.]+[a-z]{2}\])|```"),
}
_WORD = re.compile(
    r"(?<![\\A-Za-z])(?:[A-Za-z]{3}|(?:or|to|is|of|in|at|a)\b(?= [\d$]|\s*$))|[\u0400-\u04ff\u3040-\ud7af]"
)
_SENTENCE = re.compile(r"(?m)^#{1,6} |(?<![\\\w])(?:[^\W\d_]{2,}+,? ){3}[^\W\d_]{2}")
_ADDRESS = re.compile(r"https?://")
_BRACED = re.compile(r"\{[^{}]*+\}")


def formula_at(text: str, start: int, opening: str) -> Mark | None:
    """The formula that `opening` begins at `start`, or None where it begins none."""
    inside = start + len(opening)
    if opening.startswith(r"\begin"):
        closing = re.escape(opening.replace("begin", "end", 1))
        found = _until(closing, re.escape(opening) + "|```").match(text, inside)
        return Mark("display", start, found.end(), unescape(Traced.of(text, start, found.end()))) if found else None
    found = _BODIES[opening].match(text, inside)
    if not found or not found[1].strip() or _is_prose(text, start, opening, found):
        return None
    is_leanpub = opening == "$$" and found[1].startswith("}") and found[1].endswith("{/")  # `{$$}…{/$$}`
    body = Traced.of(text, inside + is_leanpub, found.end(1) - 2 * is_leanpub)
    if opening != "$`":
        body = unescape(body, doubled=opening.startswith("\\\\"))
    display = opening.endswith("[") or (opening == "$$" and _stands_apart(text, start, found.end()))
    return Mark("display" if display else "inline", start, found.end(), body)


def _is_prose(text: str, start: int, opening: str, found: re.Match[str]) -> bool:
    body = found[1]
    if "://" in body and _ADDRESS.search(_BRACED.sub("", body)):
        return True  # a link between escaped brackets
    if opening == "$":
        return _is_price(body, text[start - 1 : start], text[found.end() : found.end() + 1])
    if re.search(BLANK_LINE, body.strip()):  # a stray delimiter would pair with the next formula's opening
        return bool(_SENTENCE.search(_BRACED.sub("", body)))
    escaped_brackets = opening in (r"\(", r"\[") and not re.search(r"[\\^_=<>]", body)
    return escaped_brackets and bool(_SENTENCE.search(body))


def _is_price(body: str, before: str, after: str) -> bool:
    """Pandoc's rule, loosened for the many pages that write `$ x = 1 $`."""
    opens_loosely, closes_loosely = body[0].isspace(), body[-1].isspace()
    if after.isdigit() and (closes_loosely or body.lstrip()[0].isdigit()):
        return True
    if body[0].isdigit() and closes_loosely and (after == "\\" or (after.isalpha() and after.isascii())):
        return True  # the second dollar opens a formula
    if opens_loosely and before.isdigit():
        return True
    if not (opens_loosely or closes_loosely):
        return body[0].isdigit() and not re.search(r"[\\^_=+<>]", body) and bool(re.search(r"\s[^\W\d]{2}", body))
    if re.search(r"[\\^]", body):
        return bool(_SENTENCE.search(_BRACED.sub("", body)))
    return bool(_WORD.search(body)) and not (opens_loosely and closes_loosely and not _SENTENCE.search(body))


def _stands_apart(text: str, start: int, end: int) -> bool:
    """Whether `$$` is a display. In the middle of a line it is kramdown's inline formula."""
    before = text[max(0, start - 40) : start].rpartition("\n")[2]
    after = text[end : end + 40].partition("\n")[0]
    return "\n" in text[start:end] or not (re.search(r"[^\W\d]", before) and re.search(r"\w", after))


_ESCAPE = re.compile(
    r"(?P<name>\\(?:text[a-z]*|math(?:rm|tt|it|sf)|operatorname|mbox)\{[^{}]*+\}"
    r"|(?<![\\A-Za-z])[A-Za-z]{2,}+(?:\\_[A-Za-z]{2,}+)+)"
    r"|(?P<row>\\{3,4}(?=[\s&\[]|$)|\\{4})"
    r"|\\\\(?P<doubled>[{}|,;:!%A-Za-z()\[\] ])?"
    r"|\\(?P<escaped>[_*<])|\\.|(?P<entity>&(?:lt|gt|amp|nbsp|vert|ast|#\d{2,5}|#x[0-9a-fA-F]{2,4});)"
)
# No formula has these as they stand: `f\(x\)`, `x_\{t}`, `\left\\{`, `\\\}`.
_ESCAPED_BRACKET = re.compile(
    r"(?<!\\)\\(?=[][()])|(?<=[_^])\\(?=\{[^{}\\]*\})|(?<=[_^])\\\\(?=\{[^{}\\]*\})"
    r"|(?P<brace>(?:(?<=\\left)|(?<=\\right))\\{2,3}(?=[{}|])|(?<!\\)\\{3}(?=\}))"
)
_BACKSLASHES = re.compile(r"(\\++)(.?)", re.DOTALL)


def unescape(body: Traced, doubled: bool = False) -> Traced:
    r"""Undo what authors type to get a formula past Markdown: `\_`, `\*`, `\\{`, and `\\\\` to end a row."""
    body = body.sub(_ESCAPED_BRACKET, lambda found: "\\" * bool(found["brace"]))
    runs = {(len(slashes), following) for slashes, following in _BACKSLASHES.findall(body.text)}
    commands = {length for length, following in runs if following.isalpha()}
    has_rows = "\\begin" in body.text or "&" in body.text or "\\substack" in body.text
    restored = set()  # the characters before which `\\` means `\`, and not the end of a row
    if (2, "}") in runs:
        restored |= set("{}")
    if not has_rows:
        restored |= set("|,;:!%" + " " * doubled + "{" * doubled)
    all_doubled = commands == {2} and (doubled or bool(re.search(r"\\\\[A-Za-z]{3}", body.text)))

    def restore(found: re.Match[str]) -> str:
        if found["row"]:
            return "\\\\"
        if (following := found["doubled"]) and (following in restored or (all_doubled and following != " ")):
            return "\\" + following
        return html.unescape(found[0]) if found["entity"] else found["escaped"] or found[0]

    return body.sub(_ESCAPE, restore)


_COMMENT = re.compile(r"\\.|(?:(?<!\d)(?<!\d )%|%(?= *[A-Za-z]{2}))[^\n]*")


def without_comments(body: Traced) -> Traced:
    """MathJax drops what follows `%`, but after a number the author meant a percentage."""
    if "%" not in body.text:
        return body
    return body.sub(_COMMENT, lambda found: found[0] if found[0].startswith("\\") else "")
