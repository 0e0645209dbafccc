"""The policies that answer a world's choices as a plan directs."""
