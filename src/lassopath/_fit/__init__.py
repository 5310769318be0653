"""Fitted paths, and the functions that make them."""
