"""The scheduler and workers that a run starts, and the key that they share."""
