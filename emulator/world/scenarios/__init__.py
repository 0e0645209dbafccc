"""Scenarios in a world: checking them, choosing one, and the records that they declare."""
