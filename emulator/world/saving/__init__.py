"""Writing out what a world holds as the API's own objects, and reading it back."""
