"""A step judged by what it changes: the rest of its two sides need not be understood."""
