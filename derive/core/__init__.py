"""Terms, their shapes and their context: what every other layer shares."""
