"""Drafts to terms, once every name has its type."""
