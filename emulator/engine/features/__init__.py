"""The parts of a session that keep their own state. Each is a `state.Feature`."""
