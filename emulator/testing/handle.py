"""`Emulator`: one world, the same whether its server runs in this process or in a container."""

from __future__ import annotations

import os
import secrets
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar
from urllib.parse import quote

import anyio.to_thread

from emulator.base import forks
from emulator.schema.control import DEFAULT_TIMEOUT
from emulator.testing import offline, sdk
from emulator.testing.control_client import Connections, EmulatorError, WaitTimeoutError
from emulator.testing.scenario_sources import ScenarioSource, bundles_for, config_in
from emulator.testing.turn import ToolResult, Turn

if TYPE_CHECKING:
    from anthropic import Anthropic, AsyncAnthropic

    from emulator.testing.functions import Functions

__all__ = ["Emulator", "EmulatorError", "ThreadState", "ToolResult", "Turn", "WaitTimeoutError"]

Event = dict[str, Any]
F = TypeVar("F", bound=Callable[[Turn], object])


@dataclass(frozen=True)
class ThreadState:
    """A thread at the moment when it was asked for."""

    id: str
    name: str
    """The thread's `as` name, or else its agent's."""
    agent_name: str
    session_id: str
    is_primary: bool
    status: str
    stop_reason: dict[str, Any] | None
    """Why the thread is idle, as its last idle event gave it."""
    line: str | None
    """The `file:line` of the step that the thread is at."""
    waits_for: list[str]


class Emulator:
    """A private server on loopback, with these scenarios loaded.

    Keywords are settings, such as `timing` or `seed`, and override those of every scenario.
    Wherever a method takes `thread`, that is an id, an `as` name or an agent's name, and the
    default is the primary. `session` is an id, or the name of a scenario for all the sessions
    that play it. It is needed only to tell several apart.
    """

    url: str
    api_key: str
    _start: Callable[[], object]
    _functions: Functions | None = None

    def __init__(self, *scenarios: ScenarioSource, **settings: Any) -> None:
        from emulator.testing.in_process import local_server

        with ExitStack() as stack:
            server = stack.enter_context(local_server())
            connections = Connections(server.url)
            stack.callback(connections.close)
            stack.enter_context(offline.leaving_alone(server.url))
            self._attach(connections, "emulator")

            def start() -> None:
                self.configure(**settings)
                self._load(bundles_for(scenarios))

            self._start = start
            start()
            self._cleanup.push(stack.pop_all())

    @classmethod
    def connect(cls, url: str, api_key: str | None = None) -> Self:
        """A new world on a running server, freed by `close`; or the one that `api_key` reaches."""
        connections = Connections(url)
        self = cls._on(connections, api_key or f"emu-{secrets.token_hex(8)}")
        with ExitStack() as stack:
            stack.callback(connections.close)
            health = self._call("GET", "health")
            if not (isinstance(health, dict) and health.get("status") == "ok"):
                raise EmulatorError(f"{self.url} is not an emulator: it has no health route")
            stack.enter_context(offline.leaving_alone(self.url))
            self._cleanup.push(stack.pop_all())
        if api_key is None:
            self._cleanup.callback(self._call, "DELETE", "world")
        return self

    @classmethod
    def _on(cls, connections: Connections, api_key: str) -> Self:
        self = cls.__new__(cls)
        self._attach(connections, api_key)
        return self

    def _attach(self, connections: Connections, api_key: str) -> None:
        self.url, self.api_key = connections.url, api_key
        self._connections, self._cleanup = connections, ExitStack()
        self._start = lambda: None
        forks.watch(self)

    def _after_fork(self) -> None:
        """The child needs clients of its own, and closing it must not end the parent's world."""
        self._parents_cleanup = self._cleanup.pop_all()
        self._cleanup.callback(self._connections.close)
        for name in ("client", "async_client", "_functions"):
            vars(self).pop(name, None)

    def close(self) -> None:
        """End the world or the private server, and raise what an agent's function has raised."""
        with self._cleanup:
            self._stop_functions()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Reaching the world

    @property
    def env(self) -> dict[str, str]:
        """The environment variables that point an SDK here, for a subprocess."""
        return sdk.variables_for(self.url, self.api_key)

    @cached_property
    def client(self) -> Anthropic:
        client: Anthropic = sdk.make_client(self.url, self.api_key, is_async=False)
        self._cleanup.callback(client.close)
        return client

    @cached_property
    def async_client(self) -> AsyncAnthropic:
        client: AsyncAnthropic = sdk.make_client(self.url, self.api_key, is_async=True)
        self._cleanup.callback(sdk.close_async_client, client)
        return client

    def environment_key(self, environment_id: str) -> str:
        """The key with which a worker serves this self-hosted environment."""
        return str(self._call("POST", f"environments/{quote(environment_id, safe='')}/key")["key"])

    # Steering the world

    def webhook(self, url: str, *, secret: str | None = None) -> str:
        """Send this world's webhooks to the URL from now on. Returns the signing secret."""
        return str(self._call("POST", "webhooks", url=url, secret=secret)["secret"])

    def send_webhook(self, type: str, id: str, **other_ids: str) -> None:
        """Send a webhook that no request causes, such as `agent.deleted`."""
        self._call("POST", "webhooks/send", type=type, id=id, **other_ids)

    def push(self, *scenarios: ScenarioSource, exclude: str | Iterable[str] = ()) -> None:
        """Load scenarios into every world of the server, present and future."""
        pushed = self._call("POST", "push", bundles=bundles_for(scenarios, exclude))
        for warning in pushed["warnings"]:
            warnings.warn(warning, stacklevel=2)

    def load(
        self, scenario: ScenarioSource, /, *, exclude: str | Iterable[str] = (), **settings: Any
    ) -> None:
        """Load a file, a folder of files or a dict, in place of any scenario of the same name.

        `exclude` has globs for what to skip in a folder.
        """
        self._load(bundles_for([scenario], exclude), **settings)

    def _load(self, bundles: list[dict[str, Any]], /, **settings: Any) -> None:
        for bundle in bundles:
            for warning in self._call("POST", "bundles", **bundle, settings=settings)["warnings"]:
                warnings.warn(warning, stacklevel=3)

    def agent(
        self,
        name: str,
        *,
        id: str | None = None,
        config: Mapping[str, Any] | str | os.PathLike[str] | None = None,
        grades: Sequence[str | Mapping[str, Any]] | None = None,
    ) -> Callable[[F], F]:
        """A decorator: the function plays this agent, and gets a `Turn` for each message.

        The name and the keywords are those of an entry in a scenario.
        """
        if not isinstance(name, str):
            raise EmulatorError('expected the agent\'s name, as in @emulator.agent("name")')
        if isinstance(config, str | os.PathLike):
            config = config_in(config)

        def play(function: F) -> F:
            from emulator.testing.functions import Functions

            self._functions = self._functions or Functions(self._call)
            self._functions.add(name, function, id=id, config=config, grades=grades)
            return function

        return play

    def _stop_functions(self) -> None:
        if self._functions:
            self._functions.stop()

    def activate(self, name: str) -> None:
        """Make new sessions prefer this loaded scenario."""
        self._call("POST", f"scenarios/{_segment(name, 'scenario')}/activate")

    def unload(self, name: str) -> None:
        """Remove a scenario, with its faults and what it declares. Its sessions play on."""
        self._call("DELETE", f"scenarios/{_segment(name, 'scenario')}")

    def configure(self, **settings: Any) -> None:
        """Override settings of every scenario, for the sessions that are created from now on."""
        if settings:
            self._call("POST", "settings", **settings)

    def release(self, *names: str, session: str | None = None) -> None:
        """Open these holds. They stay open until `close_hold`."""
        for name in names:
            self._call("POST", _hold(name, "release"), session=session)

    def close_hold(self, *names: str, session: str | None = None) -> None:
        for name in names:
            self._call("POST", _hold(name, "close"), session=session)

    def fault(self, *, session: str | None = None, **keys: Any) -> None:
        """Add a fault, with the keys that it has in a scenario."""
        self._call("POST", "faults", session=session, **keys)

    def clear_faults(self, *, session: str | None = None) -> None:
        """Remove the faults, also those of scenarios, and end the outages that they have begun."""
        self._call("DELETE", "faults", session=session)

    def advance(self, seconds: float) -> None:
        """Move the world's clock on, and run what falls due."""
        self._call("POST", "clock/advance", seconds=seconds)

    def reset(self) -> None:
        """Return the world to its start, with the scenarios and settings that it began with."""
        self._stop_functions()
        self._call("POST", "reset")
        self._start()

    # Waiting for the world

    def wait_held(
        self, *names: str, session: str | None = None, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        """Block until a thread is at each of these holds."""
        for name in names:
            self._call("POST", _hold(name, "wait"), session=session, timeout=timeout)

    def wait_for(
        self,
        type: str,
        *,
        thread: str | None = None,
        count: int = 1,
        session: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Event:
        """Block until the thread's history holds `count` such events, and return that one."""
        where = {"thread": thread, "session": session}
        return dict(self._call("POST", "wait", type=type, count=count, timeout=timeout, **where))

    def wait_for_request(
        self,
        name: str,
        *,
        count: int = 1,
        session: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> dict[str, Any]:
        """Block until the journal holds `count` such calls, and return that one."""
        wanted = {"name": name, "count": count, "session": session}
        return dict(self._call("POST", "requests/wait", timeout=timeout, **wanted))

    async def async_wait_held(
        self, *names: str, session: str | None = None, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        wait = partial(self.wait_held, *names, session=session, timeout=timeout)
        await anyio.to_thread.run_sync(wait, abandon_on_cancel=True)

    async def async_wait_for(
        self,
        type: str,
        *,
        thread: str | None = None,
        count: int = 1,
        session: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Event:
        wait = partial(
            self.wait_for, type, thread=thread, count=count, session=session, timeout=timeout
        )
        return await anyio.to_thread.run_sync(wait, abandon_on_cancel=True)

    async def async_wait_for_request(
        self,
        name: str,
        *,
        count: int = 1,
        session: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> dict[str, Any]:
        wait = partial(self.wait_for_request, name, count=count, session=session, timeout=timeout)
        return await anyio.to_thread.run_sync(wait, abandon_on_cancel=True)

    # Looking at the world

    def thread(self, name: str | None = None, *, session: str | None = None) -> ThreadState:
        return _thread_state(self._list("threads", thread=name or "primary", session=session)[0])

    def threads(self, *, session: str | None = None) -> list[ThreadState]:
        return [_thread_state(each) for each in self._list("threads", session=session)]

    def events(
        self, type: str | None = None, *, thread: str | None = None, session: str | None = None
    ) -> list[Event]:
        """The thread's history, as its stream showed it."""
        return self._list("events", type=type, thread=thread, session=session)

    def sent(self, type: str | None = None, *, session: str | None = None) -> list[Event]:
        """The events that clients sent and the emulator accepted, as they were sent."""
        return self._list("sent", type=type, session=session)

    def requests(
        self, name: str | None = None, *, session: str | None = None
    ) -> list[dict[str, Any]]:
        """The journal of API calls. `name` is an SDK method, such as `sessions.create`."""
        return self._list("requests", name=name, session=session)

    def timeline(
        self, *, session: str | None = None, normalized: bool = False
    ) -> list[dict[str, Any]]:
        """The requests and all threads' events, in order. `normalized` suits a snapshot test."""
        return self._list("timeline", session=session, normalized="true" if normalized else None)

    def webhooks(
        self, type: str | None = None, *, timeout: float = DEFAULT_TIMEOUT
    ) -> list[dict[str, Any]]:
        """The deliveries, once no attempt is under way, or as they stand after the timeout."""
        self._call("POST", "webhooks/wait", timeout=timeout)
        return self._list("webhooks", type=type)

    def files(self, *, session: str | None = None) -> dict[str, str]:
        """What scripts have written in the session, by path."""
        return {each["path"]: each["content"] for each in self._list("files", session=session)}

    @property
    def warnings(self) -> list[dict[str, str]]:
        """Mistakes of the client that the service would let pass, each a `code` and a `message`."""
        return list(self.diagnosis()["warnings"])

    def diagnosis(self, *, session: str | None = None) -> dict[str, Any]:
        """`errors`, `warnings`, and `sessions` with what each thread waits for."""
        return dict(self._call("GET", "diagnosis", session=session))

    def report(self, *, session: str | None = None) -> str:
        """The diagnosis as text, with each thread's timeline."""
        return str(self._call("GET", "report", session=session))

    def verdict(
        self, *, fail_on: str | Iterable[str] = (), scope: Literal["server", "world"] = "server"
    ) -> str:
        """Raise if a world in the scope has had an error, or a warning that `fail_on` names."""
        codes = fail_on if isinstance(fail_on, str) else ",".join(fail_on)
        return str(self._call("GET", "verdict", fail_on=codes, scope=scope)).rstrip()

    def worlds(self) -> list[dict[str, Any]]:
        """The server's worlds, the most recently used first."""
        return self._list("worlds")

    def _list(self, path: str, **arguments: str | None) -> list[dict[str, Any]]:
        return list(self._call("GET", path, **arguments)["data"])

    def _call(self, method: str, path: str, /, **arguments: Any) -> Any:
        __tracebackhide__ = True
        while True:
            paused = self._functions and self._functions.times_paused
            try:
                return self._connections.call(self.api_key, method, path, arguments)
            except EmulatorError as error:
                # A wait starts again if an agent's function has been at a breakpoint meanwhile.
                was_paused = self._functions and self._functions.times_paused > (paused or 0)
                if not (was_paused and isinstance(error, WaitTimeoutError)):
                    raise error.with_traceback(None) from None  # The test's own line matters.


def _hold(name: str, action: str) -> str:
    return f"holds/{_segment(name, 'hold')}/{action}"


def _segment(name: str, noun: str) -> str:
    if not isinstance(name, str):
        raise EmulatorError(f"expected each {noun}'s name as an argument of its own, not {name!r}")
    return quote(name, safe="")


def _thread_state(data: dict[str, Any]) -> ThreadState:
    # A newer server in a container may send more.
    return ThreadState(**{field.name: data[field.name] for field in fields(ThreadState)})
