"""Repeating a test under plans of disorder: the plans, the search, and carrying a plan out."""
