"""Definitions that every textbook shares, so that a slip in one shows though nothing on its page contradicts it."""
