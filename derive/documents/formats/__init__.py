"""A scanner for each kind of file, which gives its marks."""
