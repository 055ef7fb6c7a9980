"""Coverage-guided fuzzing of the document scanners, the lexer, the parser and the near-miss edits.

    pip install atheris
    python fuzz/fuzz_reading.py formula -runs=1000000 -timeout=5 -max_len=300 CORPUS_FOLDER
    python fuzz/fuzz_reading.py document -runs=1000000 -timeout=5 -max_len=400 CORPUS_FOLDER

The folder is scratch space, and may be seeded with one real formula or page a file.
"""

import contextlib
import sys

import atheris

with atheris.instrument_imports(include=["derive"]):
    from derive.checking.mending.edits import near_misses
    from derive.documents.formats import commonmark, docstrings, latex, markdown, notebook  # noqa: F401 (to instrument)
    from derive.documents.load import document_from_text
    from derive.errors import DeriveError
    from derive.syntax.parser import parse_expression, parse_formula

KINDS = ("markdown", "latex", "rst", "python", "notebook")


def read_formula(data: bytes) -> None:
    source = data.decode("utf-8", "ignore")
    for clause in parse_formula(source):
        for node in clause.node.walk():
            assert 0 <= node.start <= node.end <= len(source), node
        if len(data) % 16 == 0:  # edits cost ten times what parsing does
            list(near_misses(clause.node, source, clause.node))
    if len(data) % 4 == 0:
        with contextlib.suppress(DeriveError):
            parse_expression(source)


def read_document(data: bytes) -> None:
    """The first byte chooses the kind of file."""
    try:
        document = document_from_text(data[1:].decode("utf-8", "ignore"), kind=KINDS[sum(data[:1]) % len(KINDS)])
    except DeriveError:
        return
    for formula in document.formulas:
        assert min(*formula.position(0), *formula.position(len(formula.latex))) >= 1


if __name__ == "__main__":
    atheris.Setup(sys.argv, {"formula": read_formula, "document": read_document}[sys.argv.pop(1)])
    atheris.Fuzz()
