"""How each kind of term is evaluated: one rule an op, from a term to a closure."""
