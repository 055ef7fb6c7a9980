"""The earlier equations, inequalities and values that a claim may lean on."""
