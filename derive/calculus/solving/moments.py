"""Means, variances and divergences, from the moments of named laws, or in terms of means and variances."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

from derive.algebra.simplifier import Simplifier
from derive.algebra.state import links, peel
from derive.calculus.expectations import Moments, normal_divergence
from derive.calculus.expressions.written import with_definitions
from derive.calculus.gradient import differentiate
from derive.calculus.solving.linear import linear_form
from derive.core import build
from derive.core.context import Context, conjuncts, names_in
from derive.core.laws import LAWS, law
from derive.core.operators import apply
from derive.core.term import HALF, ONE, TWO, ZERO, E, Term
from derive.errors import DeriveError

MEANS = frozenset({"expect", "average", "divergence"})


def with_means(term: Term, context: Context) -> Term:
    """Inner means first. One that has no other form stays."""
    return _Means(context).visit(term)


def with_what_laws_need(context: Context, *terms: Term) -> Context:
    laws = (node for own in (*context.facts, *terms) for node in own.walk() if node.op == "law")
    return context.assuming(*(need for own in laws for need in LAWS[own.name].requires(*own.args)))


def as_peak(term: Term, context: Context) -> Term | None:
    """The mean of a normal posterior, as the point where the product of the densities is greatest."""
    if term.op != "expect" or term.args[0].op != "sym" or not term.args[1:]:
        return None
    laws = _Means(context).laws_around(term.args[0], term.args[1:])
    if len(laws) < 2 or with_means(term, context) == term:
        return None
    return Term("argmax", (build.mul(*(build.pdf(*pair) for pair in laws.items())), term.args[0]), None, term.shape)


class _Means:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.facts = [part for fact in context.facts for part in conjuncts(fact)]
        self.simplifier = Simplifier(with_what_laws_need(context))
        self._done: dict[Term, Term] = {}

    def visit(self, node: Term) -> Term:
        if node.op in ("diff", "at") or not any(part.op in MEANS for part in node.walk()):
            return node
        if node not in self._done:
            inner = node.with_args(tuple(map(self.visit, node.args)))
            self._done[node] = (self._closed(inner) if node.op in MEANS else None) or inner
        return self._done[node]

    def _derivative(self, body: Term, name: Term) -> Term:
        return differentiate(build.diff(body, name), Context())

    def _closed(self, node: Term) -> Term | None:
        try:
            if node.op == "divergence":
                return self._divergence(*node.args)
            if node.op == "average":
                return self._average(*node.args)
            body = with_definitions(node.args[0], self.context, self._is_random)
            return self._given(body, node.args[1:]) if node.args[1:] else self._mean(body)
        except DeriveError:
            return None

    def _divergence(self, first: Term, second: Term) -> Term | None:
        if first.op != "law" or second.op != "law":
            return None
        if first.name == second.name == "normal":
            return normal_divergence(first, second)
        name = build.sym(build.fresh_index(first.free | second.free, "kxz").name, shape=first.shape)
        own, other = (LAWS[each.name].log_density(name, *each.args) for each in (first, second))
        return self._average(self.simplifier.normal(build.sub(own, other)), name, first)

    def _average(self, body: Term, name: Term, own: Term) -> Term | None:
        if own.op != "law":
            return None
        logs = (node for node in body.walk() if node.op == "log" and node.args[0].op == "pdf")
        pairs = ((node, *node.args[0].args) for node in logs)
        body = build.substitute(
            body, {node: LAWS[of.name].log_density(x, *of.args) for node, x, of in pairs if of.op == "law"}
        )
        body = build.substitute(
            body, {node: apply("exp", node.args[1]) for node in body.walk() if node.op == "pow" and node.args[0] == E}
        )
        if outer := self._of_an_outer_product(body, name, own):
            return outer
        if own.name == "bernoulli":
            (chance,), (one, zero) = own.args, (build.substitute(body, {name: value}) for value in (ONE, ZERO))
            return Moments(name, own, self._derivative)(body) or build.add(
                build.mul(chance, one), build.mul(build.sub(ONE, chance), zero)
            )
        if own.name == "categorical":
            return build.over("sum", build.mul(build.entry(own.args[0], name), body), name, ONE, own.args[0].rows)
        return Moments(name, own, self._derivative)(body)

    def _of_an_outer_product(self, body: Term, name: Term, own: Term) -> Term | None:
        """Of two vectors that are linear in the name, as in a covariance."""
        scalars, array = peel(body)
        chain = (
            links(array) if body.is_matrix and name.is_vector and all(name not in each.free for each in scalars) else ()
        )
        for place in (place for place, link in enumerate(chain[:-1], 1) if link.cols == ONE):
            vectors = (
                build.matmul(*chain[:place]),
                self.simplifier.normal(build.transpose(build.matmul(*chain[place:]))),
            )
            first, second = (self._derivative(vector, name) for vector in vectors)
            if name not in first.free | second.free:
                spread = build.matmul(first, LAWS[own.name].variance(*own.args), build.transpose(second))
                return build.add(
                    build.substitute(body, {name: LAWS[own.name].mean(*own.args)}), build.mul(*scalars, spread)
                )
        return None

    def _is_random(self, term: Term) -> bool:
        return not self.context.random.isdisjoint(self.context.reach(term))

    def _atoms(self, term: Term) -> Iterator[Term]:
        """The random names and calls in it, outside any mean."""
        if term.op in ("sym", "call", "entrywise") and self._is_random(term):
            yield term
        elif term.op != "expect" or term.args[1:]:
            yield from (atom for arg in term.args for atom in self._atoms(arg))

    def _law_of(self, name: Term) -> Term | None:
        stated = [fact.args for fact in self.facts if fact.op == "follows" and name.op == "sym"]
        for member, own in sorted(stated, key=lambda pair: pair[0] != name):
            if member == name or (
                member.op == "sym" and member.name == name.name and all(i.op == "sym" for i in member.args)
            ):
                return build.substitute(own, dict(zip(member.args, name.args, strict=True)))
        return None

    def _are_apart(self, first: Term, second: Term) -> bool:
        groups = (
            [set(names_in(group)) for group in fact.args] for fact in self.facts if fact.op == "apart" and not fact.data
        )
        return any(
            first.name in one and second.name in other
            for own in groups
            for one in own
            for other in own
            if one is not other or (first.name == second.name and len(own) == 1)
        )

    def _mean(self, body: Term) -> Term | None:
        """Names with a law are taken out one by one, those that hang on others first."""
        atoms = list(dict.fromkeys(self._atoms(body)))
        if not atoms:
            return body
        if body.op == "add" or (body.op == "sum" and not self._is_random(body.args[3])):
            parts = body.args if body.op == "add" else body.args[:1]
            means = (self._mean(part) or build.expect(part) for part in parts)
            return body.with_args((*means, *body.args[len(parts) :]))
        if body.op == "mul" and len(random := [factor for factor in body.args if any(self._atoms(factor))]) == 1:
            mean = self._mean(random[0]) or build.expect(random[0])
            return build.mul(*(mean if factor is random[0] else factor for factor in body.args))
        for name in atoms:
            own = self._law_of(name)
            is_plain = own is not None and name.free <= body.free
            if (
                own
                and is_plain
                and all(other == name or other in own.free or self._are_apart(name, other) for other in atoms)
            ):
                stand_in = build.sym("the value", shape=name.shape)
                if inner := self._average(_outside_means(body, {name: stand_in}), stand_in, own):
                    return self._mean(self.simplifier.normal(inner)) or build.expect(inner)
        return self._of_a_quadratic(body, atoms)

    def _moment(self, term: Term) -> Term:
        """A mean that the facts may give."""
        wanted = self.simplifier.normal(term)
        for fact in self.facts:
            if fact.op == "rel" and fact.data == "=" and self.simplifier.normal(fact.args[0]) == wanted:
                return fact.args[1]
        return term

    def _of_a_quadratic(self, body: Term, atoms: list[Term]) -> Term | None:
        """Its value at the means, plus the covariances times half its second derivatives: bias² and variance."""
        if any(not atom.free <= body.free for atom in atoms):
            return self._of_independent_terms(body)
        names = {atom: build.sym(f"atom {place}", shape=atom.shape) for place, atom in enumerate(atoms)}
        plain = _outside_means(body, names)
        means = {atom: self._first_moment(atom) for atom in atoms}
        parts = [build.substitute(plain, {names[atom]: means[atom] for atom in atoms})]
        for first, second in combinations_with_replacement(atoms, 2):
            if first.is_matrix or second.is_matrix or not (body.is_scalar or first.is_scalar):
                return None
            curvature = self.simplifier.shorten(self._derivative(self._derivative(plain, names[first]), names[second]))
            if not curvature.free.isdisjoint(names.values()):
                return None
            if (
                curvature.op != "zeros"
                and curvature != ZERO
                and (first == second or not self._are_apart(first, second))
            ):
                parts.append(build.mul(HALF if first == second else ONE, self._spread(first, second, curvature)))
        return build.add(*parts)

    def _first_moment(self, atom: Term) -> Term:
        own = self._law_of(atom)
        return (own and own.op == "law" and self._mean(LAWS[own.name].mean(*own.args))) or self._moment(
            build.expect(atom)
        )

    def _spread(self, first: Term, second: Term, curvature: Term) -> Term:
        own = self._law_of(first)
        if first == second and own and own.op == "law" and not self._is_random(own):
            product = build.matmul(curvature, LAWS[own.name].variance(*own.args))
            return product if first.is_scalar else apply("trace", product)
        left, right = (build.sub(atom, build.expect(atom)) for atom in (first, second))
        if first.is_scalar and second.is_scalar:
            return build.mul(curvature, self._moment(build.expect(build.mul(left, right))))
        scalars, matrix = peel(curvature)
        if first == second and matrix.op == "identity":
            return build.mul(*scalars, build.expect(build.power(apply("norm", left, TWO), TWO)))
        return build.expect(build.matmul(build.transpose(left), curvature, right))

    def _of_independent_terms(self, body: Term) -> Term | None:
        """A formula in one sum of independent terms, which is then a random name with a known mean and variance."""
        sums = [node for node in body.walk() if node.op == "sum" and node.is_scalar and any(self._atoms(node))]
        members = list(dict.fromkeys(self._atoms(body)))
        if len(sums) != 1 or len(members) != 1 or not body.is_scalar or not self._are_apart(members[0], members[0]):
            return None
        (total,), name = sums, build.sym("the sum")
        plain = _outside_means(body, {total: name})
        curvature = self.simplifier.shorten(self._derivative(self._derivative(plain, name), name))
        mean = self._mean(total.args[0])
        spread = mean and self._mean(build.power(build.sub(total.args[0], mean), TWO))
        if name in curvature.free or mean is None or spread is None or members[0].args != total.args[1:2]:
            return None
        expected, variance = (total.with_args((own, *total.args[1:])) for own in (mean, spread))
        return build.add(build.substitute(plain, {name: expected}), build.mul(HALF, curvature, variance))

    def laws_around(self, body: Term, given: tuple[Term, ...]) -> dict[Term, Term]:
        """The law of the one name in the body that is not given, and then those of the given names that hang on it."""
        hidden = [atom for atom in dict.fromkeys(self._atoms(body)) if atom not in given]
        if len(hidden) != 1 or any(own.op != "sym" for own in given) or (prior := self._law_of(hidden[0])) is None:
            return {}
        (name,) = hidden
        laws = {name: prior, **{own: of for own in given if (of := self._law_of(own)) and name in of.free}}
        is_closed = all(atom in (name, *given) for of in laws.values() for atom in self._atoms(of))
        return laws if is_closed and (len(laws) == 1 or all(of.data == "normal" for of in laws.values())) else {}

    def _given(self, body: Term, given: tuple[Term, ...]) -> Term | None:
        """Where the laws are normal and their means linear, so is the posterior."""
        laws = self.laws_around(body, given)
        if len(laws) < 2:
            return self._average(body, *next(iter(laws.items()))) if laws else None
        name = next(iter(laws))
        log_density = build.add(*(LAWS["normal"].log_density(own, *of.args) for own, of in laws.items()))
        linear = linear_form(build.neg(self._derivative(log_density, name)), name, self.simplifier)
        if linear is None:
            return None
        spread = build.div(build.identity(name.rows) if linear.is_scalar else build.inverse(linear.left), linear.scale)
        return self._average(body, name, law("normal", linear.solution(self.simplifier), spread))


def _outside_means(term: Term, names: dict[Term, Term]) -> Term:
    if term in names or (term.op == "expect" and not term.args[1:]):
        return names.get(term, term)
    return term.with_args(tuple(_outside_means(arg, names) for arg in term.args))
