"""A client that drives the demo's scenario over HTTP, and narrates what each stream shows."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import IO
from urllib.request import ProxyHandler, Request, build_opener

import click

from emulator.base.wire import Json, encode, text_blocks
from emulator.server.api.headers import MANAGED_AGENTS, VERSIONS
from emulator.server.app import App
from emulator.server.serving import Server
from emulator.world.diagnosis.summary import summary
from emulator.world.scenarios.files import read_scenarios
from emulator.world.world import Setup

_HEADERS = {
    "content-type": "application/json",
    "x-api-key": "demo",
    "anthropic-version": VERSIONS[-1],
    "anthropic-beta": MANAGED_AGENTS,
}
_COLOURS = {"client": "yellow", "primary": "cyan", "reviewer": "green", "tester": "magenta"}
_IDLE = "session.thread_status_idle"


def play() -> None:
    scenarios = read_scenarios([Path(__file__).with_name("demo.yaml")]).scenarios
    with ExitStack() as stack:
        server = stack.enter_context(Server(App(Setup(tuple(scenarios.values())))))
        click.echo(f"An emulator runs at {server.url}. The first column names the stream.")
        _tell_story(_Client(server.url, stack))


def _tell_story(client: "_Client") -> None:
    _heading("1. The coordinator delegates. Each task is _sent on the primary stream...")
    client.send({"type": "user.message", "content": text_blocks("the login fix")})
    client.show("primary", until=_IDLE)

    _heading("   ...and _received on the child's own.")
    client.open_child("tester")
    client.show("tester", until="span.model_request_start")
    client.open_child("reviewer")
    client.show("reviewer", until=_IDLE)

    _heading("2. The reviewer's call needs approval, so the primary stream shows it too.")
    call = next(e for e in client.show("primary", until=_IDLE) if e["type"] == "agent.tool_use")

    _heading("3. An interrupt with a thread id stops the tester, and nobody else.")
    client.send({"type": "user.interrupt", "session_thread_id": client.threads["tester"]})
    client.show("tester", until=_IDLE)
    client.show("primary", until="session.status_idle")

    _heading("4. The approval names the call's sevt_ id. The report wakes the coordinator.")
    client.send({"type": "user.tool_confirmation", "tool_use_id": call["id"], "result": "allow"})
    client.show("reviewer", until=_IDLE)
    client.show("primary", until="session.status_idle")

    _heading("5. An idle thread can be archived.")
    client.archive("tester")
    client.show("primary", until="session.thread_status_terminated")

    _heading("Next, let the emulator find the bugs of a program, with no test and no scenario:")
    click.echo("   agents-emulator audit -- python app.py")
    click.echo("   A naive one to try is examples/python/naive.py in the repository, with the SDK.")


class _Client:
    def __init__(self, url: str, stack: ExitStack) -> None:
        self._url, self._stack = url, stack
        self._without_proxy = build_opener(ProxyHandler({}))
        session = self._post("/v1/sessions", {"agent": "agent_lead", "environment_id": "env_demo"})
        self._path = f"/v1/sessions/{session['id']}"
        self._streams = {"primary": self._open(f"{self._path}/events/stream")}
        self.threads: dict[str, str] = {}

    def open_child(self, name: str) -> None:
        self._streams[name] = self._open(f"{self._path}/threads/{self.threads[name]}/stream")

    def send(self, event: Json) -> None:
        self._print("client", f"sends {event['type']}", self._summary(event))
        self._post(f"{self._path}/events", {"events": [event]})

    def archive(self, name: str) -> None:
        thread = self._post(f"{self._path}/threads/{self.threads[name]}/archive", {})
        self._print("client", f"archives {name}", f"its status is now {thread['status']}")

    def show(self, stream: str, until: str) -> list[Json]:
        events: list[Json] = []
        while not events or events[-1]["type"] != until:
            if (line := next(self._streams[stream])).startswith(b"data: "):
                events.append(event := json.loads(line.removeprefix(b"data: ")))
                if event["type"] == "session.thread_created":
                    self.threads[event["agent_name"]] = event["session_thread_id"]
                self._print(stream, event["type"], self._summary(event))
        return events

    def _summary(self, event: Json) -> str:
        return summary(event, {thread_id: name for name, thread_id in self.threads.items()})

    def _open(self, path: str, body: bytes | None = None) -> IO[bytes]:
        request = Request(self._url + path, body, _HEADERS)
        response: IO[bytes] = self._without_proxy.open(request, timeout=30)
        return self._stack.enter_context(response)

    def _post(self, path: str, body: Json) -> Json:
        return dict(json.load(self._open(path, encode(body))))

    @staticmethod
    def _print(source: str, what: str, detail: str) -> None:
        line = click.style(f"{what:<33} {detail}".rstrip(), dim=what.startswith("span."))
        click.echo(f"   {click.style(f'{source:<8}', fg=_COLOURS[source])} | {line}")


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)
