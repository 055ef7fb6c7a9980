"""A document's words as HTML, with a stand-in for each formula. None of its own markup reaches the page."""

import re
from collections.abc import Iterator, Sequence
from textwrap import dedent
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from derive.documents.model import Kind, Piece
from derive.documents.theorems import kind_named
from derive.render.page.mathml import as_text

# A formula's index, or a reference's label, between two characters of the private use area.
STAND_IN = re.compile("\ue000([0-9]+)\ue001|\ue002([0-9a-f]*)\ue001")
_PRIVATE = re.compile("[\ue000-\ue002]")
MAX_NESTING = 8


def _formula(index: int) -> str:
    return f"\ue000{index}\ue001"


def _reference(label: str) -> str:
    return f"\ue002{label.encode(errors='replace').hex()}\ue001"


def prose(flow: Sequence[Piece], kind: Kind) -> str:
    is_markdown = kind in ("markdown", "notebook")
    parts = []
    for piece in flow:
        text = _PRIVATE.sub("", piece.text)
        match piece.kind:
            case "prose":
                parts.append(text)
            case "formula":
                parts.append(_formula(piece.number))
            case "reference":
                parts.append(_reference(text))
            case "hidden":
                is_kept = (
                    is_markdown or (kind != "latex" and text.startswith("`")) or text.startswith((r"\cite", r"\url"))
                )
                parts.append(text if is_kept else "\n\n" * (kind == "python"))
            case "heading" if kind == "latex":
                parts.append(r"\section")
            case "page":
                parts.append("\n\n")
    source = "".join(parts)
    if kind == "latex":
        return _from_latex(source)
    source = re.sub(r"\\(?:eq)?ref\{([^{}\ue000]*)\}", lambda found: _reference(found[1]), source)
    return _from_markdown(source if is_markdown else _rst_as_markdown(source))


def _words(html: str) -> str:
    html = re.sub(
        r"(?is)<!--.*?(?:-->|$)|<(script|style)\b.*?(?:</\1>|$)",
        lambda found: "".join(re.findall("\ue000[0-9]+\ue001", found[0])),
        html,
    )
    return as_text(re.sub(r"<[^<>\ue000]*>", "", html))


def _fence(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, int]) -> str:
    token, depth = tokens[index], env.get("depth", 0)
    if "\ue000" in token.content and depth < MAX_NESTING:  # a box of prose
        title = as_text(re.sub(r"[{}]|prf:|admonition", " ", token.info).strip())
        return f"<blockquote><p><b>{title}</b></p>{_from_markdown(dedent(token.content), depth + 1)}</blockquote>"
    return f"<pre>{as_text(token.content)}</pre>"


def _link(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    address = str(tokens[index].attrGet("href"))
    is_web = re.fullmatch(r"https?://[!-~]+", address)
    return f'<a href="{as_text(address)}" rel="noreferrer">' if is_web else "<a>"


_MARKDOWN = MarkdownIt("commonmark").enable("table")
_MARKDOWN.add_render_rule("html_block", lambda _, tokens, index, *rest: f"<p>{_words(tokens[index].content)}</p>")
_MARKDOWN.add_render_rule("html_inline", lambda _, tokens, index, *rest: _words(tokens[index].content))
_MARKDOWN.add_render_rule(
    "image", lambda _, tokens, index, *rest: f"<i>[{as_text(tokens[index].content) or 'picture'}]</i>"
)
_MARKDOWN.add_render_rule("fence", _fence)
_MARKDOWN.add_render_rule("code_block", _fence)
_MARKDOWN.add_render_rule("link_open", _link)
# What only a site's generator reads: options, labels, the fences of boxes, and templates' tags.
_DIRECTIONS = re.compile(
    r"(?m)^[ ]*+(?::[\w-]++:(?:`[^`\n]*+`|[ ][^\n\ue000]*+)?|:::++[^\n\ue000]*+)[ ]*+$|\{%[^%\n\ue000]*+%\}"
)


def _from_markdown(source: str, depth: int = 0) -> str:
    html: str = _MARKDOWN.render(_DIRECTIONS.sub("", source), {"depth": depth})
    return re.sub(r"<(/?)h([1-6])>", lambda found: f"<{found[1]}h{min(6, int(found[2]) + 2 * (not depth))}>", html)


def _rst_as_markdown(source: str) -> str:
    source = re.sub(r"(?m)^[ \t]+", "", source)
    source = re.sub(r"(?m)^(?:([=\-~^\"'#*+])\1{2,}\n)?(.+)\n([=\-~^\"'#*+])\3{2,} *$", r"## \2", source)
    source = re.sub(
        r"(?m)^\.\. (?:[\w-]+:)?([\w-]+)::(.*)",
        lambda found: f"**{found[2].strip() or found[1].capitalize()}**\n",
        source,
    )
    return re.sub(r"`([^`<\n]++)<[^`\n]*+>`_+|:[a-z]+:(?=`)", r"\1", source)


_LATEX = re.compile(
    r"\\(?P<edge>begin|end)\{(?P<environment>[^{}]*+)\}(?:\[(?P<note>[^\[\]]*+)\])?"
    r"|\\(?:eq|[cC]|auto|page)?ref\*?\{(?P<label>[^{}]*+)\}|\\cite[a-z]*\*?(?:\[[^\[\]]*+\])*+\{(?P<cited>[^{}]*+)\}"
    r"|\\(?P<command>[A-Za-z]+)\*?(?:\[[^\[\]\ue000]{0,80}\])?(?P<opens>\{)?|\\(?P<escaped>.)|(?P<brace>[{}])|(?P<blank>\n\s*\n)",
    re.DOTALL,
)
_TAGS = {
    **dict.fromkeys(("emph", "textit", "textsl", "caption"), "i"),
    **dict.fromkeys(("textbf", "paragraph", "subparagraph"), "b"),
    **{"texttt": "code", "url": "code", "footnote": "small", "section": "h4", "title": "h3"},
}
_SILENT = re.compile(
    r"[vh]space|set\w+|addto\w+|bibliography\w*|\w*style|color|textcolor|addcontentsline|hypersetup|thanks|new\w+|renew\w+"
)
_LAYOUT = re.compile(
    r"\w*(?:skip|indent|page|break|fill|rule|line|size|small|large|Large|shape|series|family|width|matter)|centering"
    r"|make\w+|tableof\w+|appendix|bf|it|em|rm|sc|tt|protect|relax|else|fi|if\w*|qed\w*|q?quad|and|xspace"
)
_TAKES_COLUMNS = re.compile(
    r"(\\begin\{(?:tabular[x*]?|minipage|subfigure|wrapfigure|longtable)\})(?:\[[^\]]*\]|\{(?:[^{}\ue000]|\{[^{}]*\})*+\})*+"
)
_TYPED = {"---": "—", "--": "–", "``": "“", "''": "”", "~": "\u00a0", "&": " · "}


def _from_latex(source: str) -> str:
    before, found, body = source.partition(r"\begin{document}")
    return "".join(_latex_parts(_TAKES_COLUMNS.sub(r"\1", body if found else before)))


def _latex_parts(source: str) -> Iterator[str]:
    """A paragraph ends inside no group, so that every tag that opens is closed."""
    groups: list[str] = []  # the tag of each that is open; "-" for one that is not shown
    hidden = done = 0
    yield "<p>"
    for found in _LATEX.finditer(source):
        if not hidden:
            yield _plain(source[done : found.start()])
        done, command = found.end(), found["command"] or ""
        if found["opens"] or found["brace"] == "{":
            tag = "-" if _SILENT.fullmatch(command) else _TAGS.get(command, "")
            groups.append("b" if groups and tag.startswith("h") else tag)
            hidden += tag == "-"
            yield (
                "</p>" * groups[-1].startswith("h")
                + f"<{groups[-1]}>" * (tag not in ("", "-"))
                + " " * (tag == "small")
            )
        elif found["brace"]:
            tag = groups.pop() if groups else ""
            hidden -= tag == "-"
            yield f"</{tag}>" * (tag not in ("", "-")) + "<p>" * tag.startswith("h")
        elif not hidden:
            yield _latex_word(found, "<br>" if any(groups) else "</p><p>")
    yield _plain(source[done:]) + "".join(f"</{tag}>" for tag in reversed(groups) if tag not in ("", "-")) + "</p>"


def _plain(text: str) -> str:
    return as_text(re.sub("---?|``|''|[~&]", lambda found: _TYPED[found[0]], text))


def _latex_word(found: re.Match[str], new_paragraph: str) -> str:
    if found["edge"] == "begin" and (
        kind_named(found["environment"]) or found["environment"] in ("remark", "abstract")
    ):
        note = "".join(_latex_parts(found["note"] or ""))[len("<p>") : -len("</p>")]
        title = as_text(found["environment"].rstrip("*").capitalize()) + f" ({note})" * bool(note)
        return f"{new_paragraph}<b>{title}.</b> "
    if found["edge"] or found["blank"] or found["command"] == "par":
        return new_paragraph
    if found["label"] is not None:
        return _reference(found["label"])
    if found["cited"] is not None:
        return f"[{as_text(found['cited'].replace(',', ', '))}]"
    if escaped := found["escaped"]:
        return "<br>" if escaped == "\\" else as_text(escaped) if escaped in "%&#_${} " else " " * (escaped in ",;\n")
    command = found["command"]
    words = {"item": f"{new_paragraph}• ", "ldots": "…", "dots": "…", "eg": "e.g.", "ie": "i.e.", "etal": "et al."}
    return words.get(command, "" if _LAYOUT.fullmatch(command) or _SILENT.fullmatch(command) else command)
