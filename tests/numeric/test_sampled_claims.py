import os
import subprocess
import sys
from pathlib import Path

import pytest

from derive.meaning.scope import Scope
from derive.numeric.compare import compare

LINES = Path(__file__).with_name("claims.txt").read_text(encoding="utf-8").splitlines()
CLAIMS = [line for line in LINES if line and not line.startswith("#")]


def posed(line):
    *statements, claim = line.split(maxsplit=1)[1].split(";")
    scope = Scope()
    for statement in statements:
        scope.let(statement)
    relation = next(sign for sign in ("=", r"\ne", r"\le", r"\ge", "<", ">") if f" {sign} " in claim)
    found = scope.pose(*claim.split(f" {relation} "))
    return found.terms[0], relation, found.terms[1], found.context


def judged(line):
    return compare(*posed(line))


@pytest.mark.parametrize("line", CLAIMS)
def test_claim(line):
    assert judged(line).status == line.split()[0]


def test_results_do_not_depend_on_the_hash_seed():
    script = "import test_sampled_claims as t; print([t.judged(c) for c in [c for c in t.CLAIMS if c[0] == 'f'][::4]])"
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=Path(__file__).parent, env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    }
    assert len(outputs) == 1
    assert b"Counterexample" in outputs.pop()
