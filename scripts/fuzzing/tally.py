"""What a run has tried, and the faults that it has found."""

import contextlib
import logging
import traceback
from collections import Counter
from collections.abc import Iterator

_SHOWN = 1500
# Where the app reports the exception behind a 500, and the event loop one in a timer or task.
_LOGGERS = ("emulator", "asyncio")


class Tally(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.counts: Counter[str] = Counter()
        self.accepted_routes: set[str] = set()
        self.faults: dict[str, str] = {}
        """The first example of each kind."""
        self.inputs: dict[str, object] = {}
        """What is being tried, to be shown with a fault."""

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        self.inputs.clear()
        for name in _LOGGERS:
            logging.getLogger(name).addHandler(self)
        try:
            yield
        except Exception as error:
            self.crash(error)
        finally:
            for name in _LOGGERS:
                logging.getLogger(name).removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            self.crash(record.exc_info[1])
        else:
            self.fault(record.getMessage())

    def crash(self, error: BaseException) -> None:
        frames = traceback.extract_tb(error.__traceback__)
        last = ([frame for frame in frames if "site-packages" not in frame.filename] or frames)[-1]
        trace = "".join(traceback.format_exception(error, limit=-6, chain=False))
        self.fault(f"{type(error).__name__} at {last.filename}:{last.lineno}", trace[: _SHOWN * 2])

    def fault(self, kind: str, detail: str = "") -> None:
        self.counts["faults"] += 1
        if kind not in self.faults:
            shown = [f"{name}: {_shown(value)}" for name, value in self.inputs.items()]
            text = "\n".join([kind, *shown, detail])
            self.faults[kind] = text.encode(errors="backslashreplace").decode()

    def summary(self) -> str:
        counts = {"faults": 0, **self.counts}
        if self.accepted_routes:
            counts["routes that accepted"] = len(self.accepted_routes)
        return ", ".join(f"{name}: {count}" for name, count in sorted(counts.items()))


def _shown(value: object) -> str:
    try:
        return repr(value)[:_SHOWN]
    except (ValueError, RecursionError):
        return "(too large to show)"
