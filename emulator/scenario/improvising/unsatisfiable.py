"""What the makers of samples raise."""


class UnsatisfiableError(Exception):
    """No value was found that satisfies this keyword of a schema."""

    def __init__(self, keyword: str, path: str, reason: str = "") -> None:
        super().__init__(f'"{keyword}" at {path}' + (f" ({reason})" if reason else ""))
