"""The compiled core. docs/architecture.md is its map."""
