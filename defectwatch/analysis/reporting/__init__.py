"""The arithmetic of reports: from tallies to rows."""
