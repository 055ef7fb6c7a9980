"""Simplification and normal forms."""
