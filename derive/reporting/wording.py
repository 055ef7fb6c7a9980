"""The fixed words of a report, and prose as plain text."""

from derive.notation.unicode import plain_text
from derive.reporting.model import Badge, Code, Link, Maths, Prose, Styled

CONTENTS = "Contents"
APPENDIX = "Appendix: how each claim was checked"
EXPLANATION: Prose = (
    "A claim is ",
    Styled("emphasis", ("proved",)),
    " when it is shown exactly, for every value and every dimension, and ",
    Styled("emphasis", ("tested",)),
    " when it held at every sample. A ",
    Styled("emphasis", ("derived",)),
    " result was worked out by the rules named beside it, and then compared with what the numbers alone give. "
    "SymPy derives each gradient again, with every array written out as a few symbols; "
    "a report is not written if the two differ. "
    "Errors are relative. An equation bears the mark of its weakest step. Definitions and assumptions have no mark.",
)


def plain(prose: Prose) -> str:
    """For a PDF's title and bookmarks."""
    parts = []
    for inline in prose:
        match inline:
            case str(text) | Code(text):
                parts.append(text)
            case Maths(box):
                parts.append(plain_text(box))
            case Styled("footnote") | Badge():
                pass
            case Styled(_, content) | Link(_, content):
                parts.append(plain(content))
            case _:
                parts.append(" ")
    return "".join(parts)
