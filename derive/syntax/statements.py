"""Cuts a formula into statements: at rows, wide spaces, connectives and commas."""

from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from derive.syntax.brackets import OPERAND_ENDS, OPERAND_STARTS, SPACING
from derive.syntax.expressions import is_modulus, trim
from derive.syntax.lexer import Token
from derive.syntax.spelling import split_at
from derive.syntax.tree import Link
from derive.syntax.words import LINK_COMMANDS, MULTIPLIERS, UNITS, link_of

_JOINERS = frozenset({"relation", "sign", "operator"})
_BOUNDARIES = SPACING | {"comma", "period", "link", "text"}
_TAKE_EVENTS = frozenset({"P", "p", "I", r"\mathbb{P}", r"\mathbb{I}", r"\mathbb{1}", r"\mathbf{1}"})
_CASES = frozenset({"=", r"\ne", "<", ">", r"\le", r"\ge"})
_BOUNDS = frozenset({"<", r"\le"})


@dataclass(slots=True)
class Statement:
    tokens: list[Token]
    link: Link = ""
    remarks: list[str] = field(default_factory=list)
    is_aside: bool = False  # a note beside a chain, which the next row does not continue
    starts_bare: bool = False  # its first row has no relation
    is_aligned: bool = False  # one of its relations is at a column
    row: tuple[int, int] = (0, 0)  # the span of the rows that it shares with its neighbours


def split_statements(tokens: list[Token], latex: str) -> list[Statement]:
    tokens = _unwrap(tokens)
    if all(map(_is_plain, tokens)) and not any(_lists_values(one) or _gives_a_reason(one) for one in tokens[-1:]):
        return [Statement(tokens, row=(0, len(latex)))] if tokens else []
    statements: list[Statement] = []
    main: Statement | None = None
    waiting = Statement([])  # connectives and remarks that no statement has followed yet
    main_has_relation = closed = False
    row_start = 0
    for row in split_at(tokens, "row"):
        if not (solid := [token for token in row if token.kind not in SPACING]):
            continue
        pieces = _split_row(row)
        for piece in pieces:
            piece.row = (row_start, solid[-1].end)
        row_start = solid[-1].end
        first = pieces[0]
        aligned_at = next((token.start for token in row if token.kind == "column"), row_start)
        if (
            main
            and first.tokens
            and not (first.link or (waiting.link and first.tokens[0].kind != "relation"))
            and _continues(main, main_has_relation, closed, row, first)
        ):
            main.tokens += [_line_break(main, row, first), *first.tokens]
            main.remarks += waiting.remarks + first.remarks
            main.row = (main.row[0], row_start)
            main_has_relation = main_has_relation or _has_relation(first.tokens)
            waiting, pieces = Statement([]), pieces[1:]
        is_in_a_note = False
        for piece in pieces:
            piece.link, piece.remarks = piece.link or waiting.link, waiting.remarks + piece.remarks
            waiting = Statement([])
            if piece.tokens:
                statements.append(piece)
                is_in_a_note |= piece is not first and (piece.is_aside or piece.link in ("if", "where"))
                goes_on_with_it = is_in_a_note and piece.link == "and"
                if piece is first or main is None or (_takes_over(piece, aligned_at) and not goes_on_with_it):
                    main, main_has_relation = piece, _has_relation(piece.tokens)
                    main.starts_bare = not main_has_relation
            elif statements and piece is not first and not _is_bare_connective(piece):
                statements[-1].remarks += piece.remarks
            else:
                waiting = piece
        if main and any({one.kind, other.kind} == {"column", "relation"} for one, other in pairwise(row)):
            main.is_aligned = True
        closed = solid[-1].kind in ("comma", "period", "text", "link")
    for statement in statements:
        if [token.kind for token in statement.tokens[-2:-1]] == ["row"] and statement.tokens[-1].text == r"\dots":
            if statement.tokens[-3].kind not in _JOINERS:  # they stand for more such rows
                del statement.tokens[-2:]
    if statements:
        statements[-1].remarks += waiting.remarks
    elif waiting.remarks:
        statements.append(Statement([Token("text", " ".join(waiting.remarks), tokens[0].start, tokens[-1].end)]))
    return statements


def _is_plain(token: Token) -> bool:
    return token.kind not in _BOUNDARIES and token.text not in (r"\to", "?", r"\dots", ":") and token.text not in UNITS


def _takes_over(piece: Statement, aligned_at: int) -> bool:
    """Whether the next row would continue this piece, and not one to its left that it is lined up with."""
    if piece.is_aside or piece.link in ("if", "where"):
        return False
    return bool(piece.link) or piece.tokens[0].start < aligned_at


def _line_break(main: Statement, row: list[Token], first: Statement) -> Token:
    """In a chain that starts on a row of its own, another such row may be a factor or the start of the next chain."""
    head = first.tokens[0]
    is_juxtaposed = main.tokens[-1].kind not in _JOINERS and head.kind not in _JOINERS and head.text != r"\dots"
    is_unclear = is_juxtaposed and main.starts_bare and all(token.kind != "gap" for token in row[:2])
    return Token("unclear row" if is_unclear else "row", "", head.start, head.start)


def _is_bare_connective(piece: Statement) -> bool:
    return bool(piece.link) and len(" ".join(piece.remarks).split()) <= 2


def _has_relation(tokens: list[Token]) -> bool:
    return any(token.kind == "relation" for token in tokens)


def _unwrap(tokens: list[Token]) -> list[Token]:
    """Opens braces that hold whole statements."""
    opened: list[Token] = []
    for index, token in enumerate(tokens):
        if token.kind == "brace" and _has_relation(token.parts[0]):
            neighbours = opened[-1:] + tokens[index + 1 : index + 2]
            if all(neighbour.kind in _BOUNDARIES or neighbour.kind == "relation" for neighbour in neighbours):
                opened += _unwrap(token.parts[0])
                continue
        opened.append(token)
    return opened


def _continues(main: Statement, has_relation: bool, closed: bool, row: list[Token], first: Statement) -> bool:
    """Whether a row goes on with the statement above it."""
    head, is_indented = first.tokens[0], row[0].kind in SPACING
    if main.tokens[-1].kind in _JOINERS or head.kind in ("relation", "operator"):
        return True
    if head.kind == "sign":
        starts_anew = has_relation and _has_relation(first.tokens) and head.text != "+"
        is_listed = not main.is_aligned and any(token.text in _BOUNDS for token in main.tokens)  # as constraints are
        return not (starts_anew and (closed or not is_indented or is_listed))
    if head.text == r"\dots" and len(first.tokens) == 1:
        return has_relation and any(token.kind == "sign" for token in main.tokens[-40:]) and is_indented
    return is_indented and has_relation and not closed and not first.remarks and not _has_relation(first.tokens)


def _split_row(row: list[Token]) -> list[Statement]:
    statements: list[Statement] = []
    for part in _split_at_links(_without_leader(row)):
        is_quantifier = " ".join(part.remarks).lower().startswith("for") and not any(
            earlier.tokens and not earlier.link for earlier in statements
        )
        stretches = _split_after_names(part.tokens) if is_quantifier else [part.tokens]
        pieces = [
            piece for tokens in stretches for spaced in _split_at_gaps(tokens) for piece in _split_at_commas(spaced)
        ]
        pieces = pieces or [Statement([])]
        pieces[0].link, pieces[0].remarks = part.link, part.remarks
        for piece in pieces:
            if piece is not pieces[0] and part.link in ("if", "where"):
                piece.link = part.link
            _set_remarks_aside(piece)
            if statements and piece.is_aside and not piece.link and piece.tokens and piece.tokens[0].kind == "relation":
                statements[-1].tokens += piece.tokens  # a remark stood in the middle of a chain
                statements[-1].remarks += piece.remarks
            else:
                statements.append(piece)
        if is_quantifier and len(pieces) > 1 and _has_relation(pieces[-1].tokens):
            pieces[-1].link = ""
    kept = [statement for statement in statements if statement.tokens or statement.link or statement.remarks]
    return kept or [Statement([])]


def _without_leader(row: list[Token]) -> list[Token]:
    r"""Drops the dots of `\quad \cdots (1)`, which only lead the eye to the equation's number."""
    solid = [index for index, token in enumerate(row) if token.kind not in SPACING]
    if len(solid) < 3:
        return row
    label = solid.pop()
    dots = list(takewhile(lambda index: row[index].text in (r"\dots", r"\cdot"), reversed(solid)))
    is_number = row[label].kind == "group" and [token.kind for token in row[label].parts[0]] == ["number"]
    if not is_number or not 0 < len(dots) < len(solid) or row[before := solid[-len(dots) - 1]].kind not in OPERAND_ENDS:
        return row
    is_leader = len(dots) > 1 or (row[dots[0]].text == r"\dots" and dots[0] > before + 1)
    is_leader &= [row[index].text for index in dots] != [r"\cdot", r"\dots", r"\cdot"]  # a product goes on
    return [*row[: before + 1], Token("gap", "", *row[dots[0]].span), *row[label:]] if is_leader else row


def _split_after_names(tokens: list[Token]) -> list[list[Token]]:
    """Parts the names of a leading "for all" from what is said of them."""
    cut = 0
    for index, token in enumerate(tokens):
        if token.text == ":":
            return [tokens[:index], tokens[index + 1 :]]
        if token.kind in ("comma", "gap"):
            cut = index
        elif token.kind == "relation" and token.text != "=":
            cut = next((later for later in range(index, len(tokens)) if tokens[later].text == ":"), 0)
            break
        elif token.kind not in ("name", "sub"):
            break
    return [tokens[:cut], tokens[cut + 1 :]] if cut else [tokens]


def _split_at_links(row: list[Token]) -> list[Statement]:
    parts = [Statement([])]
    equations_ahead = sum(token.text == "=" for token in row)
    has_equation = False
    for index, token in enumerate(row):
        if token.text == "=":
            equations_ahead, has_equation = equations_ahead - 1, True
        if token.kind == "link":
            link, words = LINK_COMMANDS.get(token.text) or (link_of(token.text), token.text.strip(",;. "))
            parts.append(Statement([], link, [words] if words else []))
        elif token.text == ":" and equations_ahead and _is_a_case(parts[-1].tokens):
            parts[-1].link = "if"
            parts.append(Statement([]))
        elif token.text == r"\to" and (_is_spaced_out(row, index) or (has_equation and equations_ahead)):
            parts.append(Statement([], "implies"))
        else:
            parts[-1].tokens.append(token)
            continue
        has_equation = False
    return parts


def _is_a_case(tokens: list[Token]) -> bool:
    """The `i = j` of `i = j : ...`."""
    solid = [token for token in tokens if token.kind not in SPACING]
    kinds = [token.kind for token in solid]
    return kinds[:2] == ["name", "relation"] and kinds[2:] in (["name"], ["number"]) and solid[1].text in _CASES


def _is_spaced_out(row: list[Token], index: int) -> bool:
    neighbours = row[max(index - 1, 0) : index + 2]
    return index in (0, len(row) - 1) or any(token.kind == "gap" for token in neighbours)


def _split_at_gaps(tokens: list[Token]) -> list[Statement]:
    """Cuts at spaces and prose that stand between two statements, and before a note in brackets."""
    cells: list[tuple[list[Token], list[Token]]] = [([], [])]  # the spacing before a stretch, and the stretch
    for index, token in enumerate(tokens):
        if token.kind == "space" and not _is_condition(tokens, index + 1):
            continue
        is_listed = (tokens[index - 1].kind == "comma" or _lists_values(token)) and _is_condition(tokens, index)
        if index and (is_listed or _gives_a_reason(token)):
            cells.append(([tokens[index - 1]], [token]))
        elif token.kind in SPACING:
            if cells[-1][1]:
                cells.append(([], []))
            cells[-1][0].append(token)
        elif token.kind == "text" and index and tokens[index - 1].kind in OPERAND_ENDS | {"comma", "period"}:
            cells.append(([], [token]))
        else:
            cells[-1][1].append(token)
    cells = [cell for cell in cells if cell[1]]
    pieces: list[Statement] = []
    has_relation = False
    for index, (spacing, cell) in enumerate(cells):
        following = cells[index + 1][1] if index + 1 < len(cells) else []
        is_statement = _has_relation(cell) or bool(following and following[0].kind == "relation")
        is_column = sum(token.kind == "column" for token in spacing) > 1
        is_note = (
            bool(spacing)
            and (has_relation or cells[0][1][0].kind == "sign")
            and not is_statement
            and _is_note(trim(cell))
        )
        is_apart = is_column or is_note
        if (
            not pieces
            or _is_cut(pieces[-1].tokens[-1], cell[0], has_relation, is_statement, is_apart)
            or (any(token.kind == "gap" for token in spacing) and _is_a_range(pieces[-1].tokens, cell))
        ):
            is_aside = bool(pieces) and (is_note or is_column or cell[0].kind == "text")
            pieces.append(Statement([], is_aside=is_aside))
            has_relation = False
        pieces[-1].tokens += cell
        has_relation = has_relation or _has_relation(cell)
    return pieces


def _is_a_range(before: list[Token], cell: list[Token]) -> bool:
    r"""After a wide gap, `-1 \le x \le 1` is not subtracted, and the x of `x \ge 0` is no factor."""
    if before[-1].kind in _JOINERS or len(before) < 3:
        return False
    if [token.kind for token in trim(cell)] == ["name", "relation", "number"]:
        return cell[1].text in (*_BOUNDS, ">", r"\ge") and before[-1].kind == "group"
    triples = zip(cell, cell[1:], cell[2:], strict=False)
    is_between = any(name.kind == "name" and {low.text, high.text} <= _BOUNDS for low, name, high in triples)
    return cell[0].text == "-" and is_between and _has_relation(before)


def _lists_values(token: Token) -> bool:
    r"""`(i = 1, \dots, n)`."""
    inside = token.parts[0] if token.kind == "group" else []
    is_of_an_index = len(inside) > 3 and inside[0].text in ("i", "j", "k", "t") and inside[1].text == "="
    return is_of_an_index and any(one.text == r"\dots" for one in inside)


def _gives_a_reason(token: Token) -> bool:
    return token.kind == "group" and [one.text for one in token.parts[0][:1]] == [r"\because"]


def _is_condition(tokens: list[Token], index: int) -> bool:
    """A relation in round brackets that ends the statement."""
    if not (len(tokens) - 2 <= index < len(tokens) and tokens[index].kind == "group" and tokens[index].text == "()"):
        return False
    is_argument = index > 1 and (tokens[index - 2].kind == "word" or tokens[index - 2].text in _TAKE_EVENTS)
    return _has_relation(tokens[index].parts[0]) and not trim(tokens[index + 1 :]) and not is_argument


def _is_cut(last: Token, head: Token, after_statement: bool, before_statement: bool, is_apart: bool) -> bool:
    if last.kind in _JOINERS or head.kind in ("relation", "operator", "comma"):
        return False
    if last.kind in ("comma", "period"):
        return (before_statement and after_statement) or last.kind == "period" or is_apart
    return head.kind in OPERAND_STARTS and (is_apart or (after_statement and before_statement))


def _is_note(cell: list[Token]) -> bool:
    """Prose, or brackets that hold prose, a condition or the number of the equation."""
    if cell and cell[0].kind in ("text", "word") and (len(cell) == 1 or cell[0].kind == "text"):
        return not MULTIPLIERS.match(cell[0].text)
    if len(cell) != 1 or cell[0].kind != "group" or cell[0].text not in ("()", "[]") or is_modulus(cell[0]):
        return False
    kinds = {token.kind for token in cell[0].parts[0]}
    return bool(kinds & {"text", "link", "relation"}) or kinds <= {"number", "period", "word", "operator"}


def _split_at_commas(statement: Statement) -> list[Statement]:
    """Cuts at the commas between statements, and keeps those in a list of names or of values."""
    items: list[list[Token]] = [[]]
    for token in trim(statement.tokens):
        items[-1].append(token)
        if token.kind == "comma":
            items.append([])
    pieces: list[list[Token]] = []
    bare: list[Token] = []
    for item in items:
        relation = next((token for token in item if token.kind == "relation"), None)
        if relation is None:
            bare += item
        elif not pieces or (bare and bare[0].kind == "name" and relation.text != "=" and not _is_bound(pieces[-1])):
            pieces.append(bare + item)
            bare = []
        elif item[0] is relation or (_is_bound(pieces[-1]) and item[0].kind == "name" and relation.text in _BOUNDS):
            pieces[-1] += bare + item  # both names of `0 < a, b < 1` have both bounds
            bare = []
        else:
            pieces[-1] += bare
            pieces.append(item)
            bare = []
    pieces = pieces or [[]]
    pieces[-1] += bare
    return [Statement(_without_comma_before_relation(trim(piece)), is_aside=statement.is_aside) for piece in pieces]


def _without_comma_before_relation(tokens: list[Token]) -> list[Token]:
    return [
        token
        for token, after in zip(tokens, [*tokens[1:], None], strict=False)
        if not (token.kind == "comma" and after and after.kind == "relation")
    ]


def _is_bound(tokens: list[Token]) -> bool:
    return (
        2 < len(tokens) < 7
        and (tokens[0].kind, tokens[2].kind) == ("number", "name")
        and tokens[1].text in _BOUNDS
        and not _has_relation(tokens[2:])
    )


def _set_remarks_aside(statement: Statement) -> None:
    tokens = statement.tokens
    if statement.is_aside and len(tokens) == 1 and tokens[0].kind in ("group", "word"):
        inside = tokens[0].parts[0] if tokens[0].parts else []
        if _has_relation(inside):
            statement.link = "if"
            tokens = [Token("text", t.text, *t.span) if t.kind == "link" and t is inside[0] else t for t in inside]
        else:
            statement.remarks.append(" ".join(token.text for token in inside or tokens))
            tokens = []
    if len(tokens) > 1 and tokens[0].kind == "text" and tokens[0].text[0] in "([":
        statement.remarks.append(tokens[0].text)
        tokens = trim(tokens[1:])
    while tokens and tokens[0].kind == "text" and (len(tokens) == 1 or _opens_statement(*tokens[:2])):
        statement.remarks.append(tokens[0].text)
        tokens = trim(tokens[2:] if tokens[1:] and tokens[1].text == ":" else tokens[1:])
    while len(tokens) > 1 and tokens[-2].kind in OPERAND_ENDS | {"comma", "period"} and _is_trailing_prose(tokens):
        last = tokens[-1]
        statement.remarks.append(" ".join(token.text for token in last.parts[0]) if last.parts else last.text)
        tokens = trim(tokens[:-1])
    statement.tokens = tokens


def _opens_statement(words: Token, token: Token) -> bool:
    is_a_label = words.text.endswith(":") or token.text == ":"
    return token.kind in OPERAND_STARTS - {"group"} or token.kind == "comma" or is_a_label


def _is_trailing_prose(tokens: list[Token]) -> bool:
    last, before = tokens[-1], tokens[-2]
    if before.kind in ("word", "symbol") and before.text not in (r"\dots", r"\infty"):
        return False
    if last.text == "?":
        return True
    if last.kind == "word":
        return last.text in UNITS and before.kind in ("number", "sup")
    if last.text.isalpha() and last.text.istitle() and before.kind not in ("number", "comma", "period"):
        return False  # a name such as Loss, with a space typed before it
    return last.kind == "text" and not MULTIPLIERS.match(last.text)
