"""Signs of normal forms by z3, over the reals.

Each atom that z3 has no word for is a variable, bound only by what is true of it. So "no counterexample" is a proof,
and a counterexample means nothing.
"""

import math
from fractions import Fraction
from functools import lru_cache
from itertools import combinations

from derive.algebra.normal.forms import Atom, Form, NoFormError, Number, single
from derive.algebra.normal.signs import ANY, NAMED, NEGATIVE, NONNEGATIVE, NONPOSITIVE, NOUGHT, POSITIVE, Signs

RESOURCE_LIMIT = 60_000
# z3 does not count all the work of nonlinear arithmetic against its limit, so the problem itself is kept small.
MAX_VARIABLES = 16
MAX_DEGREE = 8
MAX_TERMS = 120
MAX_BITS = 200

_COMPARISONS = {1: "<", 2: "=", 3: "<=", 4: ">", 5: "distinct", 6: ">="}
_BUILT_IN = {
    "group": "{0}",
    "abs": "(ite (>= {0} 0.0) {0} (- {0}))",
    "sign": "(ite (> {0} 0.0) 1.0 (ite (< {0} 0.0) (- 1.0) 0.0))",
    "step": "(ite (> {0} 0.0) 1.0 0.0)",
    "delta": "(ite (= {0} 0.0) 1.0 0.0)",
    "cases": "(ite (= {0} 1.0) {1} {2})",
}
PIECEWISE = frozenset(_BUILT_IN) - {"group"}


def always_has(ring: Signs, form: Form, signs: int) -> bool:
    """Whether the form has one of those signs wherever all that the ring has learnt holds, and that is somewhere."""
    return _first_that_holds(ring, form, [signs]) is not None


def narrowest_signs(ring: Signs, form: Form) -> int:
    return _first_that_holds(ring, form, [POSITIVE, NEGATIVE, NONNEGATIVE, NONPOSITIVE]) or ANY


def _first_that_holds(ring: Signs, form: Form, candidates: list[int]) -> int | None:
    try:
        problem = _Problem(ring)
        goal = problem.form(form)
        problem.add_lessons()
    except NoFormError:
        return None
    return _solved("".join(problem.lines), problem.is_linear, goal, tuple(candidates))


@lru_cache(maxsize=256)  # a context is slow to make, and a proof asks again as it drops each fact
def _solved(given: str, is_linear: bool, goal: str, candidates: tuple[int, ...]) -> int | None:
    import z3

    context = z3.Context()  # a new one, so that no answer depends on earlier questions

    def answer(*extra: str) -> str:
        solver = z3.SimpleSolver(context) if is_linear else z3.Tactic("qfnra-nlsat", context).solver()
        solver.set("rlimit", RESOURCE_LIMIT)
        try:
            solver.from_string("".join([given, *(f"(assert {line})" for line in extra)]))
            return str(solver.check())
        except z3.Z3Exception:
            return "unknown"

    for signs in candidates:
        if answer(f"(not {_has(goal, signs)})") == "unsat":
            return signs if answer() == "sat" else None
    return None


def _has(value: str, signs: int) -> str:
    return "true" if signs == ANY else f"({_COMPARISONS[signs]} {value} 0.0)"


def _number(value: Number) -> str:
    if max(value.numerator.bit_length(), value.denominator.bit_length()) > MAX_BITS:
        raise NoFormError("too large a number")
    size = f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
    return f"(- {size})" if value < 0 else size


class _Problem:
    """SMT-LIB text. It holds only numbers and names of our own making."""

    def __init__(self, ring: Signs) -> None:
        self.ring = ring
        self.lines: list[str] = []
        self._names: dict[tuple[Atom, int], str] = {}
        self._variables = 0
        self._terms = 0
        self.is_linear = True

    def assume(self, condition: str) -> None:
        self.lines.append(f"(assert {condition})")

    def add_lessons(self) -> None:
        """What was learnt of the atoms in play, and then of the atoms in that. Inner indices may have no value."""
        pending = [
            lesson
            for lesson in self.ring.lessons
            if all(atom.kind != "index" or atom.number in (0, 1) for atom in lesson[0].free)
        ]
        while near := [lesson for lesson in pending if any(map(self._is_in_play, lesson[0].walk()))]:
            for form, signs in near:
                pending.remove((form, signs))
                self.assume(_has(self.form(form), signs))
        for kind in ("exp", "log"):
            atoms = [atom for atom, root in self._names if atom.kind == kind and root == 1]
            for one, other in combinations(atoms, 2):
                (a, fa), (b, fb) = ((self._argument(atom), self.atom(atom)) for atom in (one, other))
                self.assume(f"(and (= (< {a} {b}) (< {fa} {fb})) (= (= {a} {b}) (= {fa} {fb})))")

    def _is_in_play(self, atom: Atom) -> bool:
        return (atom, 1) in self._names

    def form(self, form: Form) -> str:
        self._terms += len(form.terms)
        parts = []
        for monomial, value in form.terms.items():
            if self._terms > MAX_TERMS or sum(abs(power.numerator) for _, power in monomial) > MAX_DEGREE:
                raise NoFormError("too large a problem")
            self.is_linear &= len(monomial) < 2 and all(power == 1 for _, power in monomial)
            factors = [self._power(atom, power) for atom, power in monomial]
            parts.append(f"(* 1.0 {_number(value)} {' '.join(factors)})")
        return f"(+ 0.0 0.0 {' '.join(parts)})"

    def _power(self, atom: Atom, power: Number) -> str:
        return " ".join(
            [self._root(atom, power.denominator if power > 0 else -power.denominator)] * abs(power.numerator)
        )

    def _variable(self) -> str:
        self._variables += 1
        if self._variables > MAX_VARIABLES:
            raise NoFormError("too large a problem")
        self.lines.append(f"(declare-const v{self._variables} Real)")
        return f"v{self._variables}"

    def _root(self, atom: Atom, degree: int) -> str:
        """The atom to the power 1/degree. Where that is undefined, it may be anything."""
        if degree == 1:
            return self.atom(atom)
        if degree > MAX_DEGREE:
            raise NoFormError("too large a problem")
        if (atom, degree) not in self._names:
            base = self._root(atom, 1 if degree > 0 else -degree)
            name = self._names[atom, degree] = self._variable()
            if degree < 0:
                self.assume(f"(or (= {base} 0.0) (= (* {name} {base}) 1.0))")
            else:
                self.assume(f"(or (< {base} 0.0) (and (>= {name} 0.0) (= (* {' '.join([name] * degree)}) {base})))")
        return self._names[atom, degree]

    def atom(self, atom: Atom) -> str:
        if (atom, 1) not in self._names:
            if atom.kind in _BUILT_IN:
                value = _BUILT_IN[atom.kind].format(*map(self.form, atom.args))
                self.lines.append(f"(define-fun a{atom.serial} () Real {value})")
                self._names[atom, 1] = f"a{atom.serial}"
            elif atom.kind == "prime":
                self._names[atom, 1] = _number(atom.number)
            else:
                self._names[atom, 1] = self._variable()
                self._describe(atom, self._names[atom, 1])
        return self._names[atom, 1]

    def _argument(self, atom: Atom) -> str:
        value = self.form(atom.args[0])
        return _BUILT_IN["abs"].format(value) if atom.kind == "log" else value

    def _describe(self, atom: Atom, name: str) -> None:
        self.is_linear &= atom.kind not in ("exp", "log", "sin") and atom.data not in self.ring.unit
        self.assume(_has(name, self.ring.atom_signs(atom) or NOUGHT))
        if (value := _approximately(atom)) is not None:
            low, high = (Fraction(math.floor(value * 10**9) + step, 10**9) for step in (-1, 2))
            self.assume(f"(< {_number(low)} {name} {_number(high)})")
        elif atom.kind == "exp":
            u = self._argument(atom)
            self.assume(f"(ite (= {u} 0.0) (= {name} 1.0) (and (> {name} (+ 1.0 {u})) (< (* {name} (- 1.0 {u})) 1.0)))")
        elif atom.kind == "log":
            u = self._argument(atom)
            bounds = f"(and (< {name} (- {u} 1.0)) (> (* {name} {u}) (- {u} 1.0)))"
            self.assume(f"(or (= {u} 0.0) (ite (= {u} 1.0) (= {name} 0.0) {bounds}))")
        elif atom.kind == "sin":
            cosine = self.atom(self.ring.atom("cos", None, *atom.args))
            self.assume(f"(= (+ (* {name} {name}) (* {cosine} {cosine})) 1.0)")
        elif atom.kind == "cos":
            self.assume(f"(<= (- 1.0) {name} 1.0)")
        elif atom.kind in NAMED:
            self._describe_member(atom, name)

    def _describe_member(self, atom: Atom, name: str) -> None:
        if atom.data in self.ring.binary:
            self.assume(f"(or (= {name} 0.0) (= {name} 1.0))")
        if atom.data in self.ring.unit:
            self.assume(f"(= (* {name} {name}) 1.0)")
        member = self.ring.member(atom.data)
        for form, signs in list(self.ring.lessons):
            if scale := form.terms.get(member.lead):
                self.assume(_has(self.form(form + (single(atom) - member).scaled(scale)), signs))


def _approximately(atom: Atom) -> float | None:
    """The value of π, e or the logarithm of a number, all of which a float holds to far better than 1e-9."""
    value = atom.args[0].value if atom.args else None
    if atom.kind == "pi":
        return math.pi
    if atom.kind == "exp" and value == 1:
        return math.e
    return math.log(abs(value.numerator)) if atom.kind == "log" and value and value.denominator == 1 else None
