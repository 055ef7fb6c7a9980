"""The small edit, or the unstated condition, that makes a false claim true."""
