"""Counts by line, quarter hour, product, tags and defect type: what reports are made from."""
