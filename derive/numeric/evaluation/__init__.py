"""Terms compiled to closures, which run at one point or at many at once."""
