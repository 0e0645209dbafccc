"""What a world's findings mean for its test: the checks, the failures, the report, the verdict."""
