"""Meeting what is assumed: by construction, by drawing within bounds, and last by solving."""
