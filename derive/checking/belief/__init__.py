"""How likely it is that a false step is a mistake."""
