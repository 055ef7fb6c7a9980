"""How long the language server takes to answer an edit."""

import json
import subprocess
import sys
import time


def edits(text):
    """The text with a line added in its middle, and then changed, as typing does."""
    middle = text.index("\n\n", len(text) // 2)
    return [f"{text[:middle]}\n\nSo ${k} + {k} = {2 * k}$.{text[middle:]}" for k in range(2, 8)]


def answer_times(path):
    """By the clock, from each edit until its diagnostics. The server has the file open, and has checked it."""
    server = subprocess.Popen([sys.executable, "-m", "derive", "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(method, params, **request):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **request}).encode()
        server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        server.stdin.flush()

    def receive():
        headers = dict(line.decode().split(": ") for line in iter(server.stdout.readline, b"\r\n"))
        return json.loads(server.stdout.read(int(headers["Content-Length"])))

    def diagnostics(version):
        while receive().get("params", {}).get("version") != version:
            pass

    with server:
        text, document = path.read_text("utf-8"), {"uri": path.resolve().as_uri()}
        send("initialize", {"capabilities": {}}, id=1)
        send("textDocument/didOpen", {"textDocument": {**document, "languageId": "", "version": 0, "text": text}})
        diagnostics(0)
        times = []
        for version, edited in enumerate(edits(text), 1):
            start = time.perf_counter()
            change = {"textDocument": {**document, "version": version}, "contentChanges": [{"text": edited}]}
            send("textDocument/didChange", change)
            diagnostics(version)
            times.append(time.perf_counter() - start)
        server.kill()
    return times
