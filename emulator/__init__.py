"""A local, scriptable emulator of the Claude Managed Agents API."""
