"""Looking for a point at which a relation fails."""
