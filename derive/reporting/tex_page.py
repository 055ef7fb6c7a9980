"""The model as a LaTeX document that a lecturer can go on editing."""

import re
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import assert_never

from derive.render.typeset.tex import BEYOND_LATIN, escape, line_of_cells, to_tex
from derive.reporting import model, page
from derive.reporting.model import Block, Blocks, Inline, Part, Prose, Publication
from derive.reporting.wording import APPENDIX, EXPLANATION, plain

PREAMBLE = Path(__file__).with_name("preamble.tex")
STYLES = {
    "emphasis": "emph",
    "strong": "textbf",
    "subscript": "textsubscript",
    "superscript": "textsuperscript",
    "footnote": "footnote",
}
SECTIONS = ("section", "subsection", "subsubsection", "paragraph")
KEEP_WITH_TABLE = "\\Needspace{10\\baselineskip}\n"  # a long table may start a new page, and strand its heading
KEEP_WITH_TEXT = "\\Needspace{4\\baselineskip}\n"
FLOAT_BARRIER = "\\FloatBarrier\n"  # a figure stays in its own section
PDFLATEX = "\\usepackage[T1]{fontenc}\n\\usepackage{lmodern, microtype}"
# What XeLaTeX needs for each script that pdflatex cannot set. The first that the text has decides.
MAIN_FONT = "\\usepackage{{fontspec}}\n\\setmainfont{{{}}}"
SCRIPTS = (
    ("[가-힣ㄱ-ㆎ]", '\\usepackage{kotex}\n\\XeTeXcharclass"2019=0 % no space after an apostrophe'),
    (
        "[\u3000-\u9fff]",
        MAIN_FONT.format("Noto Serif CJK SC") + '\n\\XeTeXlinebreaklocale "zh"\n\\XeTeXlinebreakskip=0pt plus 1pt',
    ),
    (BEYOND_LATIN.pattern, MAIN_FONT.format("DejaVu Serif")),
)


def tex_document(publication: Publication, file_of: Callable[[model.Picture], str]) -> str:
    """`file_of` gives the name by which the `.tex` finds a picture."""
    chapters = publication.has_chapters
    printers = [
        _Printer(part, number if chapters else None, file_of) for number, part in enumerate(publication.parts, 1)
    ]
    first = printers[0]
    body = [r"\maketitle", *[r"{\small\tableofcontents}"] * chapters]
    for printer in printers:
        if chapters:
            body.append("\\clearpage\n" + printer.heading(model.Heading(0, printer.part.title)))
        body.append(printer.blocks(printer.part.blocks, page.TEXT_WIDTH))
    if any(part.checks for part in publication.parts):
        listed = f"\n\\addcontentsline{{toc}}{{section}}{{{APPENDIX}}}"
        body.append(
            ("\\clearpage\n" if chapters else FLOAT_BARRIER + KEEP_WITH_TABLE)
            + rf"\section*{{{APPENDIX}}}"
            + listed * chapters
        )
        body.append(_wrapped(first.prose(EXPLANATION)))
    for printer in printers:
        if checks := printer.part.checks:
            body += [KEEP_WITH_TABLE + printer.heading(model.Heading(1, printer.part.title, numbered=False))] * chapters
            body.append(printer.table(checks, page.TEXT_WIDTH, may_break=True))
    byline = first.prose(publication.byline)
    title = f"\\title{{{first.prose(publication.title)}}}\n\\author{{}}\n\\date{{\\vspace{{-3em}}{byline}}}"
    text = "\n\n".join((title, r"\begin{document}", *filter(None, body), r"\end{document}"))
    fonts = next((packages for script, packages in SCRIPTS if re.search(script, text)), PDFLATEX)
    numbering = "\\numberwithin{equation}{section}\n\\setcounter{tocdepth}{2}\n" * chapters
    engine = "pdflatex" if fonts == PDFLATEX else "xelatex"
    preamble = f"\\documentclass[11pt, a4paper]{{article}}\n{fonts}\n{PREAMBLE.read_text(encoding='utf-8')}"
    return f"% !TEX program = {engine}\n{preamble}{numbering}\n{text}\n"


def _wrapped(paragraph: str) -> str:
    """Broken at spaces into lines of a width that suits an editor."""
    lines: list[list[str]] = [[]]
    length = 0
    for word in re.split(r"(?<!\\) ", paragraph):
        if length and length + len(word) > 100:
            lines.append([])
            length = 0
        lines[-1].append(word)
        length += len(word) + 1
    return "\n".join(filter(str.strip, map(" ".join, lines)))


def _environment(name: str, body: str, options: str = "") -> str:
    return f"\\begin{{{name}}}{options}\n{body}\n\\end{{{name}}}"


def _breakable(text: str) -> str:
    return r"\allowbreak{}".join(map(escape, page.unbroken(text)))


class _Printer:
    def __init__(self, part: Part, chapter: int | None, file_of: Callable[[model.Picture], str]) -> None:
        self.part = part
        self.chapter = chapter
        self.file_of = file_of
        self._has_float = False  # since the last heading

    def prose(self, prose: Prose) -> str:
        return "".join(map(self._inline, prose))

    def _label(self, number: model.Number) -> str:
        return f"eq:{page.equation_number(number, self.chapter)}"

    def _numbered(self, number: model.Number) -> str:
        return rf" \tag{{{escape(number.tag)}}}" if number.tag else rf" \label{{{self._label(number)}}}"

    def _inline(self, inline: Inline) -> str:
        match inline:
            case str():
                parts = page.LONG_WORD.split(inline)
                return "".join(_breakable(part) if index % 2 else escape(part) for index, part in enumerate(parts))
            case model.Maths(box, mark):
                maths = f"${to_tex(box) or '{}'}$"
                if "&" in maths:  # or a table around it would take the `&` for its own
                    maths = f"{{{maths}}}"
                if page.widest_piece(inline) > page.WIDEST_INLINE:
                    maths = rf"\fit[0.9]{{{maths}}}\allowbreak{{}}"
                return maths + (rf"\marked{{\{mark}}}" if mark else "")
            case model.Code(text):
                return rf"\texttt{{{_breakable(text)}}}"
            case model.Styled("struck", content):  # word by word, since a rule cannot be broken over lines
                words = (
                    word for part in content for word in (re.split("( )", part) if isinstance(part, str) else (part,))
                )
                return "".join(rf"\struck{{{self._inline(word)}}}" if word not in ("", " ") else word for word in words)
            case model.Styled(style, content):
                return rf"\{STYLES[style]}{{{self.prose(content)}}}"
            case model.Link(url, content):
                address = re.sub("[%#&]", r"\\\g<0>", url)
                return (
                    rf"\url{{{address}}}" if plain(content) == url else rf"\href{{{address}}}{{{self.prose(content)}}}"
                )
            case model.Reference(label):
                number = self.part.labels.get(label)
                if number and not number.tag:
                    return rf"\eqref{{{self._label(number)}}}"
                return escape(f"({number.tag if number else label})")
            case model.Badge(mark):
                return rf"\{mark}{{}}"
            case model.LineBreak():
                return r"\leavevmode\newline "
        assert_never(inline)

    def blocks(self, blocks: Blocks, room: float) -> str:
        parts = []
        for block, following in zip_longest(blocks, blocks[1:]):
            # A blank line before a display would start an empty paragraph.
            joined = isinstance(following, model.Display) and isinstance(block, model.Paragraph | model.Display)
            heads_table = isinstance(block, model.Heading) and isinstance(following, model.Tabular)
            held = KEEP_WITH_TEXT * page.is_title(block) or KEEP_WITH_TABLE * heads_table
            parts += [held + self._block(block, room), "\n" if joined else "\n\n"]
        return "".join(parts[:-1])

    def _block(self, block: Block, room: float) -> str:
        match block:
            case model.Paragraph(content):
                return _wrapped(self.prose(content))
            case model.Heading():
                barrier, self._has_float = FLOAT_BARRIER * self._has_float, False
                return barrier + self.heading(block)
            case model.Display():
                return self._display(block)
            case model.Remark(content):
                return _environment("remark", _wrapped(self.prose(content)))
            case model.Listing(text):
                lines = map(_verbatim, page.listing_lines(text, room))
                return "{\\footnotesize\n" + _environment("alltt", "\n".join(lines)) + "\n}"
            case model.Quotation(blocks):
                return _environment("aside", self.blocks(blocks, room - page.INDENT))
            case model.Items():
                return self._items(block, room - page.INDENT)
            case model.Tabular():
                return self.table(block, room)
            case model.Picture(caption=caption, share=share):
                width = rf"width={share}\linewidth" if share else r"max width=\linewidth"
                picture = rf"\includegraphics[{width}, max height=15cm]{{{self.file_of(block)}}}"
                if not caption:
                    return _environment("center", picture)
                return _environment("figure", f"\\centering\n{picture}\n{self._caption(caption)}", "[!htbp]")
            case model.Separator():
                return _environment("center", r"\rule{0.4\linewidth}{0.4pt}")
            case model.Space():
                return rf"\vspace{{{page.WORKING_SPACE}em}}"
            case model.Contents():
                return r"\tableofcontents"
        assert_never(block)

    def _caption(self, caption: Prose) -> str:
        self._has_float = True
        return _wrapped(rf"\caption[]{{{self.prose(caption)}}}")

    def heading(self, heading: model.Heading) -> str:
        command = SECTIONS[min(heading.level - 1 + bool(self.chapter), len(SECTIONS) - 1)]
        words = self.prose(heading.content)
        if not heading.numbered:
            return rf"\{command}*{{{words}}}"
        simple = all(isinstance(inline, str) for inline in heading.content)
        short = "" if simple else f"[{{{escape(plain(heading.content))}}}]"
        return rf"\{command}{short}{{{words}}}" + r"\leavevmode" * (command == "paragraph")

    def _items(self, items: model.Items, room: float) -> str:
        lines = []
        for number, item in enumerate(items.items, items.first or 0):
            text = self.blocks(item, room)
            label = "" if items.first in (None, 1) else f"[{number}.]"
            lines.append(f"\\item{label} {'{}' if text.startswith('[') else ''}{text}")
        return _environment("itemize" if items.first is None else "enumerate", "\n".join(lines))

    def _display(self, display: model.Display) -> str:
        aligned = any(len(line.cells) > 1 for line in display.lines)
        lines = [line_of_cells(line.cells) or "{}" for line in display.lines]
        # A mark lasts until the next, so where there are several numbers, each says what its own is.
        blank = r" \verdict{}" * any(line.number for line in display.lines[:-1])
        endings = [
            (rf" \verdict{{\{line.mark}}}" if line.mark else blank) + self._numbered(line.number) if line.number else ""
            for line in display.lines
        ]
        ending = endings[-1]
        star = "" if ending else "*"
        rules = [self.prose(line.rule) for line in display.lines]
        if display.too_wide:
            rows = (
                text + (rule and rf" \quad \text{{\rulename{{{rule}}}}}")
                for text, rule in zip(lines, rules, strict=True)
            )
            inner = _environment("aligned" if aligned else "gathered", "  " + " \\\\\n  ".join(rows), "[b]")
            return _environment("equation" + star, f"\\fit[0.88]{{${inner}$}}{ending}")
        if len(lines) == 1 and not rules[0]:
            only = (
                " ".join(filter(None, map(to_tex, display.lines[0].cells)))
                if len(display.lines[0].cells) <= 2
                else None
            )
            if only is not None:
                return _environment("equation" + star, f"  {only or '{}'}{ending}")
        notes = [
            own or (rf" \why{{{rule}}}" if rule else r" \notag" * bool(ending))
            for own, rule in zip(endings, rules, strict=True)
        ]
        if ending:
            notes[-1] = (rules[-1] and rf" \lastwhy{{{rules[-1]}}}") + ending
        # A star keeps the first line, or the last, from standing alone on a page.
        breaks = [r" \\*" if place in (1, len(lines) - 1) else r" \\" for place in range(1, len(lines))]
        body = "\n".join(f"  {text}{note}{end}" for text, note, end in zip(lines, notes, [*breaks, ""], strict=True))
        return _environment(("align" if aligned else "gather") + star, body)

    def table(self, table: model.Tabular, room: float, may_break: bool = False) -> str:
        shares = page.column_shares(table, room)
        least = page.table_width(table)
        columns = "".join(alignment[0] for alignment in table.alignments)
        if shares:
            free = max(room, least) / page.TABLE_TYPE - page.COLUMN_GAP * (len(shares) - 1) - 0.5
            unit = page.TABLE_TYPE * 16 / page.TEXT_WIDTH
            columns = "".join(
                f"{side.upper()}{{{share * free * unit - 0.05:.2f}cm}}"
                for side, share in zip(columns, shares, strict=True)
            )
        header = self._row(tuple((model.Styled("strong", cell),) for cell in table.header))
        head = f"\\toprule\n{header}\n\\midrule"
        rows = "\n".join((*map(self._row, table.rows), r"\bottomrule"))
        columns = f"{{@{{}}{columns}@{{}}}}"
        # Only a table in the text itself, and no wider than it, can go on over the page.
        if room == page.TEXT_WIDTH >= least and (page.is_long(table) or may_break):
            caption = f"{self._caption(table.caption)} \\\\\n" if table.caption else ""
            first = f"{caption}{head}\n\\endfirsthead\n" if caption else ""
            unnumbered = "" if caption else "\n\\addtocounter{table}{-1}"
            return (
                "{\\small\n"
                + _environment("longtable", f"{first}{head}\n\\endhead\n{rows}", columns)
                + unnumbered
                + "}"
            )
        stretch = r"\renewcommand{\arraystretch}{1.4}" * page.has_fractions(table)
        tabular = "\\fit{\\small" + stretch + _environment("tabular", f"{head}\n{rows}", columns) + "}"
        if not table.caption:
            return _environment("center", tabular)
        return _environment("table", f"\\centering\n{self._caption(table.caption)}\n{tabular}", "[!htbp]")

    def _row(self, cells: tuple[Prose, ...]) -> str:
        text = " & ".join(map(self.prose, cells))
        return _wrapped(("{}" if text.startswith(("[", "*", "(")) else "") + text + r" \\")


def _verbatim(line: str) -> str:
    """In `alltt` only the backslash and braces are special."""
    return "".join(char if char.isascii() and char not in "\\{}" else _in_listing(char) for char in line)


def _in_listing(char: str) -> str:
    return re.sub(r"^\$(.*)\$$", r"\\(\1\\)", escape(char)).replace("~", " ")
