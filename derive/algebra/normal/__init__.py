"""Normal forms and the solver. Nothing here knows how to differentiate."""
