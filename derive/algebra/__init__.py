"""Exact algebra on terms, in two forms that share the operator table and what `properties` reads from the facts.

`simplifier` rewrites a term and keeps its matrix notation and its author's order, for a reader. `normal` multiplies it
out entry by entry, which decides equality, and is several times too long to read.
"""
