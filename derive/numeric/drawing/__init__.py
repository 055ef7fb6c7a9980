"""Values for the names and functions that have no definition."""
