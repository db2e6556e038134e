"""A report as text and as files."""
