"""Documents and claims as pytest's collectors and tests."""

import os
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from derive.checking.result import Result
from derive.documents.discovery import Excludes, is_document, load_documents
from derive.documents.load import Loader, configured_macros
from derive.documents.model import Document
from derive.errors import DeriveError
from derive.render.findings import DECIDED, headline
from derive.render.messages import SourceLines, in_full
from derive.render.terminal import format_error, one_line
from derive.running.cache import Cache, cache_file
from derive.running.runner import check_documents, with_statements
from derive.settings import find_settings


class Collection:
    """The plugin proper, registered only when it is asked for."""

    def __init__(self, config: pytest.Config) -> None:
        self.paths = [str(config.invocation_params.dir / argument.partition("::")[0]) for argument in config.args]
        try:
            self.settings = find_settings(self.paths)
        except DeriveError as error:
            raise pytest.UsageError(error.message) from None
        self.strict = self.settings.strict or config.getoption("derive_strict")
        self.excludes = Excludes(self.settings.root, self.settings.exclude)

    @cached_property
    def documents(self) -> dict[str, Document]:
        """Those that `derive check` would check, by the real path of the file that their tests are listed under."""
        loader = Loader(configured_macros(self.settings.macros, self.settings.root))
        paths = [os.path.relpath(path) if Path(path).anchor == Path.cwd().anchor else path for path in self.paths]
        found = load_documents(
            [path for path in paths if os.path.isdir(path) or is_document(path)], [self.excludes], loader
        )
        return {os.path.realpath(self._named(document)): document for document in found}

    def _named(self, document: Document) -> str:
        """Of a book that is read for the sake of some chapters, the first of those that pytest will come to."""
        chapters = (part for part, _ in document.texts if document.only and part in document.only)
        return next(
            (part for part in chapters if any(Path(part).absolute().is_relative_to(path) for path in self.paths)),
            document.path,
        )

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "DocumentFile | None":
        try:
            is_wanted = is_document(file_path) and os.path.realpath(file_path) in self.documents
        except DeriveError as error:
            raise pytest.UsageError(error.message) from None
        return DocumentFile.from_parent(parent, path=file_path, collection=self) if is_wanted else None


class DocumentFile(pytest.File):
    def __init__(self, *, collection: Collection, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.collection = collection

    def collect(self) -> Iterator[pytest.Item]:
        """The steps of a document share a scope, so all are judged here, and each test reports one."""
        strict = self.collection.strict
        try:
            documents = with_statements(
                [self.collection.documents[os.path.realpath(self.path)]], self.collection.settings.let
            )
        except DeriveError as error:
            raise self.CollectError(format_error(error)) from None
        with closing(Cache(cache_file())) as cache:
            [checked] = check_documents(documents, cache=cache)
        for number, message in enumerate(checked.document.errors, 1):  # as tests, or pytest would run no other file
            yield Claim.from_parent(self, name=f"error-{number}", failure=f"error: {one_line(message)}")
        source = SourceLines(checked.document.texts)
        for result in checked.results:
            if result.verdict in (*DECIDED, "unchecked") or result.fails(strict):
                yield self._claim(result, in_full(result, source, strict) if result.fails(strict) else None)

    def _claim(self, result: Result, failure: str | None) -> "Claim":
        is_here = os.path.abspath(result.path) == str(self.path)
        part = "" if is_here else f"{Path(result.path).name}-"
        cell = "" if result.cell is None else f"cell{result.cell}-"
        name = f"{part}{cell}line{result.line}-col{result.column}"
        claim = Claim.from_parent(self, name=name, failure=failure, line=result.line if is_here and not cell else 1)
        claim.user_properties += [("verdict", result.verdict), ("latex", one_line(result.latex))]
        if result.verdict == "unchecked" and failure is None:
            claim.add_marker(pytest.mark.skip(reason=one_line(headline(result))))
        return claim


class Claim(pytest.Item):
    def __init__(self, *, failure: str | None, line: int = 1, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.failure = failure
        self.line = line
        self.add_marker("derive")

    def runtest(self) -> None:
        if self.failure is not None:
            pytest.fail(self.failure, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.line - 1, f"{self.path.name} {self.name}"
