"""Verdicts: each step is checked by itself, and a ledger then weighs what was found."""
