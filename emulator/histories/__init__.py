"""`agents-emulator import`: from the events of a session to a scenario that replays it."""
