"""Settings from a plant's history."""
