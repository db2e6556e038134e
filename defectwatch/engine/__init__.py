"""`Plant`, and all that it does to a line: repeats, counters, panels, counting and alerts."""
