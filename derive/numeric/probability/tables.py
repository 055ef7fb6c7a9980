"""A `density`, written out as sums over one positive function: the weight of each cell of its family's joint table."""

from derive.core import build
from derive.core.context import conjuncts
from derive.core.operators import apply
from derive.core.term import MINUS_ONE, Term
from derive.numeric.evaluation.compiler import HIDDEN, Compiler
from derive.numeric.probability.supports import Label, Supports, parameters, slots, table_of

TABLE = HIDDEN + "table "


def _is_made_of_densities(term: Term) -> bool:
    if term.op == "pow":
        return term.args[1] == MINUS_ONE and _is_made_of_densities(term.args[0])
    return term.op == "density" or (term.op == "mul" and all(map(_is_made_of_densities, term.args)))


def factorisation(fact: Term) -> tuple[Term, Term] | None:
    r"""The density that a fact such as `p(x, z) = p(x \mid z) q(z)` fixes, and what it is."""
    if fact.op != "rel" or fact.data != "=":
        return None
    for own, other in (fact.args, fact.args[::-1]):
        if own.op == "density" and _is_made_of_densities(other):
            values = {value for _, value in slots(own)}
            inside = {value for node in other.walk() if node.op == "density" for _, value in slots(node)}
            if inside <= values and all(value.op == "sym" for value in values):
                return own, other
    return None


class Tables:
    """Each factorisation in turn rescales a table, by what one side should be over what it was."""

    def __init__(self, program: Compiler) -> None:
        self._supports = program.part(Supports)
        facts = (part for fact in program.context.facts for part in conjuncts(fact))
        self._factorisations = [found for fact in facts if (found := factorisation(fact))]

    def formula(self, density: Term, stage: int | None = None) -> Term:
        """With the first `stage` of the factorisations built in."""
        stage = len(self._factorisations) if stage is None else stage
        own = slots(density)
        over, given = own[: len(density.data.over)], dict(own[len(density.data.over) :])
        # A slot that is also given has its value for certain.
        agreed = [
            build.delta(apply("norm", build.sub(value, given[label]), build.num(1)), build.num(0))
            for label, value in over
            if label in given
        ]
        ratio = build.div(self._marginal(density, dict(over) | given, stage), self._marginal(density, given, stage))
        return build.mul(*agreed, ratio)

    def _marginal(self, density: Term, known: dict[Label, Term], stage: int) -> Term:
        labels = self._supports.tables[table_of(density)]
        summed = {
            label: build.sym(f"{HIDDEN}{label[0].replace('#', '')} {label[1]} {stage}", shape=example.shape)
            for label, example in labels.items()
            if label not in known
        }
        term = self._weight(density, {label: known.get(label) or summed[label] for label in labels}, stage)
        for label, name in summed.items():
            self._supports.join(label[0], name.name)
            term = build.total_over(term, name)
        return term

    def _weight(self, density: Term, values: dict[Label, Term], stage: int) -> Term:
        table = table_of(density)
        name = f"{TABLE}{table[0].replace('#', '')} {table[2]}{'#' * table[1]}"
        factors = [apply("exp", build.call(name, *density.indices, *parameters(density), *values.values()))]
        for earlier, (fixed, formula) in enumerate(self._factorisations[:stage]):
            if table_of(fixed) == table:
                changes = {value: values[label] for label, value in slots(fixed)}
                pairs = zip((*fixed.indices, *parameters(fixed)), (*density.indices, *parameters(density)), strict=True)
                changes |= {old: new for old, new in pairs if old.op == "sym"}
                ratio = build.substitute(build.div(formula, fixed), changes)
                inside = {node: self.formula(node, earlier) for node in ratio.walk() if node.op == "density"}
                factors.append(build.substitute(ratio, inside))
        return build.mul(*factors)
