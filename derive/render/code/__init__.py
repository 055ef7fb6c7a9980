"""Terms as NumPy and PyTorch code."""
