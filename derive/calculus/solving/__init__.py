"""Holes that are neither derivatives nor update rules: equations, optima, expansions and plain expressions."""
