"""From drafts to sketches. No shapes are solved: whatever may be an array keeps its place in a product."""

from collections.abc import Iterable, Sequence
from functools import reduce

from derive.core import build
from derive.core.operators import apply
from derive.core.sketches import EUCLIDEAN, INNER, Names, sketched
from derive.core.term import MINUS_ONE, ONE, TWO, Term
from derive.meaning import conventions
from derive.meaning.drafting.draft import ALL, Draft, Mention
from derive.meaning.knowledge.records import Defined
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import Name, is_bold, is_capital, letter, names_in, stem_of
from derive.meaning.sketching.drafting import LenientDrafter
from derive.meaning.sketching.usage import Usage, is_measured, is_turned
from derive.meaning.survey import Survey
from derive.meaning.trees import spell, stems
from derive.syntax.tree import Node

NUMBERS = conventions.NUMBER | conventions.POSITIVE | conventions.RATE - {"e"}
NEVER_RANDOM = NUMBERS - {"r", r"\epsilon", r"\varepsilon", r"\tau", r"\Delta", r"\beta"}
CONSTANTS = (conventions.SCALE | {*r"a b h p q \nu \omega A".split()}) - conventions.NOISE | {
    r"\epsilon",
    r"\varepsilon",
}
STEP_SIZES = conventions.RATE - {"e"} | {"L"}
WEIGHTS = STEP_SIZES | {*r"c C \kappa \mu \sigma \tau".split()}
# These have the value that their arguments give them, however those are written.
BY_VALUE = frozenset(
    "pick density pdf list matrix kron hadamard cases indicator rel logic factorial binomial inner entry_power".split()
)
OF_NUMBERS = frozenset({"term", "bound", "index", "norm", "bars", "inner", "density", "pdf", "indicator", "pick"})
MAX_DEPTH = 3  # of the definitions that may show a name to be an array


class Sketcher:
    """`is_bound` says that the relation in hand is an inequality, where a capital is a number until shown otherwise."""

    def __init__(self, knowledge: Knowledge, nodes: Sequence[Node], is_bound: bool) -> None:
        self._knowledge, self._is_bound = knowledge, is_bound
        self._drafter = LenientDrafter(knowledge, Survey(tuple(nodes)))
        self._stems: dict[str, str] = {}  # of each template that was met
        self._usage = Usage()
        self._averaged: set[str] = set()  # nobody takes the mean of a constant by itself
        self.defined: dict[Defined, None] = {}  # the definitions of the names that were met

    def sketch(self, *nodes: Node, bound: Iterable[str] = (), is_bound: bool = False) -> list[Term]:
        """Of the sides of one statement. Raises DeriveError only for a side that could not be parsed."""
        with self._drafter.elsewhere(Survey(nodes), frozenset(bound)):
            drafts = list(map(self._drafter.draft, nodes))
            is_number = is_bound or any(map(is_measured, drafts))
            for draft in (
                drafts
                if is_number or (drafts[0].op == "name" and self._is_scalar(drafts[0].data.name.template))
                else ()
            ):
                self._usage.of_a_number(draft)
            return [self._term(draft, False) for draft in drafts]

    @property
    def names(self) -> Names:
        scalars = set(filter(self._is_scalar, self._stems))
        made = {defined.name.template for defined in self.defined if not self._is_of_numbers(defined.body)}
        fixed = (
            name
            for name in scalars - made - self._averaged
            if "#" not in name and letter(self._stems[name]) in NEVER_RANDOM
        )
        factors = (name for name in scalars if "#" not in name or letter(self._stems[name]) in WEIGHTS)
        return Names(*map(frozenset, (scalars, fixed, factors, filter(self._is_steady, scalars - self._averaged))))

    def _is_scalar(self, template: str) -> bool:
        stem, usage = self._stems.get(template) or stem_of(template), self._usage
        if template in usage.arrays:
            return template in usage.scalars and self._is_number(stem)
        return self._is_number(stem) or (template in usage.scalars and not self._is_surely_array(Name(stem)))

    def _is_steady(self, template: str, depth: int = MAX_DEPTH) -> bool:
        """A factor that is written outside the means of a bound is not random, unless the text makes it so."""
        stem, known = self._stems.get(template) or stem_of(template), self._knowledge
        is_estimated = "hat" in stem and not is_capital(stem)
        if is_estimated or letter(stem) not in (STEP_SIZES if "#" in template else CONSTANTS):
            return False
        if any(one.quality == "random" and stem in stems(one.node) for one in known.premises_on([stem])):
            return False
        inner = {
            name.template for one in known.definitions(template) for name in names_in(one.body)
        } - conventions.INDEX
        is_shown = depth < MAX_DEPTH or template in self._usage.outside
        return is_shown and (not inner or (depth > 0 and all(self._is_steady(name, depth - 1) for name in inner)))

    @property
    def convex_sets(self) -> list[Node]:
        """Those that something has been projected onto."""
        return sorted(self._drafter.balls, key=spell)

    def is_scale(self, template: str) -> bool:
        """Whether a name is of those that are positive in a bound with no word said."""
        stem = self._stems.get(template, "")
        is_usual = letter(stem) in conventions.SCALE and not self._is_surely_array(Name(template))
        is_usual &= template in self._usage.scalars or template not in self._usage.arrays
        return stem.startswith(r"\text{") or is_usual

    def has_only_free_names(self, node: Node) -> bool:
        """Whether no array in it is defined or marked, as `x^+` is, and so may hang on another."""
        names = (name for name in names_in(node) if not self._is_scalar(name.template))
        return not any(self._knowledge.definition(name) or "+" in name.template for name in names)

    def _is_of_numbers(self, node: Node) -> bool:
        return all(letter(one.text) in NEVER_RANDOM for one in node.walk() if one.kind == "name")

    def _is_number(self, stem: str) -> bool:
        is_usual = letter(stem) in NUMBERS and not self._is_surely_array(Name(stem))
        return is_usual or stem.startswith(r"\text{")

    def _is_surely_array(self, name: Name, depth: int = MAX_DEPTH) -> bool:
        known, stem = self._knowledge, name.stem
        if declared := known.declaration(name):
            return bool(declared.dimensions)
        if is_bold(stem) or known.use(stem).is_matrix or stem in self._drafter.statement.matrices:
            return True
        defined = known.definition(name) if depth else None
        if defined is None or any(node.text in ("‖‖", "||", "<>") for node in defined.body.walk()):
            return False
        return any(self._is_surely_array(other, depth - 1) for other in names_in(defined.body))

    def _may_be_array(self, draft: Draft, among_arrays: bool) -> bool:
        if draft.op in ("name", "call"):
            name = (draft.data if draft.op == "name" else draft.data.mention).name
            if self._is_surely_array(name):
                return True
            is_scalar = self._is_scalar(name.template) if draft.op == "name" else self._is_number(name.stem)
            is_scalar |= self._knowledge.use(name.stem).is_scalar
            return not is_scalar and (among_arrays or (is_capital(name.stem) and not self._is_bound))
        if draft.op in OF_NUMBERS or (draft.op == "sketch" and draft.data[0] == "chance"):
            return False
        if draft.op in ("transpose", "matrix", "list", "run", "filler", "basis", "kron"):
            return True
        if draft.op in ("diff", "derived") or (draft.op == "sketch" and draft.data[0] == "written"):
            return among_arrays or not self._is_bound
        own = draft.args[:1] if draft.op in ("divide", "power", "over", "sketch") else draft.args
        return any(self._may_be_array(arg, among_arrays) for arg in own)

    def _term(self, draft: Draft, among_arrays: bool) -> Term:
        op, data = draft.op, draft.data
        match op:
            case "term":
                term: Term = data
                return term if term.op == "num" or term.data in ("e", "pi") else sketched("written", repr(term))
            case "bound" | "index":
                self._stems[data] = data
                return build.sym(data)
            case "name":
                template, indices = self._name(data)
                return build.sym(template, *indices)
            case "product":
                return self._product(draft, among_arrays)
            case "over" if data.op == "sum" and draft.args[3] is ALL and not data.is_value:
                body, low, high = draft.args[:3]
                first = ONE if low is ALL else self._term(low, False)
                last = build.sym(f"range of {data.index}") if high is ALL else self._term(high, False)
                return build.over("sum", self._term(body, among_arrays), build.sym(data.index), first, last)
        is_inside = op in ("norm", "transpose", "inner") or (op == "function" and data.name in ("trace", "det"))
        args = [self._term(arg, among_arrays or is_inside) for arg in draft.args]
        match op:
            case "add":
                return build.add(*args)
            case "neg":
                return build.neg(*args)
            case "divide":
                return build.div(*args)
            case "root":
                return build.power(args[0], build.div(ONE, args[1]))
            case "power" if not self._may_be_array(draft.args[0], among_arrays):
                return build.power(*args)
            case "transpose" if self._is_of_scalars(args[0]):  # nobody transposes a number
                return build.power(args[0], build.sym("T")) if data is True else sketched("function", "to the T", *args)
            case "transpose" if data is not True:
                return sketched("turned", "", *args)
            case "filler" if data == "identity" and among_arrays:
                return ONE
            case "norm" if self._is_euclidean(draft):
                return sketched("size", EUCLIDEAN, args[0])
            case "norm" | "bars":
                return sketched("size", f"{op} {data.kind}", *args)
            case "inner" if not self._knowledge.has_said("complex"):
                return sketched("word", INNER, *args)
            case "function":
                return self._function(draft, args)
            case "call":
                template, indices = self._name(data.mention)
                return sketched("function", template + data.brackets, *indices, *args)
            case "total":
                return sketched("whole", "values", args[0], sketched("written", "", args[1]))
            case "diff":
                return sketched("slope", data.style, args[0], sketched("written", "", args[1]))
            case "sketch":
                if data[0] == "mean" and len(args[0].free) == 1 and "call" not in args[0].ops:
                    self._averaged.update(name.name for name in args[0].free)
                return sketched(*data, *args)
            case "density" | "pdf":
                return sketched("size", data.name if data else op, *args)
            case "moment":
                data = data.name, data.operands, *sorted(data.named)
            case "basis":
                data = ""
        return sketched("function" if op in BY_VALUE or op == "power" else "written", f"{op} {data}", *args)

    def _is_of_scalars(self, term: Term) -> bool:
        is_a_capital = term.op == "sym" and is_capital(stem_of(term.name))
        return "call" not in term.ops and all(self._is_scalar(name.name) for name in term.free) and not is_a_capital

    def _is_euclidean(self, norm: Draft) -> bool:
        inside, order = norm.args[:2]
        if norm.data.kind or self._ends_in_a_capital(inside):
            return bool(norm.data.kind == "frobenius")
        said = self._knowledge.setting("vector norm") or ("any" if norm.data.has_a_dual else "2")
        return said == "2" if order is ALL else bool(order.op == "term" and order.data == TWO)

    def _ends_in_a_capital(self, draft: Draft) -> bool:
        """Whether it may be a matrix, as far as the last factor of each term shows."""
        if draft.op in ("name", "call"):
            name = (draft.data if draft.op == "name" else draft.data.mention).name
            declared = self._knowledge.declaration(name)
            return len(declared.dimensions) > 1 if declared else is_capital(name.stem)
        if draft.op == "derived":
            return len(draft.data.places) > 1
        if draft.op not in ("add", "neg", "product", "divide", "over", "sketch"):
            return draft.op != "term"
        plain = [one.args[0] if one.op == "neg" else one for one in draft.args] if draft.op == "add" else []
        if others := [one for one in plain if one.op not in ("call", "term")]:
            return any(map(self._ends_in_a_capital, others))  # in `C(x) - x`, it is x that shows the shape
        own = draft.args if draft.op == "add" else draft.args[-1:] if draft.op == "product" else draft.args[:1]
        return (draft.op == "sketch" and draft.data[0] == "written") or any(map(self._ends_in_a_capital, own))

    def _name(self, mention: Mention) -> tuple[str, list[Term]]:
        """Its template and its indices, with each bound letter that a label has."""
        name = mention.name
        self._stems[name.template] = name.stem
        if defined := self._knowledge.definition(name):
            self.defined[defined] = None
        labels = mention.parts.subscripts[: len(mention.parts.subscripts) - mention.parts.parameters]
        hidden = {stem for node in labels if node not in name.indices for stem in stems(node)} & mention.bound
        hidden -= {stem for node in name.indices for stem in stems(node)}
        indices = (self._term(index, False) for index in mention.indices)
        return name.template, [*indices, *map(build.sym, sorted(hidden))]

    def _function(self, draft: Draft, args: list[Term]) -> Term:
        name = draft.data.name
        if name in ("max", "min") and len(args) > 1:
            sign = ONE if name == "max" else MINUS_ONE
            signed = (build.mul(sign, arg) for arg in args)
            return build.mul(sign, reduce(lambda one, other: sketched("larger", "", one, other), signed))
        if name == "relu" and not (draft.data.of_a_matrix and self._has_a_matrix(draft.args[0])):
            return sketched("larger", "", args[0], build.num(0))
        inside = draft.args[0]
        is_of_matrix = self._may_be_array(inside, False) and inside.op in ("name", "add", "neg")
        if name not in ("exp", "log", "sqrt") or (is_of_matrix and self._has_a_matrix(inside)):
            return sketched("function", name, *args)
        return build.sqrt(args[0]) if name == "sqrt" else apply(name, args[0])

    def _has_a_matrix(self, draft: Draft) -> bool:
        if draft.op == "name":
            return is_capital(draft.data.name.stem) and self._is_surely_array(draft.data.name)
        return draft.op in ("add", "neg", "product") and any(map(self._has_a_matrix, draft.args))

    def _product(self, draft: Draft, among_arrays: bool) -> Term:
        among_arrays |= any(map(is_turned, draft.args))
        scalars, signs = [], []
        arrays: list[Term] = []
        for arg, sign in zip(draft.args, draft.data, strict=True):
            term = self._term(arg, among_arrays)
            is_multiplied = bool(arrays) and arg.op == "name" and not self._is_bound  # numbers go on the left
            if sign == "/" or not self._may_be_array(arg, among_arrays or is_multiplied):
                scalars.append(build.power(term, MINUS_ONE) if sign == "/" else term)
            else:
                signs += [sign.strip()] * bool(arrays)
                arrays.append(term)
        if len(arrays) > 1:
            arrays = [sketched("word", " ".join(signs) if any(signs) else "", *arrays)]
        return build.mul(*scalars, *arrays)
