"""The server. It answers at once from what it last found, and checks on one thread, which an edit interrupts."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from queue import Empty, SimpleQueue

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from derive.documents.load import kind_of
from derive.errors import DeriveError
from derive.lsp import actions
from derive.lsp.checking import Checker, load
from derive.lsp.snapshots import Snapshot
from derive.running.cache import Cache, cache_file
from derive.running.runner import Checked

PATIENCE = 0.5  # seconds: between reports of a first check, and from an edit until the whole file is checked
SUFFIXES = {"latex": ".tex", "tex": ".tex", "restructuredtext": ".rst", "rst": ".rst"}


class _Outdated(BaseException):
    """Not an Exception, which the checker would take for a fault of its own."""


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("derive", version("derive-math"), types.TextDocumentSyncKind.Full)
        self._texts: dict[str, tuple[str, int | None, str]] = {}  # by URI: the path, the version and the text
        self._snapshots: dict[str, Snapshot] = {}
        self._stale: dict[str, None] = {}  # the latest edit last
        self._edits = 0
        self._work: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._checker = Checker(Cache(cache_file()))
        threading.Thread(target=self._serve, daemon=True).start()
        handlers: dict[str, Callable[..., object]] = {
            types.TEXT_DOCUMENT_DID_OPEN: lambda params: self._changed(params.text_document.uri),
            types.TEXT_DOCUMENT_DID_CHANGE: lambda params: self._changed(params.text_document.uri),
            types.TEXT_DOCUMENT_DID_SAVE: lambda params: self._check_again(*self._texts),
            types.WORKSPACE_DID_CHANGE_WATCHED_FILES: lambda params: self._check_again(*self._texts),
            types.TEXT_DOCUMENT_DID_CLOSE: lambda params: self._closed(params.text_document.uri),
            types.TEXT_DOCUMENT_HOVER: lambda params: self._hover(params),
            types.TEXT_DOCUMENT_CODE_ACTION: lambda params: self._actions(params),
        }
        for method, handler in handlers.items():
            self.feature(method)(handler)
        self.command(actions.FILL)(lambda *arguments: self._work.put(lambda: self._fill(*arguments)))

    def _changed(self, uri: str) -> None:
        document = self.workspace.get_text_document(uri)
        path = to_fs_path(uri) if uri.startswith("file:") else None
        path = path or f"untitled-{abs(hash(uri))}{SUFFIXES.get(document.language_id or '', '.md')}"
        if kind_of(path) != "notebook":
            self._texts[uri] = path, document.version, document.source
            self._check_again(*self._that_read(path), uri)

    def _closed(self, uri: str) -> None:
        self._snapshots.pop(uri, None)
        if closed := self._texts.pop(uri, None):
            self._check_again(*self._that_read(closed[0]))
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def _that_read(self, path: str) -> list[str]:
        documents = {uri: snapshot.checked.document for uri, snapshot in list(self._snapshots.items())}
        return [uri for uri, one in documents.items() if path in map(os.path.normpath, (one.path, *one.looked_for))]

    def _check_again(self, *uris: str) -> None:
        self._edits += 1
        self._work.put(lambda: self._mark(uris))

    def _mark(self, uris: tuple[str, ...]) -> None:
        for uri in uris:
            self._stale.pop(uri, None)
            self._stale[uri] = None

    def _serve(self) -> None:
        while True:
            try:
                if self._stale and self._work.empty():
                    self._check(next(reversed(self._stale)))
                else:
                    self._work.get()()
            except _Outdated:
                continue
            except Exception as error:  # one file must not end the service
                self._say(f"internal error, please report it: {error!r}")

    def _check(self, uri: str) -> None:
        edits, texts = self._edits, dict(self._texts)
        del self._stale[uri]
        if uri not in texts:
            return
        path, number, _ = texts[uri]
        reported = time.monotonic()

        def go_on() -> None:
            if self._edits != edits:
                self._stale[uri] = None
                raise _Outdated

        def publish(snapshot: Snapshot) -> None:
            go_on()
            self._snapshots[uri] = snapshot
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, snapshot.diagnostics(), number))

        def on_progress(snapshot: Snapshot) -> None:
            nonlocal reported
            go_on()
            checked = snapshot.checked
            has_news = checked.owners[-1:] == [checked.done - 1] and checked.results[-1].fails(snapshot.strict)
            if has_news and earlier is None and time.monotonic() > reported + PATIENCE:
                publish(snapshot)
                reported = time.monotonic()

        document, page, strict = load(path, {os.path.realpath(path): text for path, _, text in texts.values()})
        blank = Snapshot(uri, number, page, Checked(document), strict, self.workspace.position_codec)
        earlier = self._snapshots.get(uri)
        if earlier and (section := self._checker.edited_section(blank, earlier, go_on)):
            publish(section)
            with suppress(Empty):  # whoever is typing will have another edit soon
                self._work.get(timeout=PATIENCE)()
            go_on()
        publish(self._checker.whole(blank, on_progress))

    def _current(self, uri: str) -> Snapshot | None:
        snapshot, now = self._snapshots.get(uri), self._texts.get(uri)
        return snapshot if snapshot and now and snapshot.page.original == now[2] else None

    def _hover(self, params: types.HoverParams) -> types.Hover | None:
        snapshot = self._current(params.text_document.uri)
        return snapshot.hover(params.position) if snapshot else None

    def _actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        if not (snapshot := self._current(params.text_document.uri)):
            return []
        return list(actions.actions(snapshot, (snapshot.offset(params.range.start), snapshot.offset(params.range.end))))

    def _fill(self, uri: str, asked_at: int | None, hole: int, with_steps: bool) -> None:
        snapshot = self._current(uri)
        if snapshot is None or snapshot.version != asked_at:
            return
        for _, formula, question in (found for found in actions.holes(snapshot) if found[0] == hole):
            try:
                edit = actions.filled(snapshot, formula, question, with_steps)
            except DeriveError as error:
                self._say(f"the hole is not filled: {error.message}")
                return
            if self._current(uri):
                self.workspace_apply_edit(types.ApplyWorkspaceEditParams(edit))

    def _say(self, message: str) -> None:
        message = message.replace("](", "] (")  # or an editor might make a link of a document's words
        self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, f"derive: {message}"))
