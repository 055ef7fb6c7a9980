"""Finding points that meet the facts, and at which a formula is defined."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import TypeVar

from derive.core.build import num, substitute, sym
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import LimitError
from derive.numeric import styles
from derive.numeric.backend import FLOATS, ImpreciseError, UndefinedError, Value
from derive.numeric.evaluate import to_floats
from derive.numeric.facts import Facts, conjuncts, connected
from derive.numeric.frames import Budget, Frame
from derive.numeric.points import Point, Space, UnmetError
from derive.numeric.program import Program, name_of
from derive.numeric.roles import find_roles
from derive.numeric.settling import Settler
from derive.numeric.styles import FADES, Cure, Style

PATIENCE = 60
PATIENCE_SHARE = 0.06

Found = TypeVar("Found")
Use = Callable[[Settler, Frame], Found]


class Sampler:
    """`used` are the facts that bear on the terms. `troubles` counts why points were passed over."""

    def __init__(self, terms: Sequence[Term], context: Context, seed: str, steps: int) -> None:
        program = Program(context, terms)
        self.used = connected(context, program)
        self.program = Program(context, [*terms, *self.used]) if self.used else program
        roles = find_roles(self.program)
        facts = Facts([part for fact in self.used for part in conjuncts(fact)], context, roles.dimensions)
        self.space = Space(self.program, roles, facts, Budget(steps), len(terms))
        self.random = Random(seed)
        self.cures: dict[str, Cure] = {}
        self.troubles: Counter[str] = Counter()
        self.limit: LimitError | None = None
        self.was_met = False
        self._has_found = False
        self._misses = 0
        self.is_constant = False  # there is nothing to draw, so one point says it all

    def find(self, style: Style, turn: int, attempts: int, use: Use[Found]) -> tuple[Found, Point] | None:
        """What `use` makes of a point of that style, moved into the claim's domain if need be."""
        # A cure that is kept for good would hide the part of the domain that it leaves out.
        cures = {name: cure for name, cure in self.cures.items() if cure in FADES or self.random.random() < 0.7}
        plain, small = styles.PLAIN, styles.SMALL
        if style.only_size:
            plain, small = (replace(other, only_size=style.only_size) for other in (plain, small))
        for attempt in range(attempts):
            if self.is_hopeless:
                break
            self._misses += 1
            if attempt == attempts // 2:
                cures = cures | self.cures  # what has worked before
            point = Point(self.space, style if attempt < 8 else plain, self.random, turn, cures)
            try:
                with self.program.running():
                    found = self.visit(point, use)
            except UnmetError as error:
                names = sorted(self.program.context.reach(*error.indefinite) - {*self.space.roles.dimensions})
                cures = cures | {name: self.random.choice(("definite", "definite", "positive")) for name in names}
                turn += attempt % 2
            except UndefinedError as error:
                self.troubles[str(error)] += 1
                if error.hint == "none":  # no other point will do better
                    self._misses += PATIENCE // 2
                cures = cures | self._cure(error)
                turn += error.hint == "size"
            except (OverflowError, ImpreciseError):
                self.troubles["the numbers are too large"] += 1
                style = small if attempt % 2 else plain
                turn += 1
            except LimitError as error:
                self.limit = error
                self.is_constant = not (point.cells or self._has_found)
                return None
            else:
                self.cures, self._has_found = cures, True
                self.is_constant = not point.cells and not point.choices and not self.space.facts.all
                return found, point
            if not point.cells:
                break
        return None

    def visit(self, point: Point, use: Use[Found]) -> Found:
        settler = Settler(point)
        frame = settler.settle()
        self.was_met = True
        return use(settler, frame)

    def _cure(self, error: UndefinedError) -> dict[str, Cure]:
        """New ranges for some of the names that took a function out of its domain."""
        roles, context = self.space.roles, self.program.context
        blamed = Program(context, error.blamed).nodes
        has_matrices = any(node.op in ("det", "matpow") for node in blamed)
        if error.hint == "size" or (has_matrices and len(roles.dimensions) > 1 and self.random.random() < 0.7):
            return dict.fromkeys(roles.dimensions, "size") if has_matrices or self.troubles[str(error)] > 2 else {}
        names = sorted(context.reach(*error.blamed) - {*context.definitions, *roles.dimensions, *roles.indices})
        kinds: list[Cure] = [error.hint] * 8 if error.hint not in ("", "none") else []
        if error.hint == "fading":
            return self._fade(error.blamed) or dict.fromkeys(names, self.random.choice(("positive", "above one")))
        kinds += ["positive"] * 4 + ["unit"] * 4 + ["above one", "negative"]
        for constant in [abs(node.data) for node in blamed if node.op == "num" and 1 < abs(node.data) < 1e100][:3]:
            kinds += [(float(constant), math.inf)] * 3 + [(-math.inf, -float(constant))] * 2
        if has_matrices:
            kinds += ["definite"] * 12
        cures = dict.fromkeys(names, self.random.choice(kinds))
        if len(error.blamed) > 1 and self.random.random() < 0.3:  # a negative base has whole powers
            return dict.fromkeys(sorted(context.reach(error.blamed[1]) & set(names)), "integer")
        if self.random.random() < 0.4:
            return {name: self.random.choice(kinds) for name in names if self.random.random() < 0.6}
        return cures

    def _fade(self, terms: Sequence[Term]) -> dict[str, Cure]:
        """Make the unknown functions in an integral die away, or fall if they are exponents."""
        nodes = Program(self.program.context, terms).nodes
        exponents = {name_of(node.args[0]) for node in nodes if node.op == "exp"}
        functions = [name_of(node) or "" for node in nodes if node.op in ("call", "entrywise")]
        free = [name for name in functions if name not in self.program.context.definitions]
        return {name: "falling" if name in exponents else "fading" for name in free}

    @property
    def is_hopeless(self) -> bool:
        """No point has been found, after many tries or much work."""
        is_costly = self._misses > 2 and self.space.budget.share_spent > PATIENCE_SHARE
        return not self._has_found and (self._misses >= PATIENCE or is_costly)

    @property
    def is_unsatisfiable(self) -> bool:
        return not self.was_met and not self.troubles

    def shortfall(self) -> str:
        """Why so few points were found. Raises the LimitError that stopped the search, if one did."""
        if self.limit:
            raise self.limit
        if self.is_unsatisfiable:
            return "no values were found that meet all the assumptions"
        trouble = f": {self.troubles.most_common(1)[0][0]}" if self.troubles else ""
        return f"too few points were found at which both sides are defined{trouble}"

    def values(self, point: Point) -> dict[Term, Value]:
        """Each free name that was drawn or is given by a fact, with numerals for its indices."""
        members = {node.data: node for node in self.program.nodes if node.op == "sym"}
        frame = point.start(FLOATS)
        values = {}
        pinned = [(name, ()) for name, domain in self.space.facts.domains.items() if domain.equals and "#" not in name]
        for name, indices in (*(key for key, part in point.cells if part is None), *pinned):
            member, numerals = members[name], tuple(map(num, indices))
            shape = substitute(member, dict(zip(member.args, numerals, strict=True))).shape
            term = sym(name, *numerals, shape=shape)
            with suppress(UndefinedError, ArithmeticError, ImpreciseError), self.program.running():
                values[term] = to_floats(self.program.code(term)(frame))
        return values
