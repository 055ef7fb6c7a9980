"""Normal forms of sketches: see `core.sketches`. Each of their forms is a kind of atom."""

from collections.abc import Callable, Hashable
from itertools import product
from math import prod
from typing import get_args

from derive.algebra.normal.forms import NIL, UNIT, Atom, Form, Monomial, NoFormError, Number, add_all, magnitude, single
from derive.algebra.normal.frames import Strategy
from derive.algebra.normal.functions import TOTAL
from derive.algebra.normal.lowering import Lowering
from derive.algebra.normal.matrices import Matrices
from derive.algebra.normal.signs import ANY, NONNEGATIVE, NONPOSITIVE, NOUGHT, POSITIVE, within
from derive.core.context import Context
from derive.core.sketches import INNER, Binding, Names, Sketched
from derive.core.term import Term

LINEAR = frozenset({"mean", "whole", "slope"})
BINDING = LINEAR | {"greatest", "best"}
ARITHMETIC = frozenset({"prime", "pi", "index", "group", "exp", "log", "pow", "abs", "sign", "larger"})
MAX_WORDS = 64


def names_under(form: Form) -> set[Hashable]:
    return {atom.data for atom in form.walk() if atom.kind == "name"}


class SketchRing(Matrices):
    names = Names()
    total_kinds = TOTAL | {*get_args(Sketched), *get_args(Binding)}

    def sketch(self, kind: str, label: Hashable, args: list[Form]) -> Form:
        if kind in LINEAR:
            return add_all([self._linear(kind, label, one, args[1:]).scaled(n) for one, n in args[0].terms.items()])
        if kind in ("greatest", "best"):
            return self._greatest(kind, label, *args)
        if kind in ("word", "turned"):
            return self._multilinear(kind, label, args)
        if kind == "larger":
            args = sorted(args, key=lambda arg: arg.order)
        if kind == "size" and str(label).startswith(("norm", "bars")) and not args[0]:
            return NIL
        if kind == "size" and str(label).startswith("norm"):
            scale, rest = self._scale_of(args[0])
            return self.times(self.abs(scale), single(self.atom(kind, label, rest, *args[1:])))
        if kind == "size" and str(label).startswith("bars") and len(args[0].terms) > 1:
            args = [min(args[0], -args[0], key=lambda arg: arg.order)]
        return single(self.atom(kind, label, *args))

    def remake(self, atom: Atom, args: list[Form]) -> Form:
        if atom.kind in BINDING or atom.kind in ("word", "turned", "larger", "size"):
            return self.sketch(atom.kind, atom.data, args)
        return super().remake(atom, args)

    def _signs_by_kind(self, atom: Atom) -> int:
        if atom.kind in ("size", "chance"):
            return NONNEGATIVE
        if atom.kind in BINDING - {"slope", "best"}:
            signs = self.signs(atom.args[0], thorough=False)
            return signs | NOUGHT if within(signs, NONNEGATIVE) or within(signs, NONPOSITIVE) else ANY
        if atom.kind == "larger":
            each = [self.signs(arg, thorough=False) for arg in atom.args]
            return next((signs for signs in sorted(each) if within(signs, NONNEGATIVE) and signs != NOUGHT), 0) | (
                NONNEGATIVE if NOUGHT in each else 0
            ) or (NONPOSITIVE if all(within(signs, NONPOSITIVE) for signs in each) else ANY)
        return super()._signs_by_kind(atom)

    def is_constant(self, atom: Atom, bound: set[Hashable] | None = None) -> bool:
        if atom.kind == "name":
            return atom.data in self.names.constants and atom.data not in (bound or ())
        return atom.kind in ARITHMETIC and all(self.is_constant(one, bound) for arg in atom.args for one in arg.atoms())

    def _is_scalar(self, atom: Atom) -> bool:
        return atom.kind in ("size", "chance") or atom.data in self.names.scalars or self.is_constant(atom)

    def _parted(self, monomial: Monomial, is_outside: Callable[[Atom], bool]) -> tuple[Form, Monomial]:
        outside = tuple(item for item in monomial if is_outside(item[0]))
        return Form({outside: 1}), tuple(item for item in monomial if item not in outside)

    def _scale_of(self, array: Form) -> tuple[Form, Form]:
        """A scalar, and an array that is the same for all its multiples."""
        parted = [self._parted(monomial, self._is_scalar) for monomial in array.terms]
        shared = parted[0][0] if all(outside == parted[0][0] for outside, _ in parted) else UNIT
        rest = (
            array if shared is UNIT else Form(dict(zip((own for _, own in parted), array.terms.values(), strict=True)))
        )
        lead = rest.terms[rest.lead]
        return shared.scaled(lead), self.times(rest, self.whole_power(UNIT.scaled(lead), -1))

    def _linear(self, kind: str, label: Hashable, monomial: Monomial, over: list[Form]) -> Form:
        bound, given = names_under(over[0]), {form.atom for form in over[1:]}

        def is_given(atom: Atom) -> bool:
            inner = [one for arg in atom.args for one in arg.atoms() if not self.is_constant(one, bound)]
            is_by_value = atom.kind in ARITHMETIC or atom.kind in ("function", "size")
            return atom in given or (is_by_value and bool(inner) and all(map(is_given, inner)))

        def is_outside(atom: Atom) -> bool:
            if kind == "slope":  # any name may depend on the variable
                return not atom.free and self.is_constant(atom, bound)
            return self.is_constant(atom, bound) or is_given(atom)

        outside, inside = self._parted(monomial, is_outside)
        if not inside and kind != "whole":
            return outside if kind == "mean" else NIL
        for atom, power in inside:
            sizes = (size for index in atom.bound for size in index.args) if atom.kind == "sum" else ()
            if atom.kind == "sum" and power == 1 and all(bound.isdisjoint(names_under(size)) for size in sizes):
                rest = Form({tuple(item for item in inside if item[0] is not atom): 1})
                body, indices = self.opened(atom, rest.free, *(form.free for form in over))
                return self.times(
                    outside, self.total(self.sketch(kind, label, [self.times(rest, body), *over]), indices)
                )
        return self.times(outside, single(self.atom(kind, label, Form({inside: 1}), *over)))

    def _greatest(self, kind: str, label: Hashable, body: Form, over: Form) -> Form:
        bound = names_under(over)
        parted = {one: self._parted(one, lambda atom: self.is_constant(atom, bound)) for one in body.terms}
        fixed = Form({one: value for one, value in body.terms.items() if not parted[one][1]})
        moving = body - fixed
        if not moving:
            return fixed if kind == "greatest" else single(self.atom(kind, label, NIL, over))
        scale = parted[moving.lead][0].scaled(magnitude(moving.terms[moving.lead]))
        if self.signs(scale) != POSITIVE:
            scale = UNIT
        rest = self.times(moving, self.whole_power(scale, -1))
        whole = single(self.atom(kind, label, rest, over))
        return whole if kind == "best" else fixed + self.times(scale, whole)

    def _multilinear(self, kind: str, label: Hashable, args: list[Form]) -> Form:
        if prod(len(arg.terms) for arg in args) > MAX_WORDS:
            raise NoFormError("too many terms")
        parts = []
        for chosen in product(*(arg.terms.items() for arg in args)):
            parted = [self._parted(monomial, self._is_scalar) for monomial, _ in chosen]
            value: Number = 1
            for _, factor in chosen:
                value = value * factor
            letters = [Form({inside: 1}) for _, inside in parted if inside or label]
            whole = self._word(label, letters) if kind == "word" else self._turned(letters[0]) if letters else UNIT
            parts.append(self.times(whole, *(outside for outside, _ in parted)).scaled(value))
        return add_all(parts)

    def _word(self, label: Hashable, letters: list[Form]) -> Form:
        if label == INNER:
            letters = sorted(letters, key=lambda form: form.order)
        if not label:  # only the plain product is associative
            letters = [one for form in letters for one in (form.atom.args if _is_word(form) and form.atom else [form])]
        return single(self.atom("word", label, *letters)) if len(letters) > 1 else letters[0] if letters else UNIT

    def _turned(self, letter: Form) -> Form:
        atom = letter.atom
        if atom and _is_word(letter):
            return self._word("", [self._turned(inner) for inner in reversed(atom.args)])
        return atom.args[0] if atom and atom.kind == "turned" else single(self.atom("turned", "", letter))


def _is_word(form: Form) -> bool:
    return form.atom is not None and form.atom.kind == "word" and not form.atom.data


class SketchLowering(Lowering):
    ring: SketchRing

    def __init__(self, names: Names, work: int) -> None:
        super().__init__(Context(), Strategy(work, wants_signs=True))
        self.ring = SketchRing(work)
        self.ring.names = names

    def lower_call(self, term: Term, i: Form, j: Form) -> Form:
        kind, _, label = term.name.partition(" ")
        with self.guarded(kind in BINDING or kind == "written"):
            return self.ring.sketch(kind, label, [self.ring.reduce_fractions(self.lower(arg)) for arg in term.args])
