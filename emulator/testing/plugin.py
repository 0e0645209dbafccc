"""Keeps `-p emulator.testing.plugin` working."""

pytest_plugins = ["pytest_agents_emulator"]
