"""A second derivation, by SymPy alone: each array is written out at a small size, and differentiated by entries."""
