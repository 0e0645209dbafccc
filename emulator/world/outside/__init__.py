"""Agents that are played from outside the server: by a test's function, or by hand."""
