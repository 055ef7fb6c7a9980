"""The rewriting rules of the simplifier."""
