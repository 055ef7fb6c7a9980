"""The phrases of a statement, each brought to one quality of one subject or group. Which one depends on the names."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from derive.documents.model import Formula
from derive.meaning import conventions
from derive.meaning.knowledge.heads import head_of
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import is_bold, letter
from derive.meaning.trees import (
    ONE,
    bracketed,
    core,
    factors,
    is_dots,
    items,
    joined,
    scripted,
    steps,
    swap,
    unscripted,
)
from derive.meaning.words.qualities import CONVERSES, PARAMETERS, QUALITIES, are_rivals
from derive.meaning.words.statements import Statement
from derive.meaning.words.subjects import INDEX, NEAR, Subject, subjects_in
from derive.syntax.parser import parse_formula
from derive.syntax.tree import EMPTY, Node

MOST_IN_PAIRS = 5
OF_PAIRS = {
    "perpendicular": "orthogonal to",
    "uncorrelated": "uncorrelated with",
    "disjoint": "disjoint from",
    # Samples of three that are independent in pairs would be so as a whole, which is more than was said.
    "pairwise independent": "uncorrelated with",
}
ONE_FOR_EACH = frozenset({*CONVERSES, "mean", "variance", "sample mean of"})  # as in "with means a and b"
UNCONDITIONAL = ("moment", "law", "identical")  # these say something else after "given Z"
EXAMPLES = ("n", "N", "m")  # the letters that count the examples in a data matrix
PROJECTORS = ("P", r"\Pi", "H")
SPARSE = ("diagonal", "lower triangular", "upper triangular")
_PLUS_OR_MINUS_ONE = re.compile(r"\\pm *1|\\\{ *[-+] *1|, *[-+] *1 *(?:\\right)?\\\}|(?:^|=) *- *1\Z")
Subjects = tuple[Subject, ...]


@dataclass(frozen=True, slots=True)
class Fact:
    quality: str
    subjects: Subjects
    details: Subjects = ()
    given: Subjects = ()


def _parsed(written: Sequence[str]) -> Subjects | None:
    parts = [subjects_in(latex) for latex in written]
    return tuple(one for part in parts for one in part) if all(parts) else None


class Phrases:
    """Those of a statement, with its subjects and what is known of them. `sort` is that of its noun."""

    def __init__(self, statement: Statement, known: Knowledge, formulas: Sequence[Formula]) -> None:
        self.known = known
        self.near = formulas[max(statement.position - NEAR, 0) : statement.position + NEAR]
        self.subjects = _parsed(statement.subjects) or ()
        parsed = [(phrase.quality, _parsed(phrase.details)) for phrase in statement.phrases]
        self.details = {name: details for name, details in parsed if details is not None}
        self.given = self.details.get("given", ())
        self.sort = next((QUALITIES[name].sort for name in reversed(self.details) if QUALITIES[name].sort), "")
        # "The positive and negative parts a and b" says one thing of each.
        pairs = combinations((name for name, _ in parsed if QUALITIES[name].rivals != "bound"), 2)
        is_torn = any(are_rivals(*pair) or pair == ("size", "size") for pair in pairs)
        if is_torn or ("given", None) in parsed:
            self.details = {}

    def lent(self, subject: Subject) -> dict[str, Subject]:
        """The mean, the variance and the like that the statement gives for one of its subjects, by their letters."""
        return {
            text: one
            for name in sorted(self.details.keys() & PARAMETERS.keys())
            for text, one in zip(PARAMETERS[name], self._own(name, self.details[name], subject), strict=False)
        }

    def _own(self, name: str, details: Subjects, subject: Subject) -> Subjects:
        if len(details) < 2 or name not in ONE_FOR_EACH or subject not in self.subjects:
            return details
        return (details[self.subjects.index(subject)],) if len(details) == len(self.subjects) else ()

    def facts(self) -> list[Fact]:
        found = (
            fact for name, details in self.details.items() if self.subjects for fact in self._of_all(name, details)
        )
        return list(dict.fromkeys(found))

    def _of_all(self, name: str, details: Subjects) -> Iterator[Fact]:
        subjects = self.subjects
        if name in ("orthogonal", "orthonormal") and not all(map(self.is_matrix, subjects)):
            if name == "orthonormal":
                yield from self._of_all("unit length" if len(subjects) > 1 else "orthonormal family", ())
            yield from self._of_all("perpendicular", ())
        elif name in OF_PAIRS or (name == "commuting" and not details):
            for first, second in combinations(subjects[:MOST_IN_PAIRS] if not self.given else (), 2):
                yield Fact(OF_PAIRS.get(name, name), (first,), (second,))
        elif name.startswith("conditionally "):
            yield from self._of_all(name.removeprefix("conditionally "), details) if self.given else ()
        elif name == "independent of" and not all(map(self._is_a_parameter, details)):
            yield Fact(name, subjects, details, self.given)
        elif name in ("independent", "identical"):
            is_several = subjects[0].is_family if len(subjects) == 1 else not self._is_a_parameter(subjects[-1])
            if is_several and not (self.given and name in UNCONDITIONAL):
                yield Fact(name, subjects, (), self.given)
        else:
            own = "constant in" if name == "independent of" else name
            for subject in subjects:
                yield from self._of_one(own, subject, self._own(name, details, subject))
        for implied in QUALITIES[name].implies:
            yield from self._of_all(implied, details if "{a}" in QUALITIES[implied].shown else ())

    def _of_one(self, name: str, subject: Subject, details: Subjects) -> Iterator[Fact]:
        if name == "mean of" and details and details[0].count is not EMPTY and not self.is_random(details[0]):
            name = "sample mean of"
        if name == "lipschitz" and (row := factors(subject.node))[0].text == r"\nabla" and len(row) > 1:
            name, subject = "smooth", Subject.of(joined("product", row[1:]))
        if name in CONVERSES:
            for own in (CONVERSES[name], *QUALITIES[CONVERSES[name]].implies) if details and not self.given else ():
                yield Fact(own, details[:1], (subject,))
        elif self.given and QUALITIES[name].has in UNCONDITIONAL:
            if name in ("mean", "unbiased"):
                given = Subject.of(joined("list", [one.node for one in self.given], ","))
                yield Fact("conditional mean", (subject,), (*details, given))
        elif name in BY_NAME:
            yield from BY_NAME[name](self, Fact(name, (subject,), details))
        elif name not in PARAMETERS or all(QUALITIES[other].has != "law" for other in self.details):
            yield Fact(name, (subject,), details)

    def dimensions(self, subject: Subject) -> tuple[Node, ...] | None:
        declared = subject.name and self.known.declaration(subject.name)
        return declared.dimensions if declared and declared.domain is None else None

    def is_matrix(self, subject: Subject) -> bool:
        dimensions = self.dimensions(subject)
        is_so = len(dimensions) == 2 if dimensions else subject.is_capital
        return self.sort == "matrix" or (self.sort != "vector" and is_so)

    def is_square(self, subject: Subject) -> bool:
        dimensions = self.dimensions(subject) or ()
        return "square" in self.details or (len(dimensions) == 2 and dimensions[0] == dimensions[1])

    def has(self, subject: Subject, *qualities: str) -> bool:
        return any(premise.quality in qualities for premise in self.known.premises_on([subject.stem]))

    def is_random(self, subject: Subject) -> bool:
        is_said = any(QUALITIES[name].has in ("law", "moment", "random", "independent") for name in self.details)
        return is_said or self.sort == "random" or self.has(subject, "random", "independent", "identical", "gaussian")

    def _is_a_parameter(self, subject: Subject) -> bool:
        """Whether "independent of" it means "does not vary with" it."""
        usual = conventions.PARAMETER | conventions.INDEX | conventions.LAST_INDEX - {"T"}
        is_drawn = subject.is_family or self.known.law_of(subject.node) is not None
        return self.sort == "number" or (letter(subject.stem) in usual and not is_drawn)


def _orthogonal(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    """Of a matrix that may be tall, it is the columns that are meant."""
    subject = fact.subjects[0]
    if phrases.is_square(subject) or (fact.quality == "orthogonal" and phrases.dimensions(subject) is None):
        yield from (replace(fact, quality=name) for name in ("orthogonal matrix", "square"))
    else:
        yield replace(fact, quality="orthonormal columns")


def _unit_length(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    """A matrix has several norms."""
    if not phrases.is_matrix(fact.subjects[0]) or phrases.sort == "random":
        yield fact


def _normalised(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    if [one.node.children[1:2] for one in fact.details] == [(Node("number", "2"),)]:
        for own in _unit_length(phrases, Fact("unit length", fact.subjects)):
            yield from (own, replace(own, quality="vector"))


def _projection(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    """A layer's weights are called a projection too, and so is the vector that comes of one."""
    subject = fact.subjects[0]
    is_a_projector = subject.name and letter(subject.stem) in PROJECTORS
    if is_a_projector and (phrases.is_square(subject) or phrases.dimensions(subject) is None):
        names = ("idempotent", "square", *["symmetric"] * (fact.quality == "orthogonal projection"))
        yield from (replace(fact, quality=name) for name in names)


def _signed(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    """A function has the sign of its values, and a diagonal matrix that of its diagonal."""
    subject = fact.subjects[0]
    if phrases.sort == "function" and not subject.arguments:
        value = joined("product", [subject.node, bracketed(Node("name", "x"), "()")])
        yield replace(fact, subjects=(replace(subject, node=value),))
    elif fact.quality.startswith("non-") or not (phrases.details.keys() & SPARSE or phrases.has(subject, *SPARSE)):
        yield fact
    elif "diagonal" in phrases.details:
        yield replace(fact, quality=f"{fact.quality} definite")


def _factors(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    r"""Of `U \Sigma V^\top` or `\sum_i \sigma_i u_i v_i^\top`. Those of a matrix that is known are defined by it."""
    whole = fact.subjects[0]
    row = factors(whole.relation.children[2]) if whole.signs == {"="} else ()
    base, below, above = unscripted(row[-1] if row else EMPTY)
    if above.text not in conventions.TRANSPOSE:
        return
    last = Subject.of(scripted(base, below))
    if len(row) == 4 and core(row[0]).text == r"\sum":
        vectors = [one for one in (Subject.of(row[2]), last) if one.is_family and not one.is_capital]
        yield from (Fact(name, (one,)) for one in vectors for name in ("vector", "orthonormal family"))
    elif len(row) == 3 and whole.name and not phrases.known.declaration(whole.name):
        first, middle = map(Subject.of, row[:2])
        if all(one.name and one.is_capital for one in (first, middle, last)):
            outer = "orthonormal columns" if fact.quality == "singular values" else "orthogonal matrix"
            yield from (Fact(outer, (one,)) for one in (first, last))
            signs = ["positive semidefinite"] * (fact.quality == "singular values")
            yield from (Fact(name, (middle,)) for name in ("diagonal", "square", *signs))


def _full_rank(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    if phrases.is_square(fact.subjects[0]):
        yield replace(fact, quality="invertible")


def _non_zero(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    """A vector that is not zero may have entries that are."""
    is_a_number = phrases.sort == "number" or phrases.dimensions(fact.subjects[0]) == ()
    yield fact if is_a_number else replace(fact, quality="non-zero array")


def _two_valued(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    """A "binary" label is 0 or 1, unless other values are given."""
    subject = fact.subjects[0]
    is_given = subject.signs or "sign" in phrases.details or phrases.has(subject, "sign")
    if not (is_given or any(_PLUS_OR_MINUS_ONE.search(formula.latex) for formula in phrases.near)):
        yield replace(fact, quality="binary")


def _summed(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    """Over the members of `α_i`, and over the entries of `p` or of a vector `p_t`."""
    subject = fact.subjects[0]
    name = subject.name
    if name is None or len(name.indices) > 1 or (subject.is_capital and not name.indices):
        return
    is_a_vector = is_bold(name.stem) or bool(phrases.dimensions(subject))
    if not name.indices:
        yield replace(fact, subjects=(replace(subject, node=scripted(subject.node, INDEX)),))
    elif fact.quality == "distribution":
        yield from [replace(fact, quality="distribution vector")] * is_a_vector
    elif subject.count is not EMPTY or (
        name.patterns - conventions.TIME and (fact.quality == "centred" or not is_a_vector)
    ):
        yield fact


def _centred(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    """A random name has mean 0, and data sum to 0 over the examples."""
    dimensions = phrases.dimensions(fact.subjects[0]) or ()
    if phrases.is_random(fact.subjects[0]):
        yield replace(fact, quality="mean", details=subjects_in("0"))
    elif len(dimensions) != 2:
        yield from _summed(phrases, fact)
    elif sum(size.text in EXAMPLES for size in dimensions) == 1:
        yield replace(fact, quality="centred columns" if dimensions[0].text in EXAMPLES else "centred rows")


def _sample_mean(_: Phrases, fact: Fact) -> Iterator[Fact]:
    r"""`\bar x` is one with no word said."""
    is_usual = fact.subjects[0].stem.startswith((r"\bar", r"\overline"))
    if fact.details and fact.details[0].count is not EMPTY and not is_usual:
        yield replace(fact, details=(fact.details[0], Subject.of(fact.details[0].count)))


def _uniform(_: Phrases, fact: Fact) -> Iterator[Fact]:
    interval = fact.details[0].node if len(fact.details) == 1 else EMPTY
    ends = items(interval.children[0]) if interval.kind == "group" and interval.text[0] in "[(" else ()
    listed = items(interval.children[0]) if interval.kind == "group" and interval.text == "{}" else ()
    if any(map(is_dots, listed[1:-1])) or (len(ends) == 1 and interval.text == "[]"):
        first, last = (listed[0], listed[-1]) if listed else (ONE, ends[0])
        yield Fact("uniform whole", fact.subjects, (Subject.of(first), Subject.of(last)))
    else:
        yield replace(fact, details=tuple(map(Subject.of, ends)) if len(ends) == 2 else ())


def _row_or_column(_: Phrases, fact: Fact) -> Iterator[Fact]:
    """Languages differ on whether the matrix is named first."""
    subject = fact.subjects[0]
    places = [Subject.of(core(one.node)) for one in fact.details if not one.is_capital]
    matrices = [one for one in fact.details if one.is_capital and one.name]
    if subject.name and subject.name.indices == tuple(one.node for one in places) and len(matrices) == 1:
        yield from [replace(fact, details=(*places, *matrices))] * (not subject.is_capital)


def _monotone(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    subject = fact.subjects[0]
    if phrases.sort == "function" or letter(subject.stem) in conventions.FUNCTION:
        yield fact
    elif subject.name and subject.is_family and len(subject.name.indices) == 1:
        index = subject.name.indices[0]
        following = Subject.of(swap(subject.node, index, Node("sum", "", (index, ONE))))
        yield Fact(f"{fact.quality} sequence", (subject,), (following,))


def _normaliser(phrases: Phrases, fact: Fact) -> Iterator[Fact]:
    r"""After `p(x) = \frac{f(x)}{Z}` or `p_i = \frac{1}{Z} f_i`, Z is the sum of f."""
    subject = fact.subjects[0]
    chains = (clause.node for formula in phrases.near for clause in parse_formula(formula.latex))
    for left, sign, right in (steps(chain)[0] for chain in chains if chain.kind == "chain"):
        first, *rest = factors(right)
        head = head_of(left, right) if sign in ("=", ":=") and first.kind == "fraction" else None
        if head is None or Subject.of(first.children[1]).as_function().node != subject.as_function().node:
            continue
        over = items(items(factors(left)[-1].children[0], ("|", ";"))[0]) if head.parameters else head.name.indices
        top, bottom = first.children
        if len(over) == 1 and letter(head.name.stem) in ("p", "q", "P", r"\pi"):
            term = Subject.of(joined("product", [top] * (top != ONE or not rest) + rest))
            yield Fact(fact.quality, (replace(subject, node=bottom),), (term, Subject.of(over[0])))
            return


BY_NAME: dict[str, Callable[[Phrases, Fact], Iterator[Fact]]] = {
    **dict.fromkeys(("orthogonal", "orthonormal"), _orthogonal),
    **dict.fromkeys(("sum of one", "sum of zero", "distribution"), _summed),
    **dict.fromkeys(("row", "column"), _row_or_column),
    **dict.fromkeys(("increasing", "decreasing"), _monotone),
    **dict.fromkeys(("projection", "orthogonal projection"), _projection),
    **dict.fromkeys(("positive", "negative", "non-negative", "non-positive"), _signed),
    **dict.fromkeys(("singular values", "spectrum"), _factors),
    "normalised in": _normalised,
    "unit length": _unit_length,
    "full rank": _full_rank,
    "non-zero": _non_zero,
    "two-valued": _two_valued,
    "centred": _centred,
    "sample mean of": _sample_mean,
    "uniform": _uniform,
    "normaliser": _normaliser,
}
