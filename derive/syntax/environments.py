r"""`\begin ... \end`: alignments, matrices and cases."""

from itertools import takewhile

from derive.errors import UnsupportedError
from derive.syntax import symbols
from derive.syntax.brackets import SPACING, nest
from derive.syntax.lexer import Token
from derive.syntax.reader import Reader
from derive.syntax.ruling import without_rules
from derive.syntax.spelling import split_at
from derive.syntax.tex import UNCLOSED


def read_environment(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    name = token.text.rstrip("*")
    has_text = name != token.text and name in symbols.CASES
    reader.open_texts += has_text
    body = reader.read(token.parts[1], font)
    reader.open_texts -= has_text
    if token.note == UNCLOSED:
        message = rf"this environment never ends; add \end{{{name}}}"
        reader.faults.append(UnsupportedError(message, (token.start, token.start + len(r"\begin"))))
    start = token.start
    closed_by_brace = any(
        sign.text in (r"\}", r"\rbrace")
        for ahead in reader.ahead[-2:]
        for sign in (ahead.parts[0] if ahead.kind == "command" and ahead.parts else [ahead])
    )
    if (
        out
        and (out[-1].kind, out[-1].text) == ("open", "{")
        and symbols.MATRICES.get(name, "..") == ".."
        and not closed_by_brace
    ):
        name, start = "cases", out.pop().start
    is_system = (not out or out[-1].kind in SPACING | {"link"}) and _holds_statements(body)
    is_system = is_system and (name in symbols.ALIGNMENTS or not _is_table(body))
    if name in symbols.ALIGNMENTS or (is_system and name in {"array", "matrix"} | symbols.CASES):
        body = _with_conditions(body) if name in symbols.CASES else body
        out += [*body, Token("row", "", reader.end, reader.end)] if is_system else body
    elif name in symbols.CASES or name in symbols.MATRICES:
        body = without_rules(body) if name in symbols.MATRICES else body
        rows = [row for row in split_at(_nest_cells(reader, body), "row") if any(t.kind not in SPACING for t in row)]
        kind = "cases" if name in symbols.CASES else "matrix"
        out.append(Token(kind, symbols.MATRICES.get(name, ""), start, reader.end, rows))
    else:
        out.append(Token("unknown", rf"\begin{{{name}}}", start, reader.end))


def _with_conditions(body: list[Token]) -> list[Token]:
    """Among cases, a short relation in the last cell of a row says when its statement holds."""
    marked: list[Token] = []
    for place, token in enumerate(body):
        cell = [
            one for one in takewhile(lambda one: one.kind != "row", body[place : place + 12]) if one.kind not in SPACING
        ]
        is_a_case = token.kind == "column" and [one.kind for one in cell[:2]] == ["name", "relation"] and len(cell) < 5
        row = takewhile(lambda one: one.kind != "row", reversed(marked))
        is_a_case = is_a_case and any(one.kind == "relation" for one in row)
        marked.append(Token("link", "if", token.start, token.end) if is_a_case else token)
    return marked


def _holds_statements(body: list[Token]) -> bool:
    """Whether some row is a statement, and none is a value that a condition follows."""
    heads = []
    for row in split_at(body, "row"):
        tokens = [inner for part in row for inner in (part.parts[0] if part.kind == "brace" else [part])]
        cells = [cell for cell in split_at(tokens, "column") if cell]
        if any(token.kind == "relation" for token in tokens):
            lead = cells[0] + (cells[1][:1] if len(cells) > 1 else [])
            marks = [token.kind for token in lead if token.kind in ("relation", "link")]
            heads.append(marks[:1] == ["relation"] or lead[0].kind == "link")
    return bool(heads) and all(heads)


def _is_table(body: list[Token]) -> bool:
    """Whether several rows have values in two cells or more, and no relation."""
    rows = (row for row in split_at(body, "row") if all(token.kind != "relation" for token in row))
    values = ([cell for cell in split_at(row, "column") if cell and cell[0].kind in ("name", "number")] for row in rows)
    return sum(len(cells) > 1 for cells in values) > 1


def _nest_cells(reader: Reader, body: list[Token]) -> list[Token]:
    """Pairs brackets cell by cell, so that no bar finds its partner in another."""
    nested: list[Token] = []
    cell: list[Token] = []
    depth = 0
    for token in body:
        depth += token.kind.endswith("open") - token.kind.endswith("close")
        if token.kind in ("row", "column") and depth <= 0:
            nested += [*nest(cell, reader.faults), token]
            cell = []
        else:
            cell.append(token)
    return nested + nest(cell, reader.faults)
