"""The rules that take an adjoint into a sum, a product, a maximum or a mean."""

from typing import NamedTuple

from derive.algebra.indices import renamed, within
from derive.algebra.simplifier import Simplifier
from derive.algebra.state import factors
from derive.calculus.dependence import Dependence
from derive.calculus.expectations import log_density, variable_of
from derive.calculus.naming import FOR_PLACES, FOR_RESPONSIBILITIES, FOR_SHARES, Glossary, Names
from derive.calculus.pullbacks import OWN_TERM, no_rule, rule_name
from derive.calculus.sites import Flow, Range, Site, summed
from derive.core import build
from derive.core.build import mul
from derive.core.entries import tabulated
from derive.core.operators import apply, total
from derive.core.term import BINDERS, ONE, TRUE, Op, Term


class Passage(NamedTuple):
    rule: str
    flow: Flow
    values: dict[Term, Term]  # a name for the value of a node within


class Binders:
    def __init__(self, dependence: Dependence, simplifier: Simplifier, names: Names, glossary: Glossary | None) -> None:
        self.dependence = dependence
        self.live = dependence.live
        self.simplifier = simplifier
        self.names = names
        self.glossary = glossary

    def __call__(self, site: Site, g: Term, value: Term) -> Passage | None:
        """None for a node that binds nothing. `value` is the node, or a name for it."""
        node = site.node
        if node.op == "log" and node.args[0].op == "sum":
            return self._log_of_sum(site, g)
        if node.op not in BINDERS and node.op not in ("expect", "divergence"):
            return None
        rule = rule_name(node, self.live)
        if node.op == "stack":
            return self._stack(site, g, value)
        if node.op == "divergence":
            return Passage(rule, self._divergence(site, g), {})
        if node.op == "expect":
            return Passage(rule, self._expect(site, g), {})
        node = self._apart(node, site, g)
        body, index, *rest = node.args
        inside = (Range("sum" if node.op in ("prod", "maxover", "minover") else node.op, (index, *rest)), *site.ranges)
        flow = [(Site(body, inside), g)]
        match node.op:
            case "sum" if (own := self._own_index(node)) is not None:
                rule = OWN_TERM
                flow = [
                    (Site(build.substitute(body, {index: own}), site.ranges), mul(within(own, rest[0], rest[1]), g))
                ]
            case "sum" | "total":
                pass
            case "prod" if not body.is_matrix:
                flow = [(Site(body, inside), mul(g, self._other_factors(node, g, value)))]
            case "maxover" | "minover":
                flow = self._extreme(Site(node, site.ranges), g, inside)
            case "integral":
                for sign, end in zip((-1, 1), rest, strict=True):
                    if self.live(end):
                        height = self.dependence.context.replace(body, {index: end})
                        flow.append((Site(end, site.ranges), mul(build.num(sign), total(mul(g, height)))))
            case "average" if self.live(law := rest[0]):
                rule = "score function"
                flow.append((Site(log_density(index, law, moved=self.live), inside), total(mul(g, body))))
            case "average":
                pass
            case "argmaxover" | "argminover":
                flow = []
            case _:
                raise no_rule("a product of matrices over an index" if node.op == "prod" else f"the {rule}")
        return Passage(rule, flow, {})

    def _apart(self, binder: Term, site: Site, g: Term) -> Term:
        """With a name that is not in use outside it."""
        index, outside = binder.args[1], [g, *(arg for each in site.ranges for arg in each.args)]
        if not any(index in term.free for term in outside):
            return binder
        if binder.op in ("average", "total"):
            return renamed(binder, build.primed(index, binder.args[0].free.union(*(term.free for term in outside))))
        return renamed(binder, self.names.indices(1, binder, binder.args[0], *outside)[0])

    def _own_index(self, node: Term) -> Term | None:
        """The variable's index, if the sum is over the members of its family, each in a term of its own."""
        variable, *others = self.dependence.variables
        if others or len(variable.args) != 1 or self.dependence.context.lookup(variable):
            return None
        moving = [(name.name, name.args) for name in node.args[0].free if self.live(name)]
        return variable.args[0] if moving == [(variable.name, node.args[1:2])] else None

    def _stack(self, site: Site, g: Term, value: Term) -> Passage:
        body, axes = tabulated(site.node)
        if not body.is_scalar:
            body, axes = site.node.args[0], axes[:1]
        if body.is_tensor or body.is_matrix:
            cells = build.fresh_axes(body.shape, body, g, *site.indices)
            body, axes = build.entry(body, *(index for index, _ in cells)), axes + cells
        busy = g.free.union(site.indices)
        spare = self.names.indices(len(axes), site.node, body, *busy)
        change = {index: new for (index, _), new in zip(axes, spare, strict=True) if index in busy}
        body, indices = build.substitute(body, change), [change.get(index, index) for index, _ in axes]
        part = build.entry if body.is_scalar else build.row
        inside = tuple(summed(index, ONE, count) for index, (_, count) in zip(indices, axes, strict=True))
        flow = [(Site(body, (*inside[::-1], *site.ranges)), part(g, *indices))]
        return Passage("entry by entry", flow, {} if value is site.node else {body: part(value, *indices)})

    def _other_factors(self, product: Term, g: Term, value: Term) -> Term:
        """A factor is divided out only if it cannot be zero, or the adjoint divides by the product anyway."""
        body, index, low, high = product.args
        normal = self.simplifier.normal
        if normal.is_positive(normal(body)) or not any(part.op == "prod" for part in normal(mul(g, product)).walk()):
            return build.div(value, body)
        (other,) = self.names.indices(1, product, body, g)
        skipping = build.cases(build.substitute(body, {index: other}), build.rel(other, r"\ne", index), ONE, TRUE)
        return build.over("prod", skipping, other, low, high)

    def _extreme(self, site: Site, g: Term, inside: tuple[Range, ...]) -> Flow:
        """The first term that attains it takes the adjoint. Of arrays, the terms that tie for an entry share alike."""
        node = site.node
        body, index, low, high = node.args
        if not body.is_scalar:
            mask = build.indicator(build.rel(body, "=", node))
            return [(Site(body, inside), build.div(mul(g, mask), build.over("sum", mask, index, low, high)))]
        op: Op = "argmaxover" if node.op == "maxover" else "argminover"
        place = build.over(op, *node.args)
        if self.glossary and not site.ranges:
            place = self.glossary.name(place, FOR_PLACES, site) or place
        return [(Site(build.substitute(body, {index: place}), site.ranges), g)]

    def _log_of_sum(self, site: Site, g: Term) -> Passage | None:
        """∇ log Σ u is the mean of ∇ log u under the shares u / Σ u: a softmax, or a mixture's responsibilities."""
        whole = site.node.args[0]
        kinds = {factor.op for factor in factors(whole.args[0]) if self.live(factor) or factor.op != "sym"}
        if self.glossary is None or not whole.is_scalar or kinds.isdisjoint(("exp", "pdf", "density")):
            return None
        node = self._apart(whole, site, g)
        body, index, low, high = node.args
        inside = Site(apply("log", body), (summed(index, low, high), *site.ranges))
        share = self.simplifier.shorten(build.div(body, whole))
        if "sum" in share.ops:  # or else the author has a name for it
            letters = FOR_SHARES if body.op == "exp" else FOR_RESPONSIBILITIES
            if (name := self.glossary.name(share, letters, inside)) is None:
                return None
            share = name
        return Passage(
            "logarithm of a sum",
            [(inside._replace(node=body.args[0]) if body.op == "exp" else inside, mul(g, share))],
            {},
        )

    def _expect(self, site: Site, g: Term) -> Flow:
        body, *given = site.node.args
        context = self.dependence.context
        if any(map(self.live, given)):
            raise no_rule("a mean under a condition that moves")
        random = context.random | {name for name in context.reach(site.node) if context.random & context.below(name)}
        if not g.is_scalar and random & context.reach(g):
            raise no_rule("the mean of an array, inside another mean")
        outside, inside = (g, ONE) if g.is_scalar else (ONE, g)
        return [(Site(body, (Range("expect", tuple(given), random, outside), *site.ranges)), inside)]

    def _divergence(self, site: Site, g: Term) -> Flow:
        first, second = site.node.args
        name = variable_of(first, second, self.names)
        inside = (Range("average", (name, first)), *site.ranges)
        own, other = (log_density(name, law, moved=self.live) for law in (first, second))
        ratio = apply("log", build.div(own.args[0], other.args[0]))
        return [(Site(own, inside), mul(g, ratio)), (Site(other, inside), build.neg(g))]

    def averages_out(self, site: Site, g: Term) -> bool:
        """Whether this is a constant times the score of the law that it is averaged over, whose mean is zero."""
        if site.node.op != "log" or not site.ranges or (mean := site.ranges[0]).op != "average":
            return False
        name, law = mean.args
        return name not in g.free and law.data != "uniform" and site.node == log_density(name, law)
