"""What became of a file's latest save under `--watch`, for the inspector to show."""

from dataclasses import dataclass, field

from emulator.base.clock import format_time
from emulator.base.errors import Problem
from emulator.base.wire import Json


@dataclass(frozen=True)
class Save:
    file: str
    number: int
    """It counts the saves of all files."""
    saved_at: int
    problems: list[Problem] = field(default_factory=list)
    """With any, nothing was loaded from this save."""
    warnings: list[Problem] = field(default_factory=list)
    loaded: list[str] = field(default_factory=list)
    """The scenarios that are made of this file."""
    in_use: int | None = None
    """When the version in use was saved. None if no version has loaded."""

    def view(self) -> Json:
        return {
            "file": self.file,
            "number": self.number,
            "saved_at": format_time(self.saved_at),
            "problems": [_view(each) for each in self.problems],
            "warnings": [_view(each) for each in self.warnings],
            "loaded": self.loaded,
            "in_use": None if self.in_use is None else format_time(self.in_use),
        }


def _view(problem: Problem) -> Json:
    return {"file": problem.where.file, "line": problem.where.line, "message": problem.message}
