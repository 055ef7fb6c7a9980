"""Terms as SymPy expressions, for the Python API and for the second derivation in a report."""
