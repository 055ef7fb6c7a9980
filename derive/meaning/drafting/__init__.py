"""Syntax to drafts: what is applied to what, and how far each operator reaches. Nothing has a shape yet."""
