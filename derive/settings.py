"""`[tool.derive]` in `pyproject.toml`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from derive.errors import DeriveError
from derive.files import decode, read_bytes

MAX_SETTINGS_BYTES = 10**6


@dataclass(frozen=True, slots=True)
class Settings:
    root: Path = Path()  # `paths` and `exclude` are relative to it
    paths: Sequence[str] = ()
    exclude: Sequence[str] = ()
    let: Sequence[str] = ()
    macros: Sequence[str] = ()
    strict: bool = False
    fail_under: float | None = None
    jobs: int | None = None


def _is_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


# What each key must be, and an example of it.
KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "paths": (_is_strings, 'a list of files and folders, such as ["docs"]'),
    "exclude": (_is_strings, 'a list of patterns, such as ["drafts", "*.ipynb"]'),
    "let": (_is_strings, "a list of statements, such as ['m > 0']"),
    "macros": (_is_strings, 'a list of files that define macros, or of definitions, such as ["macros.tex"]'),
    "strict": (lambda value: isinstance(value, bool), "true or false"),
    "fail-under": (lambda value: type(value) in (int, float) and 0 <= value <= 100, "a number from 0 to 100"),
    "jobs": (lambda value: type(value) is int and value > 0, "a whole number from 1"),
}


def find_settings(paths: Sequence[str] = ()) -> Settings:
    """The nearest settings at or above the folder that holds all of `paths`, or the working folder."""
    places = [Path(os.path.abspath(path)) for path in paths if path != "-"] or [Path.cwd()]
    start = Path(os.path.commonpath([place for place in places if place.anchor == places[0].anchor]))  # one drive
    for folder in (start, *start.parents):
        file = folder / "pyproject.toml"
        if os.path.isfile(file) and (table := _table(file)) is not None:
            return Settings(folder, **{key.replace("-", "_"): _valid(file, key, table[key]) for key in table})
        if os.path.exists(folder / ".git"):
            break
    return Settings()


def _table(file: Path) -> dict[str, Any] | None:
    data = read_bytes(file, MAX_SETTINGS_BYTES)
    if b"derive" not in data:
        return None
    import tomllib

    try:
        tools = tomllib.loads(decode(data, str(file))).get("tool")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DeriveError(f"{file}: this is not TOML: {error}") from None
    table = tools.get("derive") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise DeriveError(f"{file}: tool.derive must be a table, headed [tool.derive]")
    return table


def _valid(file: Path, key: str, value: object) -> Any:
    if key not in KEYS:
        raise DeriveError(f'{file}: [tool.derive] has no setting "{key}"; there are {", ".join(KEYS)}')
    is_valid, expected = KEYS[key]
    if not is_valid(value):
        raise DeriveError(f'{file}: "{key}" in [tool.derive] must be {expected}')
    return value
