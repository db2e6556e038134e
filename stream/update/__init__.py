"""From a batch to its commit."""
