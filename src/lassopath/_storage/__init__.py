"""Saving and loading fits, in the format that docs/saving.md describes."""

from .archive import load, save

__all__ = ["load", "save"]
