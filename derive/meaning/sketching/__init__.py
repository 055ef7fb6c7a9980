"""Formulas as sketches, for steps that follow from earlier ones whatever their parts stand for."""
