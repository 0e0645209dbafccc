"""Errors, by who is at fault: the client's request, or the scenario. Any other is our bug."""

from collections.abc import Iterable
from dataclasses import dataclass

from emulator.base.text import printable
from emulator.base.wire import Json

OWN_WORDS = "emulator: "
"""Starts whatever the emulator says in a place where the service speaks."""

_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


class ApiError(Exception):
    """A refused request.

    `text` is what the service would say and `hint` what only the emulator can. Either may be
    left out. `code` is the `error_code` that SDKs pick an exception class by.
    """

    forbids_retry = True
    """SDKs retry 408, 409 and 5xx by themselves, unless a header tells them not to."""

    def __init__(
        self, text: str = "", *, status: int = 400, hint: str = "", code: str | None = None
    ) -> None:
        super().__init__("\n".join(filter(None, [text, hint and OWN_WORDS + hint])))
        self.status, self.hint = status, hint
        self.code = code

    def view(self) -> Json:
        fallback = "api_error" if self.status >= 500 else "invalid_request_error"
        error: Json = {"type": _ERROR_TYPES.get(self.status, fallback), "message": str(self)}
        if self.code:
            error["details"] = {"error_code": self.code}
        return error


class RetriedConflictError(ApiError):
    """A 409 that the service sends without that header, so that SDKs try again in vain."""

    forbids_retry = False

    def __init__(self, text: str, *, hint: str = "") -> None:
        super().__init__(text, status=409, hint=hint)


class ConflictError(ApiError):
    """A 409 with an error type of its own, and sometimes more keys."""

    def __init__(self, text: str, **fields: str) -> None:
        super().__init__(text, status=409)
        self._fields = fields

    def view(self) -> Json:
        return super().view() | self._fields


@dataclass(frozen=True, order=True, slots=True)
class Where:
    """A place in a scenario. One given as data has no lines, so `file` holds its keys instead."""

    file: str
    line: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True, order=True, slots=True)
class Problem:
    where: Where
    message: str

    def __str__(self) -> str:
        return printable(f"{self.where}: {self.message}")

    def as_warning(self) -> str:
        return printable(f"{self.where}: warning: {self.message}")


class ScenarioError(Exception):
    """A scenario that cannot be loaded or played. Each line reads `file:line: problem`."""

    def __init__(self, problems: Iterable[Problem], warnings: Iterable[Problem] = ()) -> None:
        self.problems, self.warnings = sorted(set(problems)), sorted(set(warnings))
        super().__init__("\n".join(map(str, self.problems)))

    @classmethod
    def at(cls, where: Where, message: str) -> "ScenarioError":
        return cls([Problem(where, message)])
