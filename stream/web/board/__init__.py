"""The board and the report: the same pages, filled from the store or from a replayed file."""
