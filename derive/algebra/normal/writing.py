"""From normal forms back to terms, in index notation."""

from derive.algebra.normal.forms import UNIT, Atom, Form, Monomial, NoFormError, Number, add_all
from derive.algebra.normal.frames import Frames
from derive.algebra.normal.signs import NEGATIVE, NONNEGATIVE, POSITIVE, within
from derive.core import build
from derive.core.operators import apply
from derive.core.term import ONE, PI, TRUE, E, Op, Term

_OVER: dict[str, Op] = {"sum": "sum", "prod": "prod", "maxover": "maxover", "minover": "minover"}


class Writer:
    """Raises NoFormError for an atom that has no plain spelling. `indices` names the free indices."""

    def __init__(self, frames: Frames, indices: dict[Atom, Term] | None = None) -> None:
        self.frames = frames
        self.indices = dict(indices or {})

    def term(self, form: Form) -> Term:
        return build.add(*(self.monomial(monomial, value) for monomial, value in form.terms.items()))

    def monomial(self, monomial: Monomial, value: Number = 1) -> Term:
        self.frames.ring.spend(1 + len(monomial))
        roots: dict[Number, int] = {}
        factors, exponent = [], []
        for atom, power in monomial:
            if atom.kind == "prime":
                roots[power] = roots.get(power, 1) * atom.number
            elif atom.kind == "exp":
                exponent.append(atom.args[0].scaled(power))
            elif atom.kind == "group" and power.denominator == 1 and self._reads_backwards(atom.args[0]):
                factors.append(build.power(self.term(-atom.args[0]), build.num(power)))
                value = -value if power % 2 else value
            else:
                factors.append(build.power(self.atom(atom), build.num(power)))
        if exponent:
            total = add_all(exponent)
            factors.append(E if total == UNIT else apply("exp", self.term(total)))
        numbers = [build.power(build.num(base), build.num(power)) for power, base in roots.items()]
        return build.mul(build.num(value), *numbers, *factors)

    def _as_written(self, form: Form) -> Form | None:
        """The form or its negative, whichever was met first."""
        return next((met for met in self.frames.frame.done.values() if met in (form, -form)), None)

    def _reads_backwards(self, form: Form) -> bool:
        signs = self.frames.ring.signs(form)
        return signs == NEGATIVE or (signs != POSITIVE and next(iter(form.terms.values())) < 0)

    def atom(self, atom: Atom) -> Term:
        kind = atom.kind
        if kind == "index":
            return self.indices[atom]
        if kind in _OVER:
            return self._bound(atom)
        if kind == "function":
            return self._function(atom)
        if kind in ("inverse", "symmetric inverse"):
            return build.entry(build.inverse(self._array(atom.args[2])), *map(self.term, atom.args[:2]))
        if kind == "det":
            return apply("det", self._array(atom.args[0]))
        args = [self.term(arg) for arg in atom.args]
        match kind:
            case "pi":
                return PI
            case "group":
                return args[0]
            case "name":
                return build.sym(str(atom.data), *args)
            case "entry" | "symmetric":
                array = self.frames.originals[atom.data]
                array = build.substitute(array, dict(zip(array.args, args[2:], strict=True)))
                return build.entry(Term("sym", tuple(args[2:]), array.data, array.shape), *args[:2])
            case "log":
                positive = within(self.frames.ring.signs(atom.args[0]), NONNEGATIVE)
                return apply("log", args[0] if positive else apply("abs", args[0]))
            case "pow":
                return build.power(*args)
            case "step" | "delta":
                return build.indicator(self.relation(atom.args[0], ">" if kind == "step" else "="))
            case "cases":
                return build.cases(args[1], build.rel(args[0], "=", ONE), args[2], TRUE)
            case "expect":
                return build.expect(args[0])
            case "abs" if (written := self._as_written(atom.args[0])) is not None:
                return apply("abs", self.term(written))
            case "abs" | "sign" | "sin" | "cos" | "operator":
                return apply(str(atom.data or kind), *args)
        raise NoFormError(f"no spelling for {kind}")

    def relation(self, form: Form, relation: str) -> Term:
        """`form relation 0`, with its negative terms moved to the right."""
        left = Form({monomial: value for monomial, value in form.terms.items() if value > 0})
        return build.rel(self.term(left), relation, self.term(left - form))

    def _name_indices(self, atom: Atom) -> list[Term]:
        taken = {build.sym(name) for name in self.frames.originals if isinstance(name, str)}
        taken |= {name for inner in atom.args[0].walk() if isinstance(inner.data, Term) for name in inner.data.free}
        taken |= {self.indices[index] for index in atom.free if index.kind == "index"}
        for index in atom.bound:
            self.indices[index] = build.fresh_index(frozenset(taken))
            taken.add(self.indices[index])
        return [self.indices[index] for index in atom.bound]

    def _bound(self, atom: Atom) -> Term:
        inner = Writer(self.frames, self.indices)
        names = inner._name_indices(atom)
        body = inner.term(atom.args[0])
        for name, index in reversed(list(zip(names, atom.bound, strict=True))):
            body = build.over(_OVER[atom.kind], body, name, ONE, self.term(index.args[0]))
        return body

    def _array(self, form: Form) -> Term:
        atom = form.atom
        if atom is None or atom.kind != "array":
            return self.term(form)
        inner = Writer(self.frames, self.indices)
        row, column = inner._name_indices(atom)
        rows, columns = (self.term(index.args[0]) for index in atom.bound)
        body = inner.term(atom.args[0])
        across = body if columns == ONE else build.transpose(build.stack(body, column, columns))
        return across if rows == ONE else build.stack(across, row, rows)

    def _function(self, atom: Atom) -> Term:
        i, j, *rest = atom.args
        original = atom.data if isinstance(atom.data, Term) else self.frames.originals.get(atom.data)
        if original is None:
            raise NoFormError("no spelling for this function")
        args = tuple(map(self._array, rest))
        if original is atom.data:
            whole = build.substitute(original, {build.sym(f"?{place}"): arg for place, arg in enumerate(args)})
        elif original.op == "entrywise":
            whole = build.entrywise(*original.data, *args)
        else:
            whole = build.call(original.data, *args, shape=original.shape)
        return build.entry(whole, self.term(i), self.term(j))
