"""Derivatives, limits, series, integrals and optima, from the values of a function alone."""
