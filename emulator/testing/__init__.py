"""The `Emulator` handle, and the pytest plugin."""
