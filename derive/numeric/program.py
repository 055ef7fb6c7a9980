"""Terms compiled to closures, which run on either back end."""

from derive.numeric.evaluation.compiler import Compiler, name_of
from derive.numeric.probability import densities, expectations
from derive.numeric.rules import endless, folds, moves, names, operations, optimising

__all__ = ["Program", "name_of"]


class Program(Compiler):
    """A compiler that has a rule for every op. A later table may refine a rule of an earlier one."""

    RULES = (
        operations.RULES | names.RULES | folds.RULES | moves.RULES | endless.RULES | optimising.RULES
        | expectations.RULES | densities.RULES
    )  # fmt: skip
