"""The API's resources, a module each, on one collection type."""
