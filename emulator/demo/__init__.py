"""`agents-emulator demo`."""
