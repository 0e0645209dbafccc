"""Sessions as a resource, around those of the engine."""
