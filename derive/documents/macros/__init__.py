"""Where macros are defined, and their expansion."""
