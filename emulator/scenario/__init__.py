"""The scenario format: reading it with line numbers, its checks, and the player of its scripts."""
