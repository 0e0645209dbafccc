"""The scenario format: reading it with line numbers, its models, templates and checks."""
