"""Data frames in and out, for notebooks."""
