"""`Turn`: what an agent's function is given. Each step of a script is one of its methods."""

import json
import sys
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from types import FrameType
from typing import Any, Literal, Required, TypedDict

from pydantic_core import PydanticSerializationError, to_jsonable_python

from emulator.base.text import canonical, quoted
from emulator.testing.control_client import EmulatorError

Json = dict[str, Any]
Text = str | Mapping[str, Any]
"""A mapping becomes JSON."""
Duration = float | str
"""Seconds, or text such as `250ms`."""
Permission = Literal["allow", "ask", "deny"]
Output = Text | Sequence[Mapping[str, Any]]
"""A list is content blocks."""
Tasks = Mapping[str, Any]
"""`{NAME: task, ...}`, or the long form `{agent, task, as, copies, wait, inline}`."""


class ToolCall(TypedDict, total=False):
    name: Required[str]
    input: Mapping[str, Any] | None
    server: str | None
    result: Output | None
    is_error: bool
    expect: Permission | None
    writes: Mapping[str, str | bytes] | None


class TurnStopped(BaseException):
    """Unwinds a function. Like `KeyboardInterrupt`, it passes through `except Exception`."""


@dataclass(frozen=True)
class ToolResult:
    """What a call has returned."""

    name: str
    text: str
    content: list[Json]
    is_error: bool
    denied: bool
    """The client or the tool's policy did not allow the call. It is then an error too."""

    def json(self) -> Any:
        __tracebackhide__ = True
        try:
            return json.loads(self.text)
        except ValueError:
            problem = f"the result of {quoted(self.name)} is no JSON: {quoted(self.text, 200)}"
            raise EmulatorError(problem) from None


class Turn:
    """One message to an agent. A method returns once its step is done, and takes text literally.

    If the turn is interrupted, or its thread archived, the method unwinds the function instead.
    """

    def __init__(self, call: Callable[..., Any], view: Json) -> None:
        self.message: str = view["message"]
        """The text of the message that began the turn."""
        self.name: str = view["name"]
        """The thread's `as` name, or else its agent's."""
        self.agent: Json = view["agent"]
        """The agent's configuration, as the API shows it."""
        self.thread_id: str = view["thread_id"]
        self.session_id: str = view["session_id"]
        self.index: int = view["index"]
        """The thread's number among copies, from 1."""
        self.is_primary: bool = view["is_primary"]
        self.is_revision: bool = view["is_revision"]
        """The message repeats an outcome's description, because the grader wants more."""
        self._call, self._view = call, view

    # Speaking

    def say(self, text: Text, *, hold: str | None = None, sleep: Duration | None = None) -> None:
        """With `hold` or `sleep`, the preview streams at once, and the message after the wait."""
        pauses = _stated(hold=hold, sleep=sleep)
        self._take({"say": text}, *({key: value} for key, value in pauses.items()))

    def think(self) -> None:
        self._take("think")

    def report(self, text: Text) -> None:
        """End a child's turn with a message to the coordinator."""
        self._take({"report": text})

    def tell(self, text: Text) -> None:
        """Send the coordinator a message, and go on."""
        self._take({"tell": text})

    # Tools

    def tool(
        self,
        name: str,
        input: Mapping[str, Any] | None = None,
        *,
        server: str | None = None,
        result: Output | None = None,
        is_error: bool = False,
        expect: Permission | None = None,
        writes: Mapping[str, str | bytes] | None = None,
    ) -> ToolResult:
        """If the service runs the tool, it returns `result` and leaves `writes`, by path."""
        call = ToolCall(name=name, input=input, server=server, expect=expect)
        call |= {"result": result, "is_error": is_error, "writes": writes}
        return self.tools(call)[0]

    def tools(self, *calls: ToolCall) -> list[ToolResult]:
        """Parallel calls, each a dict of the arguments of `tool`. The results are in call order."""
        self._take({"tool": _calls(calls)})
        return self._results()

    # Other agents

    def delegate(self, *tasks: Tasks) -> dict[str, str]:
        """Start a thread for each task, and return the reports that it waits for, by name."""
        self._take({"delegate": tasks})
        return self._reports_of(_names(tasks))

    def follow_up(self, *tasks: Tasks) -> dict[str, str]:
        """Like `delegate`, but for threads that exist."""
        self._take({"follow_up": tasks})
        return self._reports_of(_names(tasks))

    def wait(self, *names: str) -> dict[str, str]:
        """The step `await`: wait for these reports or workflow runs, or else for all."""
        self._take({"await": names} if names else "await")
        return self._reports_of(names or list(self._view["reports"]))

    def reports(self, name: str) -> list[str]:
        """The reports under this name that have come in, one for each copy."""
        return [each["text"] for each in self._view["reports"].get(canonical(name), ()) if each]

    def advise(self, text: Text, *, hold: str | None = None, fails: bool = False) -> None:
        """Consult the advisor, which answers with this text."""
        self._take({"advise": _stated(text=text, hold=hold, fails=fails)})

    def workflow(
        self,
        name: str,
        phases: Sequence[Mapping[str, Any]] = (),
        *,
        description: str | None = None,
        wait: bool = True,
        timeout: Duration | None = None,
    ) -> str | None:
        """Start a run. Returns `completed`, `stopped` or the error's message, if it has ended."""
        keys = _stated(description=description, wait=wait, timeout=timeout)
        self._take({"workflow": {"name": name, "phases": phases, **keys}})
        return self._reports_of([name]).get(name)

    def stop_workflow(self, name: str) -> None:
        self._take({"stop_workflow": name})

    # Waiting and failing

    def hold(self, name: str) -> None:
        """Stay `running` until the test releases this hold."""
        self._take({"hold": name})

    def sleep(self, duration: Duration) -> None:
        """Stay `running` for this long on the world's clock, which the test can advance."""
        self._take({"sleep": duration})

    def error(
        self,
        type: str = "unknown_error",
        *,
        message: str | None = None,
        retry: Literal["retrying", "exhausted", "terminal"] | None = None,
        retry_after: Duration | None = None,
        **own_fields: str | int,
    ) -> None:
        """A `session.error`, which ends the turn unless it is `retrying`."""
        keys = _stated(message=message, retry=retry, retry_after=retry_after)
        self._take({"error": {"type": type, **keys, **own_fields}})

    def refuse(self, *, category: str | None = None, explanation: str | None = None) -> None:
        """End the turn with a refusal."""
        keys = _stated(category=category, explanation=explanation)
        self._take({"refuse": keys} if keys else "refuse")

    # The rest

    def together(
        self,
        *,
        tools: Sequence[ToolCall] = (),
        delegate: Tasks | Sequence[Tasks] = (),
        follow_up: Tasks | Sequence[Tasks] = (),
        tell: Text | None = None,
    ) -> list[ToolResult]:
        """Take these steps in one reply of the model. `reports` then has the threads' reports."""
        steps = {"tool": _calls(tools), "delegate": delegate, "follow_up": follow_up, "tell": tell}
        self._take({"together": [{key: value} for key, value in steps.items() if value]})
        return self._results()

    def improvise(self) -> None:
        """Call each tool and ask each member, then say what came back. A child reports it."""
        self._take("improvise")

    def next_request(self) -> None:
        """End the model request, and start another."""
        self._take("next_request")

    def compact(self) -> None:
        self._take("compact")

    def usage(
        self,
        *,
        input_tokens: int = 0,
        output_tokens: int = 0,
        cache_creation_input_tokens: int = 0,
        cache_read_input_tokens: int = 0,
    ) -> None:
        """The token counts of this model request."""
        tokens = {
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
            "cache_creation_input_tokens": cache_creation_input_tokens,
            "cache_read_input_tokens": cache_read_input_tokens,
        }
        self._take({"usage": tokens})

    def emit(self, event: Mapping[str, Any]) -> None:
        """A raw event, with at least a `type`."""
        self._take({"emit": event})

    def _take(self, *steps: object) -> None:
        __tracebackhide__ = True
        path = f"turns/{self._view['id']}"
        self._view = self._call("POST", f"{path}/steps", steps=plain(steps), at=_caller())
        while self._view["state"] == "busy":
            self._view = self._call("POST", f"{path}/wait")
        if self._view["state"] == "stopped":
            raise TurnStopped

    def _results(self) -> list[ToolResult]:
        keys = [field.name for field in fields(ToolResult)]  # A newer server may send more.
        return [ToolResult(**{key: each[key] for key in keys}) for each in self._view["results"]]

    def _reports_of(self, names: Sequence[str]) -> dict[str, str]:
        """The reports of copies are joined by newlines, as in a script."""
        reports = self._view["reports"]
        complete = (name for name in names if all(reports.get(canonical(name), [None])))
        return {name: "\n".join(filter(None, self.reports(name))) for name in complete}


def place(file: str, line: int) -> str:
    """A short `file:line`, which a terminal can open."""
    path, here = Path(file), Path.cwd()
    return f"{path.relative_to(here) if path.is_relative_to(here) else path}:{line}"


def _caller() -> str:
    frame: FrameType = sys._getframe()
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    return place(frame.f_code.co_filename, frame.f_lineno)


def plain(value: object) -> Any:
    """The value in JSON's own types, which a date, a set or a pydantic model also has."""
    __tracebackhide__ = True
    try:
        data = to_jsonable_python(value, fallback=_as_dict)
        json.dumps(data, allow_nan=False)
    except (ValueError, PydanticSerializationError) as error:
        raise EmulatorError(f"JSON cannot carry this: {error}") from None
    return data


def _as_dict(value: object) -> Json:
    if not isinstance(value, Mapping):
        raise ValueError(repr(value))
    return dict(value)


def _stated(**keys: object) -> Json:
    return {key: value for key, value in keys.items() if value is not None}


def _calls(calls: Sequence[ToolCall]) -> list[object]:
    return [_tool_call(**call) if isinstance(call, Mapping) else call for call in calls]


def _tool_call(writes: Mapping[str, str | bytes] | None = None, **keys: object) -> Json:
    files = [
        {
            "path": path,
            "base64": b64encode(data.encode() if isinstance(data, str) else data).decode(),
        }
        for path, data in (writes or {}).items()
    ]
    return _stated(**keys, writes=files or None)


def _names(tasks: Sequence[Tasks]) -> list[str]:
    names = []
    for each in tasks:
        is_long = "agent" in each and "task" in each
        names += [each.get("as", each["agent"])] if is_long else list(each)
    return names
