"""Checks a folder with two versions of derive, and prints the verdicts that changed, grouped by kind."""

import argparse
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parent.parent
CLASSES = {"proved": "pass", "tested": "pass", "wrong": "alarm", "conditional": "alarm"}
# In the order of the report: what needs a closer look comes first.
KINDS = (
    "internal errors",
    "alarms that became passes",
    "new alarms",
    "lost alarms",
    "new passes",
    "lost passes",
    "changed fixes",
    "changed suspects",
    "other verdicts",
)


def git(*arguments):
    done = subprocess.run(["git", "-C", ROOT, *arguments], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode().strip())
    return done.stdout


@contextmanager
def source_of(commit):
    """A folder that holds the package as it is at `commit`, or for None, in the working tree."""
    if commit is None:
        yield ROOT
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(fileobj=io.BytesIO(git("archive", commit, "derive"))) as tar,
    ):
        tar.extractall(folder, filter="data")
        yield Path(folder)


def digest(path):
    files = sorted(file for file in path.rglob("*") if {"__pycache__", ".git"}.isdisjoint(file.relative_to(path).parts))
    found = hashlib.sha256()
    for file in filter(Path.is_file, files or [path]):
        found.update(bytes(file.relative_to(path)) + hashlib.sha256(file.read_bytes()).digest())
    return found.hexdigest()[:16]


def results_at(commit, path):
    """Kept by the contents of the source and of the documents, where all worktrees of the repository find them."""
    store = ROOT / git("rev-parse", "--git-common-dir").decode().strip() / "primer"
    with source_of(commit) as source:
        kept = store / f"{digest(source / 'derive')}-{path.name}-{digest(path)}.json"
        if not kept.exists():
            print(f"checking {path} at {commit or 'the working tree'}", file=sys.stderr)
            command = [sys.executable, "-P", "-m", "derive", "check", path.name, "--format", "json"]
            environment = {**os.environ, "PYTHONPATH": str(source)}
            done = subprocess.run(command, cwd=path.parent, env=environment, capture_output=True, text=True)
            if not done.stdout.rstrip().endswith("}"):
                sys.exit(f"derive gave no results:\n{done.stderr[-2000:]}")
            store.mkdir(exist_ok=True)
            scratch = kept.with_suffix(f".{os.getpid()}")
            scratch.write_text(done.stdout)
            scratch.replace(kept)
    return json.loads(kept.read_text())["results"]


def paired(old, new):
    """Steps are the same if they stand at one place, or else are what is left on one line. The rest pair with None."""
    lines = defaultdict(lambda: ([], []))
    for side, results in enumerate((old, new)):
        for result in results:
            lines[result["path"], result["cell"] or 0, result["line"]][side].append(result)
    for _, (before, after) in sorted(lines.items()):
        for first in list(before):
            if second := next((other for other in after if other["column"] == first["column"]), None):
                before.remove(first)
                after.remove(second)
                yield first, second
        while before or after:
            yield before.pop(0) if before else None, after.pop(0) if after else None


def verdict(result):
    return result["verdict"] if result else "nothing"


def kind_of_change(old, new):
    before, after = (CLASSES.get(verdict(result)) for result in (old, new))
    crashed = [bool(result) and result["reason"].startswith("internal error") for result in (old, new)]
    if crashed == [False, True]:
        return "internal errors"
    if (before, after) == ("alarm", "pass"):
        return "alarms that became passes"
    if before != after:
        return {"alarm": "new alarms", "pass": "new passes"}.get(after) or {"alarm": "lost alarms"}.get(
            before, "lost passes"
        )
    if after == "alarm" and old["fix"] != new["fix"]:
        return "changed fixes"
    if bool(old and old.get("suspect")) != bool(new and new.get("suspect")):
        return "changed suspects"
    return "other verdicts" if verdict(old) != verdict(new) else None


def describe(old, new):
    step = new or old
    cell = f":cell {step['cell']}" if step["cell"] else ""
    lines = [f"{step['path']}{cell}:{step['line']}:{step['column']}: {' '.join(step['latex'].split())[:200]}"]
    for sign, result in (("-", old), ("+", new)):
        details = (
            [result["reason"], result["fix"] and f"try {result['fix']}", result.get("suspect") and "suspect"]
            if result
            else []
        )
        lines.append(f"  {sign} " + " ".join("; ".join(filter(None, [verdict(result), *details])).split())[:240])
    return "\n".join(lines)


def report(old, new, limit, only=""):
    changes = {kind: [] for kind in KINDS}
    for pair in paired(old, new):
        if kind := kind_of_change(*pair):
            changes[kind].append(pair)
    lines, totals = [], []
    for kind, pairs in changes.items():
        if pairs:
            moves = Counter(f"{verdict(first)} → {verdict(second)}" for first, second in pairs)
            totals.append(
                f"{len(pairs):6} {kind} ({', '.join(f'{count} {move}' for move, count in moves.most_common())})"
            )
        if pairs and only in kind:
            spread = pairs[:: -(-len(pairs) // limit)] if limit else pairs  # from all files, not only the first
            lines += [f"## {kind}: {len(spread)} of {len(pairs)}", *(describe(*pair) for pair in spread), ""]
    return "\n".join([*lines, *(totals or ["no verdict changed"]), f"{len(old)} results before, {len(new)} after"])


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.primer", description=__doc__)
    parser.add_argument("path", type=Path, help="a folder of documents, or one document")
    parser.add_argument("old", nargs="?", default="HEAD", help="a commit (default: HEAD)")
    parser.add_argument("new", nargs="?", help="a commit (default: the working tree)")
    parser.add_argument("--limit", type=int, default=25, help="changes shown of each kind; 0 for all (default: 25)")
    parser.add_argument("--kind", default="", help='list only the kinds with this in their name, such as "alarms"')
    options = parser.parse_args()
    if not options.path.exists():
        parser.error(f"{options.path} was not found")
    old, new = (results_at(commit, options.path.resolve()) for commit in (options.old, options.new))
    print(report(old, new, options.limit, options.kind))


if __name__ == "__main__":
    main()
