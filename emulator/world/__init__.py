"""One isolated account. It ties resources, scenarios and the engine together."""
