"""LaTeX to syntax trees. Spans are offsets into the LaTeX."""

from bisect import bisect_left
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from derive.errors import DeriveError, LimitError, NotationError, UnsupportedError
from derive.syntax.commands import Labelled, read_commands
from derive.syntax.expressions import drop_spacing, read_side, trim
from derive.syntax.lexer import Token
from derive.syntax.limits import MAX_LENGTH
from derive.syntax.mending import mended
from derive.syntax.spelling import split_at
from derive.syntax.statements import Statement, split_statements
from derive.syntax.tree import EMPTY, Clause, Node

_RELATION_MARKS = ("=", "<", ">", r"\le", r"\ge", r"\approx", r"\propto", r"\equiv", r"\triangleq", "≤", "≥", "≈", "←")
_MOST_MENDED = 6  # faults of one formula
_NAMING = ("", "=", ":=", "=:", r"\equiv")


def parse_formula(latex: str, names: Iterable[str] = frozenset()) -> list[Clause]:
    """The statements of a formula, in order. Never raises. `names` are the names of several letters in scope."""
    return list(_parse_formula(latex, frozenset(name for name in names if name in latex)))


@lru_cache(maxsize=4_096)  # a document repeats its short formulas, and an editor sends all of them again
def _parse_formula(latex: str, names: Container[str]) -> list[Clause]:
    try:
        tokens, faults, labelled = _read(latex, names)
        if faults and not any(mark in latex.replace(r"\left", "") for mark in _RELATION_MARKS) and "arrow" not in latex:
            # A fragment may well be finished by the prose or the formula after it.
            faults = [UnsupportedError(fault.message, fault.span) for fault in faults]
        faults = [UnsupportedError(one.message, one.span) if _may_be_meant(one, latex) else one for one in faults]
        clauses = _clauses(split_statements(tokens, latex), faults)
        if labelled:
            clauses = _with_names(clauses, labelled)
        if 0 < len(faults) <= _MOST_MENDED:
            clauses = [replace(c, error=_mended(c.error, latex, names, len(faults))) if c.error else c for c in clauses]
    except LimitError as error:
        clauses = [Clause(EMPTY, 0, len(latex), error=error)]
    for clause in clauses:
        if clause.error:
            clause.error.source = latex
    return clauses


def _may_be_meant(fault: DeriveError, latex: str) -> bool:
    r"""A brace that ends a formula opens a set in words; and `\choose` parts `\{n \choose k\}` between its braces."""
    if fault.span is None or latex[slice(*fault.span)].strip("\\") not in ("{", "}"):
        return False
    is_last_opener = latex[fault.span[0] :].strip() in ("{", r"\{")
    return is_last_opener or (r"\choose" in latex and latex.count(r"\{") == latex.count(r"\}"))


def parse_expression(latex: str, names: Iterable[str] = frozenset()) -> Node:
    """One expression or one chain. Raises DeriveError, with its span and source."""
    return _parse_expression(latex, frozenset(name for name in names if name in latex))


@lru_cache(maxsize=256)  # a caller looks at its form first, and then has it read
def _parse_expression(latex: str, names: Container[str]) -> Node:
    try:
        tokens, faults, _ = _read(latex, names)
        if faults:
            raise _mended(faults[0], latex, names, len(faults))
        statements = split_statements(tokens, latex)
        if not statements:
            raise UnsupportedError("this formula is empty", (0, len(latex)))
        if len(statements) > 1:
            raise UnsupportedError("a second statement starts here; give one at a time", statements[1].tokens[0].span)
        node, errors = _chain(statements[0].tokens)
        if errors:
            raise errors[0]
    except DeriveError as error:
        error.source = latex
        raise
    return node


def _read(latex: str, names: Container[str]) -> tuple[list[Token], list[DeriveError], list[Labelled]]:
    if len(latex) > MAX_LENGTH:
        raise LimitError(f"this formula is longer than {MAX_LENGTH:,} characters; split it", (0, 1))
    return read_commands(latex, names)


def _mended(fault: DeriveError, latex: str, names: Container[str], faults: int) -> DeriveError:
    """With a fix, if there is one that leaves fewer faults."""
    if not isinstance(fault, NotationError):
        return fault
    if not (better := mended(fault, latex)).fix:
        return better
    (start, end), replacement = better.fix
    return better if len(_read(latex[:start] + replacement + latex[end:], names)[1]) < faults else fault


def _clauses(statements: list[Statement], faults: list[DeriveError]) -> list[Clause]:
    """A fault spoils every statement on its rows, since it is not known where the missing bracket belongs."""
    places = [fault.span[0] if fault.span else 0 for fault in faults]
    reported: set[int] = set()
    clauses = []
    for statement in (part for whole in statements for part in _sound_rows_apart(whole, places)):
        start, end = statement.tokens[0].start, max(token.end for token in statement.tokens[-3:])
        remark = " ".join(statement.remarks)
        first, last = (bisect_left(places, edge) for edge in statement.row)
        if first == last:
            node, errors = _chain(statement.tokens)
            unread = errors and (node.kind != "chain" or isinstance(errors[0], LimitError))
            clauses.append(
                Clause(EMPTY if unread else node, start, end, statement.link, remark, errors[0] if unread else None)
            )
        elif first not in reported:
            reported.update(range(first, last))
            fault = next((fault for fault in faults[first:last] if isinstance(fault, NotationError)), faults[first])
            clauses.append(Clause(EMPTY, start, max(end, statement.row[1]), statement.link, remark, fault))
    if faults and not reported:
        clauses.append(Clause(EMPTY, *(faults[0].span or (0, 0)), error=faults[0]))
    return clauses


def _sound_rows_apart(statement: Statement, faults: list[int]) -> list[Statement]:
    """No bracket reaches past a row that starts with a relation, so the other steps of a chain are still read."""
    tokens, (start, end) = statement.tokens, statement.row
    if bisect_left(faults, start) == bisect_left(faults, end):
        return [statement]
    cuts = [place for place, pair in enumerate(pairwise(tokens)) if (pair[0].kind, pair[1].kind) == ("row", "relation")]
    edges = [start, *(tokens[cut - 1].end for cut in cuts), end]
    is_faulty = [bisect_left(faults, low) < bisect_left(faults, high) for low, high in pairwise(edges)]
    kept = [number for number in range(len(cuts)) if is_faulty[number] or is_faulty[number + 1]]
    places = pairwise([-1, *(cuts[number] for number in kept), len(tokens)])
    rows = pairwise([start, *(edges[number + 1] for number in kept), end])
    return [
        replace(statement, tokens=tokens[low + 1 : high], row=row, link=statement.link if low < 0 else "")
        for (low, high), row in zip(places, rows, strict=True)
    ]


def _with_names(clauses: list[Clause], labelled: list[Labelled]) -> list[Clause]:
    pairs = sorted(filter(None, (_named(*brace) for brace in labelled)), key=lambda pair: pair[1].start)
    starts = [body.start for _, body in pairs]
    return [
        replace(clause, named=tuple(pairs[bisect_left(starts, clause.start) : bisect_left(starts, clause.end)]))
        for clause in clauses
    ]


def _named(label: list[Token], body: list[Token]) -> tuple[Node, Node] | None:
    """A label names what its brace holds if it is `=: r`, or `r` alone and not the count of terms with dots between."""
    label = trim(label)
    name = [token for token in label if token.kind != "relation"]
    signs = "".join(token.text for token in label if token.kind == "relation")
    if not (name and trim(body)) or signs not in _NAMING or any(t.kind == "relation" for t in label[2:-2]):
        return None
    is_count = not signs and any(token.text == r"\dots" for token in body)
    is_name = name[0].kind in ("name", "brace") or (name[0].kind == "word" and bool(signs))
    if is_name and not is_count and all(token.kind in ("sub", "sup", "prime", "group") for token in name[1:]):
        with suppress(UnsupportedError):
            return read_side(name), read_side(trim(body))
    return None


def _chain(tokens: list[Token]) -> tuple[Node, list[DeriveError]]:
    """The tree of a statement, and the error of each side that could not be read."""
    tokens = drop_spacing(tokens)
    relations = [token for token in tokens if token.kind == "relation"]
    parts: list[Node] = []
    errors: list[DeriveError] = []
    for index, side in enumerate(split_at(tokens, "relation")):
        before = relations[index - 1] if index else None
        if before:
            parts.append(Node("relation", before.text, (), before.start, before.end, note=before.note))
        side = trim(side)
        start, end = (side[0].start, side[-1].end) if side else (before or tokens[0]).span
        try:
            if before and not side:
                raise UnsupportedError(f'nothing follows this "{before.text}"; complete the formula', before.span)
            parts.append(read_side(side) if side else Node("empty", "", (), start, start))
        except UnsupportedError as error:
            errors.append(error)
            parts.append(Node("error", error.message, (), start, end))
    return (Node("chain", "", tuple(parts), parts[0].start, parts[-1].end) if relations else parts[0]), errors
