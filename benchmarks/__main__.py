"""Measures derive beside its peers, and prints the table of docs/speed.md."""

import argparse
import compileall
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import editor, inputs

HERE = Path(__file__).parent
DERIVE = [sys.executable, "-m", "derive"]
ROUNDS = 2  # fresh processes for each job; each case keeps its best time
STARTS = 7  # runs of each short command


def peers_python():
    """Installed on the first run."""
    folder = HERE / ".peers"
    if not (folder / "ready").exists():
        print(f"installing the peers into {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "-r", HERE / "peers.txt"], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def job(name, python=sys.executable, rounds=ROUNDS):
    command = [python, "-m", "benchmarks.jobs", name]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # idle threads would count as CPU time
    runs = [json.loads(subprocess.check_output(command, cwd=HERE.parent, env=environment))[name] for _ in range(rounds)]
    return best(runs)


def best(runs):
    """The least of each figure, over runs of the same shape."""
    if isinstance(runs[0], dict):
        return {key: best([run[key] for run in runs]) for key in runs[0]}
    if isinstance(runs[0], list):
        return [best(case) for case in zip(*runs, strict=True)]
    return None if None in runs else min(runs)


class Usage(NamedTuple):
    clock: float  # seconds
    megabytes: float  # of the largest process that it ran
    processor: float  # seconds, of all its processes


def process(command, lines="", cache=None):
    """With an empty cache, unless a folder is given for it."""
    with tempfile.TemporaryDirectory() as empty:
        environment = {**os.environ, "DERIVE_CACHE_DIR": cache or empty}
        start = time.perf_counter()
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        child = subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, **quiet)
        with child.stdin:
            child.stdin.write(lines.encode())
        _, status, usage = os.wait4(child.pid, 0)
        clock = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1):
        raise subprocess.CalledProcessError(child.returncode, command)
    return Usage(
        clock, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), usage.ru_utime + usage.ru_stime
    )


def shown(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def faster(job, ours, peer, theirs, target):
    ratio = theirs / ours
    return job, shown(ours), f"{peer} {shown(theirs)}", f"{ratio:.1f}× as fast", f"{target}×", ratio >= target


def no_longer(job, ours, peer, theirs, target):
    ratio = ours / theirs
    return job, shown(ours), f"{peer} {shown(theirs)}", f"{ratio:.2f}× as long", f"at most {target}×", ratio <= target


def reading(options):
    ours, theirs = (median(job(name)["seconds"]) for name in ("derive_parse", "latex2sympy2_parse"))
    yield faster("LaTeX → SymPy expression, median", ours, "latex2sympy2", theirs, 50)


def gradients(options):
    ours = job("derive_gradient")["seconds"]
    peers = job("sympy_gradient")["seconds"], job("tensorgrad_gradient", options.peers or peers_python())["seconds"]
    quickest = [min(time for time in pair if time is not None) for pair in zip(*peers, strict=True)]
    peer = "the faster of SymPy and tensorgrad"
    yield faster("Cost → simplified, checked gradient, median", median(ours), peer, median(quickest), 10)


def verdicts(options):
    ours, theirs = job("derive_verdicts"), job("math_verify_verdicts", options.peers or peers_python())
    count = 2 * (len(inputs.CLAIMS) - 1)
    right = [sum(part["right"] for part in tool.values()) for tool in (ours, theirs)]
    medians = [median(tool["true"]["seconds"]) for tool in (ours, theirs)]
    totals = [sum(sum(part["seconds"]) for part in tool.values()) for tool in (ours, theirs)]
    yield faster("Verdict on a true scalar claim, median", medians[0], "Math-Verify", medians[1], 10)
    mix = f"{count} true and false claims, total ({right[0]} right, with fixes)"
    yield faster(mix, totals[0], f"Math-Verify ({right[1]} right)", totals[1], 2)


def commands(options):
    with tempfile.TemporaryDirectory() as folder:
        (prose := Path(folder, "prose.md")).write_text("# Title\n\nOnly words, at $5 a copy.\n\n" * 20)
        (book := Path(folder, "book")).mkdir()
        for number in range(30):
            (book / f"{number}.md").write_text(inputs.page(18, seed=number))
        short = {
            "sympy": [sys.executable, "-c", "import sympy"],
            "claim": [*DERIVE, "check", "-e", "(a + b)^2 = a^2 + 2ab + b^2"],
            "help": [*DERIVE, "--help"],
            "prose": [*DERIVE, "check", prose],
        }
        rounds = [{name: process(command)[0] for name, command in short.items()} for _ in range(STARTS)]
        times = {name: median(each[name] for each in rounds) for name in short}
        book_seconds, megabytes, _ = min(process([*DERIVE, "check", book]) for _ in range(2))
    yardstick = "`import sympy`", times["sympy"]
    yield no_longer("`derive check -e`, a true claim, whole process", times["claim"], *yardstick, 1.6)
    yield no_longer("`derive --help`", times["help"], *yardstick, 0.4)
    yield no_longer("`derive check` on a file with no maths", times["prose"], *yardstick, 0.4)
    yield no_longer("`derive check` on a generated book of 30 pages", book_seconds, *yardstick, 25)
    yield "The same, largest process", f"{megabytes:.0f} MB", "", "", "under 300 MB", megabytes < 300


def imports(job, seconds, yardstick, target):
    return no_longer(job, seconds, "`import sympy`", yardstick, target)


def real_text(options):
    """In processor time. The books and papers are the caller's, or else generated."""
    sympy = [process([sys.executable, "-c", "import sympy"]) for _ in range(STARTS)]
    yardstick = median(usage.processor for usage in sympy)
    with tempfile.TemporaryDirectory() as folder:
        (generated := Path(folder, "paper.md")).write_text(inputs.page(60))
        book, papers, cache = options.book or generated, options.papers or [generated], f"{folder}/cache"
        runs = [process([*DERIVE, "check", path], cache=cache) for path in (book, *papers)]
        yield imports("The book, nothing cached", runs[0].processor, yardstick, 100)
        yield imports(
            f"The slowest of {len(papers)} papers, likewise", max(run.processor for run in runs[1:]), yardstick, 40
        )
        os.environ["BENCHMARK_PATHS"] = os.pathsep.join(str(path.resolve()) for path in (book, *papers))
        yield imports("The slowest step in all of those", job("slowest_step", rounds=1), yardstick, 3)
        yield imports(
            "The book again, unchanged", process([*DERIVE, "check", book], cache=cache).processor, yardstick, 5
        )
        megabytes = max(run.megabytes for run in runs)
        yield "The largest process of those", f"{megabytes:.0f} MB", "", "", "under 300 MB", megabytes < 300

        paper = Path(
            shutil.copytree(papers[0].parent, f"{folder}/copy", ignore=lambda *_: ["copy", "cache", ".git"]),
            papers[0].name,
        )
        text = paper.read_text("utf-8")
        process([*DERIVE, "check", paper], cache=cache)
        os.environ["DERIVE_CACHE_DIR"] = cache
        answer = median(editor.answer_times(paper))
        paper.write_text(editor.edits(text)[0].replace("So $2 + 2 = 5$", "So $9 + 9 = 18$"), "utf-8")
        again = process([*DERIVE, "check", paper], cache=cache).processor
        yield imports("The first paper again, after a one-line edit", again, yardstick, 3)
        yield imports(
            "The language server, from an edit of it to diagnostics", answer, median(usage.clock for usage in sympy), 1
        )


def mathematics(options):
    """These have no target."""
    for name, found in job("new_mathematics").items():
        undecided = len(found["seconds"]) - found["right"]
        yield (
            f"{name}, median",
            shown(median(found["seconds"])),
            "",
            f"{undecided} undecided" * bool(undecided),
            "",
            None,
        )


def growth(options):
    for name, grown in job("growth", rounds=1).items():
        result = f"{grown['time']:.1f}× the time, {grown['memory']:.1f}× the memory"
        yield f"A {name} ten times the size", "", "itself", result, "at most 12×", max(grown.values()) <= 12


def generated_code(options):
    for name, times in job("generated_code", rounds=1).items():
        yield no_longer(f"Generated NumPy gradient, {name}", times["generated"], "by hand", times["by hand"], 1.2)


def features(options):
    """The other ways in, as whole processes, on a small and a large input. These have no target."""

    def grad(layers):
        cost, wrt, let = inputs.network(layers)
        return process([*DERIVE, "grad", cost, "--wrt", wrt, *(f"--let={statement}" for statement in let)])

    def repl(lines):
        return process([*DERIVE, "repl"], "".join(f"(a + {k})(a - {k}) = a^2 - {k * k}\n" for k in range(lines)))

    def on_a_page(command, sections):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            Path("page.md").write_text(inputs.page(sections))
            return process([*command, "page.md"])

    ways = {
        "`derive grad`, a network of {} and of {} layers": (grad, 2, 20),
        "`derive repl`, {} and {} claims from a pipe": (repl, 10, 500),
        "`derive report`, .tex and PDF, {} and {} sections": (partial(on_a_page, [*DERIVE, "report"]), 5, 50),
        "`derive check --add-hints`, {} and {} sections": (
            partial(on_a_page, [*DERIVE, "check", "--add-hints"]),
            10,
            50,
        ),
        "`pytest --derive`, {} and {} sections": (
            partial(on_a_page, [sys.executable, "-m", "pytest", "--derive"]),
            5,
            50,
        ),
    }
    for name, (run, *sizes) in ways.items():
        yield name.format(*sizes), ", ".join(shown(run(size)[0]) for size in sizes), "", "", "", None


PARTS = {
    part.__name__: part
    for part in (reading, gradients, verdicts, commands, real_text, mathematics, growth, generated_code, features)
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="run only these parts")
    parser.add_argument("--book", type=Path, help="a folder of documents, for the part real_text")
    parser.add_argument("--papers", type=Path, nargs="+", help="main files, for the same; the first is also edited")
    parser.add_argument("--peers", help="a Python that has the packages of benchmarks/peers.txt")
    options = parser.parse_args()
    compileall.compile_dir(HERE.parent / "derive", quiet=1)  # as installing does
    print("| Job | derive | Peer | Result | Target | Met |\n|---|---|---|---|---|---|")
    for *cells, met in (row for name in options.only for row in PARTS[name](options)):
        print("|", " | ".join([*cells, {True: "yes", False: "**no**", None: ""}[met]]), "|", flush=True)


main()
