"""Numbers and arrays at two precisions: floats, and as many digits as it takes."""
