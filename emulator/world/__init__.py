"""A world is one isolated account, which ties resources, scenarios and the engine together."""
