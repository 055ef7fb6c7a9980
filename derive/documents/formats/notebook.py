"""Jupyter notebooks."""

import json
import re
from collections import defaultdict
from collections.abc import Container

from derive.errors import DeriveError


def markdown_cells(text: str, path: str) -> dict[int, str]:
    """The source of each Markdown cell, by its number among all cells, from 1."""
    try:
        cells = json.loads(text)["cells"]
        return {
            number: "".join(cell["source"]) for number, cell in enumerate(cells, 1) if cell["cell_type"] == "markdown"
        }
    except json.JSONDecodeError as error:
        raise DeriveError(f"{path}:{error.lineno}: this is not a notebook, as it is not JSON: {error.msg}") from None
    except (KeyError, TypeError, RecursionError, ValueError):
        raise DeriveError(f"{path}: this is not a notebook of format 4; open it in Jupyter and save it") from None


_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{},:]')
# One character of a string's value; outside the first plane it may be written as two escapes.
_JSON_CHARACTER = re.compile(r"(?i:\\ud[89ab]..\\ud[c-f]..)|\\u....|\\.|.", re.DOTALL)


def source_offsets(text: str, wanted: Container[int | None]) -> dict[int, list[int]]:
    """For the cells wanted, where in the JSON each character of the source is, and then where the source ends."""
    offsets: dict[int, list[int]] = defaultdict(list)
    ends: dict[int, int] = {}
    route: list[str | int | None] = []  # to the present value; None in an object until its key is read
    for token in _JSON_TOKEN.finditer(text):
        match token[0][0], route:
            case "[", _:
                route.append(0)
            case "{", _:
                route.append(None)
            case "]" | "}", _:
                route.pop()
            case ",", [*_, last]:
                route[-1] = last + 1 if isinstance(last, int) else None
            case '"', [*_, None]:
                route[-1] = json.loads(token[0])
            case '"', ["cells", int(index), "source", *_] if index + 1 in wanted:
                characters = _JSON_CHARACTER.finditer(text, token.start() + 1, token.end() - 1)
                offsets[index + 1] += (character.start() for character in characters)
                ends[index + 1] = token.end() - 1
    return {cell: [*starts, ends[cell]] for cell, starts in offsets.items()}
