"""A document as a list of steps, each with its role and with what was known at its place."""
