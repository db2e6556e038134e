"""Where events come from. Each source is behind the interface in `source.py`."""
