"""An agent with no script: what it does follows from its configuration and the seed."""
