"""Moved: import these from `derive.numeric.evaluation.definitions`."""

from derive.numeric.evaluation.definitions import Rule, split_offset

__all__ = ["Rule", "split_offset"]
