"""Sessions as a resource of the API. Each record wraps one session of the engine."""
