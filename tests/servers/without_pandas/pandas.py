"""Hides pandas, which only the notebook's tests need, from the services that tests start.

They then run as they are installed, where Arrow finds no pandas to load.
"""

raise ImportError("pandas is no dependency of the service")
