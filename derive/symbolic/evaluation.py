"""A term as a function of NumPy arrays."""

import inspect
import pickle
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from derive.calculus.expressions.names import inputs
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import DeriveError
from derive.notation.latex.printer import to_latex
from derive.numeric.evaluate import Evaluator
from derive.render.code.names import Identifiers, plain_name
from derive.symbolic.operations import resolve
from derive.symbolic.reading import Reader


@lru_cache
def unpickled_function(data: bytes) -> Callable[..., Any]:
    """What the code from `sympy.lambdify` calls, with the bytes that a `Formula` has put in it."""
    return as_function(*pickle.loads(data))


def as_function(term: Term, context: Context, chosen: Sequence[Term]) -> Callable[..., Any]:
    """It takes the `chosen` names first, and then the others in alphabetical order."""
    if len(set(chosen)) < len(chosen) or any(name.op != "sym" for name in chosen):
        raise DeriveError("the parameters must be names, each given once")
    needed = inputs(term, context)
    sizes = {size for name in needed for size in name.shape}
    indices = {index for name in needed for arg in name.args for index in arg.free}
    order = [*chosen, *(name for name in needed if name not in (*chosen, *sizes, *indices))]
    identifiers = Identifiers()
    labels = {identifiers.new(plain_name(name)): name for name in dict.fromkeys([*order, *needed])}
    used = context.reach(term, *sizes, *term.shape)
    evaluator = Evaluator([term], context)
    reader = Reader()
    reader.context = context

    def function(*arguments: Any, **named: Any) -> Any:
        if len(arguments) > len(order):
            raise DeriveError(f"this function takes {', '.join(list(labels)[: len(order)]) or 'no arguments'}")
        values = dict(zip(order, arguments, strict=False))
        for label, value in named.items():
            name = labels[label] if label in labels else resolve(label, term, reader)
            if name in values or name not in labels.values():
                why = "is given twice" if name in values else f"is none of {', '.join(labels)}"
                raise DeriveError(f"the argument {label} {why}")
            values[name] = value
        if any(map(callable, values.values())):
            raise DeriveError("the arguments of this function are numbers or arrays")
        (result,) = evaluator({name: value for name, value in values.items() if name.data in used})
        return result.ravel() if term.is_vector else result

    plain = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(label, plain) for label in list(labels)[: len(order)]])
    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__doc__ = to_latex(term)
    return function
