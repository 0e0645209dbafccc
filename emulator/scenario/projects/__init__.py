"""Reading a repository whose resources are files for Anthropic's `ant apply`, by its lock."""
