"""Inputs made to exhaust the program, through the real command, under caps on memory and processor time."""

import contextlib
import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

DERIVE = [sys.executable, "-m", "derive"]
MEMORY = 1500 * 2**20
CPU_SECONDS = 60
WAIT = 120  # seconds; only so that a fault cannot hang the suite
PASSING, FAILING = {"proved", "tested"}, {"wrong", "conditional"}
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc or /dev/full")


def capped(file_size=resource.RLIM_INFINITY):
    def apply():
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    return apply


def derive(*arguments, file_size=resource.RLIM_INFINITY, stdout=subprocess.PIPE, **options):
    command = [*DERIVE, *map(str, arguments)]
    run = subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, text=True, preexec_fn=capped(file_size), timeout=WAIT, **options
    )
    assert "Traceback" not in run.stderr and "bug in derive" not in run.stderr, run.stderr
    return run


def doubling(levels):
    return "$a_{0} = x$ " + " ".join(f"$a_{{{k + 1}}} = a_{{{k}}} + a_{{{k}}}^2$" for k in range(levels))


# Each document ends in the formula that matters, and has the verdicts that it must not get.
EXTREME = {
    "tower": (r"$9^{9^{9^9}} = 1$", PASSING),
    "true tower": (r"$9^{9^{9^9}} + 1 = 1 + 9^{9^{9^9}}$", FAILING),
    "factorial": ("$1000000! = 2$", PASSING),
    "true factorial": (r"$1000000! = 1000000 \cdot 999999!$", FAILING),
    "binomial": (r"$\binom{10^{12}}{10^{11}} = 1$", PASSING),
    "long sum": (r"$\sum_{i=1}^{10^{12}} i = 5$", PASSING),
    "true long sum": (r"$\sum_{i=1}^{10^{12}} 1 = 10^{12}$", FAILING),
    "long product": (r"$\prod_{i=1}^{10^{9}} i = 5$", PASSING),
    "nested sums": ("$" + "".join(rf"\sum_{{{i}=1}}^{{100}} " for i in "ijklpqrs") + "ijklpqrs = 1$", PASSING),
    "long number": (f"${'9' * 20_000} + 1 = 3$", PASSING),
    "huge exponent": (r"$1e999999999 \cdot 10^{-999999999} = 7$", PASSING),
    "large power": (r"$(a + b + c + d)^{10000} = a^{10000} + b^{10000} + c^{10000} + d^{10000}$", PASSING),
    "high derivative": (r"$\frac{d^{1000}}{dx^{1000}} e^{x} = e^{x}$", FAILING),
    "large matrix": (
        r"$A, B \in \mathbb{R}^{50000 \times 50000}$ $(AB)^\top = B^\top A^\top$",
        {"unchecked", *FAILING},
    ),
    "false large matrix": (
        r"$A, B \in \mathbb{R}^{50000 \times 50000}$ $(AB)^\top = A^\top B^\top$",
        {"unchecked", *PASSING},
    ),
    "matrix power": (r"$A \in \mathbb{R}^{n \times n}$ $A^{1000000000} A = A^{1000000001}$", FAILING),
    "many axes": (r"$T \in \mathbb{R}^{" + r" \times ".join("abcdfghkmnpqrsuv") + r"}$ $\|2T\|_F = 2\|T\|_F$", FAILING),
    "brackets": (f"${'(' * 5000}x{')' * 5000} = x$", FAILING),
    "braces": (f"${'{' * 5000}x{'}' * 5000} = x$", FAILING),
    "fractions": ("$" + r"\frac{1}{" * 5000 + "x" + "}" * 5000 + " = x$", FAILING),
    "bars": (f"${'|' * 5000}x{'|' * 5000} = |x|$", FAILING),
    "signs": (f"${'-' * 5000}x = x$", FAILING),
    "many terms": (f"${'x + ' * 20_000}x = 20001 x$", FAILING),
    "long formula": (f"${'x + ' * 100_000}x = 0$", PASSING | FAILING),
    "macro": (r"$\def\a{\a\a} \a = 1$", PASSING | FAILING),
    "definition": (r"$f(x) = f(x) + f(x + 1)$ $\frac{d}{dx} f(x) = 1$", PASSING),
    "definitions": (r"$a := b + 1$ $b := a + 1$ $\frac{da}{db} = 7$", PASSING),
    "recurrence": (r"$F_t = F_{t-1} + F_{t-2}$ $F_{1000000} = 3$", PASSING),
    "doubling": (doubling(200) + r" $\frac{d a_{200}}{dx} = 1$", PASSING),
}


def test_extreme_formulas_end_with_no_false_verdict_and_the_next_is_checked(tmp_path):
    for name, (text, _) in EXTREME.items():
        (tmp_path / f"{name}.md").write_text(f"{text}\n\n# Next\n\n<!-- derive: reset -->$1 + 1 = 2$\n")
    run = derive("check", "-j", 1, "--format", "json", cwd=tmp_path)
    assert run.returncode == 1, run.stderr
    results = json.loads(run.stdout)["results"]
    for name, (_, forbidden) in EXTREME.items():
        *_, extreme, sound = (result for result in results if result["path"] == f"{name}.md")
        assert extreme["verdict"] not in forbidden and sound["verdict"] == "proved", name
        assert extreme["verdict"] != "unchecked" or extreme["reason"], name


def test_files_that_cannot_be_used_are_named_and_the_rest_checked(tmp_path):
    with open(tmp_path / "huge.md", "wb") as file:
        file.truncate(100 * 10**6)
    (tmp_path / "binary.md").write_bytes(random.Random(0).randbytes(10_000))
    (tmp_path / "zeros.tex").write_bytes(bytes(100))
    (tmp_path / "self.tex").write_text(r"\input{self} $1 = 1$")
    (tmp_path / "deep.py").write_text('"$x$"\n' + "(" * 5000)
    (tmp_path / "deep.ipynb").write_text("[" * 100_000)
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.md")
    run = derive("check", ".", "/dev/zero", cwd=tmp_path)
    assert run.returncode == 2 and run.stdout.startswith("1 proved")
    causes = ["not UTF-8", "not a notebook", "not Python", "limit of 5 MB", "takes itself in", "NUL", "limit of 5 MB"]
    assert all(cause in line for cause, line in zip(causes, run.stderr.splitlines(), strict=True))


def test_inputs_that_double_at_each_level_stop_at_the_limit(tmp_path):
    for level in range(30):
        (tmp_path / f"f{level}.tex").write_text(rf"\input{{f{level + 1}}}" * 2)
    run = derive("check", tmp_path / "f0.tex")
    assert run.returncode == 2 and "the limit is 1000 inputs" in run.stderr


def test_a_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    run = derive("check", "-e", "1 = 1", stdout=writing)
    os.close(writing)
    assert (run.returncode, run.stderr) == (141, "")


@needs_linux
def test_no_room_for_the_output():
    with open("/dev/full", "w") as full:
        run = derive("check", "-e", "1 = 1", stdout=full)
    assert (run.returncode, run.stderr) == (2, "error: No space left on device\n")


def test_a_write_that_fails_half_way_leaves_the_file_whole(tmp_path):
    text = "$1 + 1 = 3$\n" + "Words.\n" * 1000
    (tmp_path / "a.md").write_text(text)
    run = derive("check", tmp_path, "--add-hints", file_size=1000, env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"})
    assert run.returncode == 2 and "a.md: cannot be written" in run.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.md", text)]


@needs_linux
def test_a_folder_that_cannot_be_written_to(tmp_path):
    (tmp_path / "a.md").write_text("$1 + 1 = 2$")
    run = derive("report", tmp_path / "a.md", "--format", "tex", "-o", "/proc")  # read-only even for root
    assert run.returncode == 2 and "cannot be written" in run.stderr


def wait_for_workers(process):
    deadline = time.monotonic() + WAIT
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError):  # a thread may end while it is looked at
            tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
            if sum(len(task.read_text().split()) for task in tasks) >= 3:  # one keeps track of locks
                return
        time.sleep(0.01)
    raise AssertionError("the run never had two workers")


@needs_linux
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_no_process_behind(tmp_path, stop, status):
    for name in "ab":
        (tmp_path / f"{name}.md").write_text("".join(f"$(x + {k})^2 = x^2 + {k}$\n\n" for k in range(2, 600)))

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [*DERIVE, "check", tmp_path, "-j", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal) as process:
        try:
            wait_for_workers(process)
            process.send_signal(stop)
            # The workers share this pipe, so it ends only when they have.
            _, complaints = process.communicate(timeout=WAIT)
        finally:
            process.kill()
    assert process.returncode == status and "Traceback" not in complaints, complaints
