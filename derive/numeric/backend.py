"""Moved: import these from `derive.numeric.evaluate`."""

from derive.numeric.arithmetic.values import UndefinedError, Value

__all__ = ["UndefinedError", "Value"]
