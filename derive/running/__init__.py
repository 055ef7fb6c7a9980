"""Many files, over many processes."""
