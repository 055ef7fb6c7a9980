"""Minimisers and solutions in closed form."""
