"""The `Emulator` handle, and what is behind the pytest plugin."""
