"""The imitated API."""
