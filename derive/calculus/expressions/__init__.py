"""Holes that ask for an expression to be worked out."""
