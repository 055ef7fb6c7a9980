"""How long the language server takes to answer an edit."""

import json
import subprocess
import sys
import time

PAUSE = 5  # seconds between edits, in which the server checks the rest of the file


def edits(text):
    """The text with a false line added in its middle, and then changed, as typing does."""
    middle = text.index("\n\n", len(text) // 2)
    return [f"{text[:middle]}\n\nSo ${k} + {k} = {2 * k + 1}$.{text[middle:]}" for k in range(2, 8)]


def answer_times(path):
    """By the clock, from each edit until its alarm. The server has the file open, and has checked it."""
    server = subprocess.Popen([sys.executable, "-m", "derive", "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(method, params, **request):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **request}).encode()
        server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        server.stdin.flush()

    def receive():
        headers = dict(line.decode().split(": ") for line in iter(server.stdout.readline, b"\r\n"))
        return json.loads(server.stdout.read(int(headers["Content-Length"])))

    def diagnostics(version):
        while (found := receive().get("params", {})).get("version") != version:
            pass
        return found["diagnostics"]

    with server:
        text, document = path.read_text("utf-8"), {"uri": path.resolve().as_uri()}
        send("initialize", {"capabilities": {}}, id=1)
        send("textDocument/didOpen", {"textDocument": {**document, "languageId": "", "version": 0, "text": text}})
        diagnostics(0)
        time.sleep(PAUSE)
        times = []
        for version, edited in enumerate(edits(text), 1):
            start = time.perf_counter()
            change = {"textDocument": {**document, "version": version}, "contentChanges": [{"text": edited}]}
            send("textDocument/didChange", change)
            line = edited.count("\n", 0, edited.index("So $", len(text) // 2))
            while all(found["range"]["start"]["line"] != line for found in diagnostics(version)):
                pass
            times.append(time.perf_counter() - start)
            time.sleep(PAUSE)
        server.kill()
    return times
