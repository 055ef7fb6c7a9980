r"""Derive, check and typeset the mathematics of machine learning.

>>> import derive
>>> derive.grad(r"\frac{\lambda}{2m} \|w\|^2", wrt="w", let=[r"w \in \mathbb{R}^n"]).latex
'\\frac{\\lambda}{m} w'

Each name is imported when it is first used, so `import derive` itself costs next to nothing.
"""

from importlib import import_module

TYPE_CHECKING = False  # as `typing` has it, without the cost of importing that
if TYPE_CHECKING:
    from derive.api.functions import check, check_files, grad, parse, report, to_numpy, to_sympy
    from derive.api.results import Gradient, Result, Results, Step
    from derive.errors import DeriveError
    from derive.matching.assertion import assert_matches

__all__ = [
    "DeriveError",
    "Gradient",
    "Result",
    "Results",
    "Step",
    "assert_matches",
    "check",
    "check_files",
    "grad",
    "parse",
    "report",
    "to_numpy",
    "to_sympy",
]

_MODULES = {
    **dict.fromkeys(__all__, "api.functions"),
    **dict.fromkeys(("Gradient", "Result", "Results", "Step"), "api.results"),
    "DeriveError": "errors",
    "assert_matches": "matching.assertion",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version("derive-math")
        if name not in _MODULES:
            raise AttributeError(f"module 'derive' has no attribute {name!r}")
        return getattr(import_module(f"derive.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
