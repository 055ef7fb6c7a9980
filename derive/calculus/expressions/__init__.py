"""Other forms of an expression: written out, simplified, or with its integrals and limits evaluated."""
