"""Reads the files that `replay`, `send` and `preview` are given."""
