"""Sparse additive models, as a transform in front of the group solver."""
