"""Which names are arrays, and of what sizes."""
