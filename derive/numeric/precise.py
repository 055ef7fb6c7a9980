"""Moved to `derive.numeric.arithmetic.precise`."""

from derive.numeric.arithmetic.precise import Precise

__all__ = ["Precise"]
