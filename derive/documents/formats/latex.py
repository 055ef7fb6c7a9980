"""LaTeX documents."""

import re
from collections.abc import Iterator

from derive.documents.formats.conditionals import Conditionals
from derive.documents.formats.delimiters import BLANK_LINE, ENVIRONMENTS
from derive.documents.macros.definitions import DEFINING, GROUP, REQUIRED, definition_end
from derive.documents.macros.expansion import Macros
from derive.documents.marks import Mark, MarkKind, Traced, comment

_VERBATIM = re.compile(
    r"(?:[BLS]?[vV]erbatim\w*|spverbatim|lstlisting|tcblisting|minted|comment|alltt|filecontents|tikzpicture|tikzcd"
    r"|picture|pspicture|asy|asydef|forest|CCSXML|luacode|py(?:code|block|console|verbatim)|sage(?:silent|block))\*?"
)
# Commands that make an environment whose content is code, or is left out.
_HIDING = (
    "lstnewenvironment|(?:Define|Custom)VerbatimEnvironment|newtcblisting|(?:New|Declare)TCBListing|excludecomment"
    "|excludeversion"
)
_OPTIONS = r"(?:\[[^\[\]]*+\])?"
_CODE = rf"(?:{GROUP}|(?P<bar>[^\sA-Za-z{{\[]).{{0,500}}?(?P=bar))"
_OUTSIDE = re.compile(
    rf"(?P<comment>%.*)|(?P<paragraph>{BLANK_LINE}|\\(?:item|par)\b|\\\\)"
    rf"|(?P<opening>\$\$?|\\[(\[]|\\begin\s*\{{(?:{ENVIRONMENTS})\}})"
    r"|\\newif\s*(?P<newif>\\if[A-Za-z]+)[ ]*"
    rf"|\\(?:{_HIDING}){_OPTIONS}\s*\{{(?P<hiding>[^{{}}]++)\}}|\\newminted(?P<minted>{_OPTIONS}\{{[^{{}}]++\}})"
    rf"|\\(?:lstMakeShortInline{_OPTIONS}|(?:Make|Define)ShortVerb\*?)\{{?\\?(?P<short>[|!@\"+])"
    rf"|(?P<theorem>\\(?:(?:sp)?new(?:md|tcb)?theorem(?:env)?\*?|declaretheorem){_OPTIONS}\s*\{{[^{{}}]++\}}"
    rf"{_OPTIONS}(?:\{{[^{{}}]*+\}})?)"
    rf"|(?P<code>\\(?:(?:[vV]erb\*?|lstinline){_OPTIONS}|mint(?:inline)?{_OPTIONS}\{{[^{{}}]*+\}}){_CODE}"
    rf"|\\(?:url|path|href|cite[pt]?|includegraphics{_OPTIONS})\{{[^{{}}]*+\}}|\\(?:index|lstset|tikzset){GROUP}"
    r"|\\label\{[^{}]*+\}"
    r"|[<>]\{[^{}$]{0,40}?(?:\$|\\[()])[^{}$]{0,40}+\})"  # a table's column of mathematics: `>{$}c<{$}`
    rf"|(?P<heading>\\(?:part|chapter|(?:sub)*section)\b)"
    r"|\\(?:input|include|subfile)(?:\s*\{(?P<input>[^{}\n]*+)\}| +(?P<bare>[\w./-]+))"
    r"|\\(?:(?:sub)?import|(?:sub)?(?:input|include)from)\*?\{(?P<imported>[^{}\n]*+\}\{[^{}\n]*+)\}"
    r"|\\(?:usepackage|RequirePackage|documentclass|LoadClass(?:WithOptions)?)\s*(?:\[[^\[\]]*+\])?\s*\{(?P<package>[^{}]*+)\}"
    r"|(?P<last>\\end\s*\{document\}|\\endinput\b(?![^\n%]{0,200}\\fi\b)(?!\s*(?:\}|\\fi\b|\\else\b)).*)"
    rf"|(?P<definition>{DEFINING})|(?P<command>\\begin\{{[^{{}}]*+\}}|\\if0(?=\s)|\\[A-Za-z]+)|\\."
)
_INSIDE = re.compile(
    rf"%.*|\\(?:text[a-z]*|[mh]box|tag|intertext)\{{[^{{}}%]*+\}}|\\end\s*\{{[^{{}}]*+\}}|\\[A-Za-z]+|\\.|\$|{BLANK_LINE}"
)
_OPENING = re.compile(rf"\$\$|\\\[|\\begin\{{(?:{ENVIRONMENTS})\}}")
_CLOSINGS = {"$": "$", "$$": "$$", r"\(": r"\)", r"\[": r"\]"}
_TITLE = re.compile(rf"\*?\s*{_OPTIONS}\s*({GROUP})")
_REFERS = re.compile(r"\\(?:(?:eq|c|C|auto)?ref\*?|(?P<label>label))\{(?P<prefix>[^{}#]*)#1\}")
_COMMENT = re.compile(r"\\.|%.*")
_ARGUMENT = rf"\s*+(?:\[[^\[\]]*+\]\s*+)?{GROUP}"


def scan_latex(text: str, macros: Macros) -> Iterator[Mark]:
    r"""Marks come one at a time, so that `macros` knows of a `\be` for `\begin{equation}` by the time it is used."""
    done = position = 0
    conditionals = Conditionals(text, macros.switches)
    while found := _OUTSIDE.search(text, position):
        start, position = found.span()
        marks: list[Mark] = []
        if code := _short_code(text, done, start, macros.short_verbatim):
            marks, position = [code], code.end
        elif found.lastgroup in ("hiding", "minted"):
            name = found[found.lastgroup]
            macros.verbatim.add(
                name if found["hiding"] else name[1 : name.index("]")] if "[" in name else f"{name[1:-1]}code"
            )
        elif found.lastgroup == "short":
            macros.short_verbatim += found["short"]
        elif found[0].startswith(r"\begin{") and _is_verbatim(name := found[0][7:-1], macros):
            closing = text.find(rf"\end{{{name}}}", position)
            marks = [Mark("hidden", start, closing if closing >= 0 else len(text))]
        elif found.lastgroup == "opening":
            marks = _formula(text, start, position, "".join(found[0].split()), macros)
        elif found.lastgroup == "newif":
            conditionals.declare(found["newif"], position)
        elif found.lastgroup == "command":
            marks = _own_macro(text, found, macros) or conditionals.follow(found)
        elif mark := _other(text, found):
            marks = [mark]
            conditionals.forget_those_set_in(mark.body.text)
        yield from marks
        done = position = max([position, *(mark.end for mark in marks)])


def _is_verbatim(environment: str, macros: Macros) -> bool:
    own = macros.get(rf"\begin{{{environment}}}")
    wraps_one = own is not None and not {r"\verbatim", r"\comment", r"\VerbatimEnvironment"}.isdisjoint(own.body)
    return wraps_one or environment.rstrip("*") in macros.verbatim or bool(_VERBATIM.fullmatch(environment))


def _short_code(text: str, start: int, end: int, delimiters: str) -> Mark | None:
    """`|code|` that opens between `start` and `end`, once such a character has been set aside for it."""
    for index in range(start, end) if delimiters else ():
        if text[index] in delimiters and (code := re.compile(r"(.).{0,500}?\1").match(text, index)):
            return Mark("hidden", *code.span())
    return None


def _own_macro(text: str, found: re.Match[str], macros: Macros) -> list[Mark]:
    r"""One that opens a display, is a whole display, or drops its arguments as a `\todo` does."""
    if not (macro := macros.get(found[0])):
        return []
    body = "".join(macro.body).strip()
    opening = _OPENING.match(body)
    if found[0].startswith(r"\begin{"):
        return _formula(text, *found.span(), found[0], macros) if opening else []
    if not macro.parameters:
        return _formula(text, *found.span(), body, macros) if _OPENING.fullmatch(body) else []
    if len(macro.parameters) == 1 and not opening and (refers := _REFERS.search(body)):
        call = re.compile(r"\{([^{}]*+)\}").match(text, found.end())
        kind: MarkKind = "label" if refers["label"] else "reference"
        return [Mark(kind, found.start(), call.end(), Traced.whole(refers["prefix"] + call[1]))] if call else []
    if "#" in body and not opening:
        return []
    count = macro.parameters.count(REQUIRED)
    if not (call := re.compile(f"(?:{_ARGUMENT}){{{count}}}").match(text, found.end())):
        return []
    if opening:
        return [Mark("display", found.start(), call.end(), _uncommented(Traced.of(text, found.start(), call.end())))]
    return [Mark("hidden", found.start(), call.end())]


def _other(text: str, found: re.Match[str]) -> Mark | None:
    start, end = found.span()
    match found.lastgroup:
        case "comment":
            return comment(text, start, end, (end - len(found[0].lstrip("%")), end))
        case "paragraph":
            return Mark("paragraph", start, start)
        case "heading":
            given = _TITLE.match(text, end, end + 1000)
            return Mark(
                "heading", start, end, Traced.of(text, given.start(1) + 1, given.end() - 1) if given else Traced()
            )
        case "theorem":
            options = re.search(r"(?:name|title) *= *\{?([^,\]}]+)", found[0])
            name, *title = re.findall(r"\{([^{}]*)\}", re.sub(r"\[.*?\]", "", found[0], flags=re.DOTALL)) or [""]
            return Mark("theorem", start, end, Traced.whole(f"{name}}}{{{options[1] if options else ''.join(title)}"))
        case "code" if found[0].startswith(r"\label"):
            return Mark("label", start, end, Traced.of(text, start + len(r"\label{"), end - 1))
        case "code":
            return Mark("hidden", start, end)
        case "last":
            return Mark("hidden", start, len(text))
        case "input" | "bare" | "imported":
            return Mark("input", start, end, Traced.of(text, *found.span(found.lastgroup)).strip())
        case "package":
            return Mark("package", start, end, Traced.of(text, *found.span("package")))
        case "definition" if stop := definition_end(text, start):
            return Mark("definition", start, stop, _uncommented(Traced.of(text, start, stop)))
    return None


def _formula(text: str, start: int, inside: int, opening: str, macros: Macros) -> list[Mark]:
    """The formula, after any hints that stand inside it. As in TeX, none goes on past a blank line."""
    closing = _CLOSINGS.get(opening) or opening.replace("begin", "end", 1)
    hints: list[Mark] = []
    stop = len(text)
    for found in _INSIDE.finditer(text, inside):
        token = found[0]
        if token[0] == "\n":
            stop = found.start()
            break
        if token[0] == "%":
            remark = comment(text, start, start, (found.start() + 1, found.end()))
            hints += [remark] * (remark.kind == "hint")
        elif closing in ("".join(token.split()), macros.meaning(token)) or (
            closing == "$$" and text.startswith(closing, found.start())
        ):
            end = found.start() + 2 if closing == "$$" and token == "$" else found.end()
            body = Traced.of(text, inside, found.start()) if opening in _CLOSINGS else Traced.of(text, start, end)
            inline = opening in ("$", r"\(", r"\begin{math}")
            return [*hints, Mark("inline" if inline else "display", start, end, _uncommented(body))]
    return [Mark("unclosed", start, stop, Traced.of(text, start, inside))]


def _uncommented(body: Traced) -> Traced:
    return body.sub(_COMMENT, lambda found: found[0] if found[0][0] == "\\" else "") if "%" in body.text else body
