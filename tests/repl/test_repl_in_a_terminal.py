"""The REPL as a user meets it: in a real pseudo-terminal."""

import os
import signal
import sys

import pytest

pexpect = pytest.importorskip("pexpect")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")

UP = "\x1b[A"
READY = "\x1b[?2004h"  # what the prompt sends once it reads keys


class Sitting:
    def __init__(self, folder, *python_options):
        environment = {"XDG_STATE_HOME": str(folder), "TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.child = pexpect.spawn(
            sys.executable,
            [*python_options, "-m", "derive", "repl"],
            cwd=folder,
            env={**os.environ, "DERIVE_HISTORY": "", **environment},
            encoding="utf-8",
            dimensions=(50, 160),
            timeout=60,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        )
        self.child.expect_exact(READY)

    def enter(self, keys):
        """What is printed up to the next prompt."""
        self.child.send(keys + "\r")
        self.child.expect_exact(READY)
        return self.child.before.rpartition("\x1b[?2004l")[2]

    def complete(self, keys, ending):
        self.child.send(keys + "\t")
        self.child.expect_exact(ending)

    def leave(self):
        self.child.sendeof()
        self.child.expect(pexpect.EOF)
        self.child.close()
        assert self.child.exitstatus == 0


@pytest.fixture
def start(tmp_path):
    sittings = []

    def start(*python_options):
        sittings.append(Sitting(tmp_path, *python_options))
        return sittings[-1]

    yield start
    for sitting in sittings:
        sitting.child.close(force=True)


def test_weight_decay_from_nothing_then_save_and_load(start):
    sitting = start()
    sitting.enter("X in R^(m x n), w in R^n, y in R^m")
    sitting.enter("J = 1/(2m) norm(X w - y)^2 +\rlambda/(2m) norm(w)^2")
    assert "w ← (1 − αλ/m) w − " in sitting.enter("w <- w - alpha grad_w J = ?")
    scope = sitting.enter(":scope")
    assert "saved decay.md" in sitting.enter(":save decay")
    sitting.leave()

    sitting = start()
    assert "nothing to write" in sitting.enter(UP), "the last line of the sitting before comes back"
    sitting.complete(":load dec", "ay.md")
    assert "loaded decay.md" in sitting.enter("")
    assert sitting.enter(":scope") == scope and "J = " in scope
    sitting.leave()


def test_completion_and_interruption(start, tmp_path):
    sitting = start()
    sitting.enter("momentum = 2 x")
    sitting.complete("mom", "entum")
    sitting.complete(" + lam", "bda")
    assert "λ" in (answer := sitting.enter("")) and "2x" in answer

    sitting.child.send("half a line")
    sitting.child.sendintr()
    sitting.child.expect_exact(READY)

    claims = "".join(f"$$(a + {number})^3 = (a + {number}) (a + {number})^2$$\n\n" for number in range(20_000))
    (tmp_path / "long.md").write_text(f"$$z = 3 a$$\n\n{claims}")
    sitting.child.send("1 + 1 = 2\x1b\r:load long.md\r")
    sitting.child.expect_exact("proved")
    sitting.child.sendintr()
    sitting.child.expect_exact("interrupted")
    sitting.child.expect_exact(READY)

    sitting.complete(":sc", "ope")
    scope = sitting.enter("")
    assert "momentum = 2x" in scope and "z = " not in scope
    sitting.leave()


def test_the_prompt_comes_before_sympy(start):
    sitting = start("-X", "importtime")
    assert "prompt_toolkit" in sitting.child.before
    assert "sympy" not in sitting.child.before and "numpy" not in sitting.child.before
    sitting.child.expect_exact("derive>")
    assert "sympy" not in sitting.child.before
