"""Answers to questions about counts, in figures, words and pictures."""
