"""Results kept from one run to the next, as JSON in SQLite. A cache that cannot be used costs only time."""

import hashlib
import json
import os
import sqlite3
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

MAX_BYTES = 100 * 2**20
LIBRARIES = ("numpy", "mpmath", "sympy", "z3", "markdown_it")  # that a verdict may depend on
WAIT = 2.0  # seconds, for another run that is writing

T = TypeVar("T")


def cache_file() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("DERIVE_CACHE_DIR") or user_cache_path("derive", appauthor=False)) / "results.sqlite"


def digest(*parts: object) -> str:
    texts = []
    for part in parts:  # a long text is slow to escape, so its length keeps it apart from the next
        text = part if isinstance(part, str) else repr(part)
        texts.append(f"{type(part).__name__} {len(text)} {text}")
    return hashlib.blake2b("".join(texts).encode(errors="surrogatepass"), digest_size=16).hexdigest()


@cache
def version() -> str:
    """Of the source itself, so that a checkout that is being worked on never reads what another wrote."""
    found = hashlib.blake2b(sys.version.encode(), digest_size=16)
    for folder, folders, files in os.walk(Path(__file__).parent.parent):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(files):
            with open(os.path.join(folder, name), "rb", buffering=0) as file:
                found.update(file.read())
    homes = {name: Path(spec.origin).parent.parent for name in LIBRARIES if (spec := find_spec(name)) and spec.origin}
    releases = sorted(info.name for name, home in homes.items() for info in home.glob(f"{name}*.dist-info"))
    return digest(found.hexdigest(), releases)


class Cache:
    """With no `file` it keeps nothing. It belongs to the thread that first uses it."""

    def __init__(self, file: Path | None) -> None:
        self.file = file
        self._connection: sqlite3.Connection | None = None
        self._unwritten: dict[str, bytes] = {}

    def get(self, key: str, kind: type[T]) -> T | None:
        if self.file is None:
            return None
        try:
            data = self._unwritten.get(key) or self._read(key)
            value: T | None = _decoder(kind)(json.loads(zlib.decompress(data))) if data else None
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
            return None
        except (ValueError, TypeError, RecursionError, zlib.error):  # this entry is damaged
            return None
        return value

    def put(self, key: str, value: object) -> None:
        if self.file is not None:
            text = json.dumps(value, default=lambda record: [getattr(record, field.name) for field in fields(record)])
            self._unwritten[key] = zlib.compress(text.encode(), 1)

    def write(self) -> None:
        """Past the limit, the older half of the entries is dropped."""
        entries, self._unwritten = self._unwritten, {}
        if not entries or self.file is None:
            return
        try:
            with self._connect() as database:
                rows = [(f"{key} {version()}", data, time.time()) for key, data in entries.items()]
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
                pages, free, size = (
                    database.execute(f"PRAGMA {name}").fetchone()[0]
                    for name in ("page_count", "freelist_count", "page_size")
                )
                if (pages - free) * size > MAX_BYTES:
                    older = "SELECT key FROM entries ORDER BY time LIMIT (SELECT count(*) / 2 + 1 FROM entries)"
                    database.execute(f"DELETE FROM entries WHERE key IN ({older})")
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)

    def close(self) -> None:
        self.write()
        if self._connection:
            self._connection.close()
            self._connection = None

    def _read(self, key: str) -> bytes | None:
        """It takes a while to find our version, so that waits until some version has the key."""
        rows = self._connect().execute(
            "SELECT key, data FROM entries WHERE key > ? AND key < ?", (f"{key} ", f"{key}!")
        )
        return next((data for own, data in rows.fetchall() if own == f"{key} {version()}"), None)

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            assert self.file
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self.file, timeout=WAIT)
            self._connection.execute("PRAGMA synchronous = OFF")  # what a power cut damages is only worked out again
            self._connection.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, data BLOB, time REAL)")
        return self._connection

    def _give_up(self, error: Exception) -> None:
        """For this run. A file that is damaged is removed, so that the next run starts anew."""
        file, self.file = self.file, None
        self.close()
        if file and getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            with suppress(OSError):
                file.unlink()


_DECODERS: dict[Any, Callable[[Any], Any]] = {}


def _decoder(kind: Any) -> Callable[[Any], Any]:
    """From JSON to a value of this type, and of no other: what the file holds never chooses what is built."""
    if kind not in _DECODERS:
        _DECODERS[kind] = _new_decoder(kind)
    return _DECODERS[kind]


def _new_decoder(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        parts = _decoder(tuple[tuple(hints[field.name] for field in fields(kind))])  # type: ignore[misc]
        return lambda data: kind(*parts(data))
    if origin is tuple and arguments[-1] is ...:
        item = _decoder(arguments[0])
        return lambda data: tuple(map(item, data))
    if origin is tuple:
        items = [_decoder(argument) for argument in arguments]
        return lambda data: tuple([decode(part) for decode, part in zip(items, data, strict=True)])
    if origin in (UnionType, Union):
        (given,) = (_decoder(argument) for argument in arguments if argument is not NoneType)
        return lambda data: None if data is None else given(data)

    def plain(data: object) -> object:
        if not (data in arguments if origin is Literal else isinstance(data, (int, float) if kind is float else kind)):
            raise TypeError(f"{data!r} is no {kind}")
        return data

    return plain
