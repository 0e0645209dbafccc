"""One session in a world of its own, with no socket and a clock that stands still."""

import textwrap
from contextlib import contextmanager

from anthropic.types.beta import BetaManagedAgentsSession
from anthropic.types.beta.sessions import BetaManagedAgentsSessionThread

from emulator.base.clock import Clock
from emulator.engine import inputs, pauses, stopping
from emulator.engine.features.patience import Patience
from emulator.engine.state import Thread
from emulator.engine.status import UNKNOWN_EVENT
from emulator.engine.views import thread_view
from emulator.scenario.loading import Source, build
from emulator.scenario.settings import parse_settings
from emulator.schema.events import EventSend
from emulator.schema.parsing import parse
from emulator.schema.sessions import SessionCreate, SessionUpdate
from emulator.world.world import Setup, World
from tests.harness.conformance import conform, conform_event
from tests.harness.events import (
    ASKING_TOOLSET,
    CUSTOM_TOOL,
    TOOLSET,
    message,
    of_type,
    texts,
    types,
)

CONFIGS = {
    "ASKS": {"tools": [ASKING_TOOLSET, CUSTOM_TOOL]},
    "CUSTOM": {"tools": [TOOLSET, CUSTOM_TOOL]},
}
ENVIRONMENTS = ["env", {"id": "own", "config": {"type": "self_hosted"}}]


def with_configs(text):
    """`config: ASKS` and `config: CUSTOM` save each test from spelling those agents out."""
    for name, config in CONFIGS.items():
        text = text.replace(f"config: {name}", f"config: {config}")
    return textwrap.dedent(text).lstrip("\n")


def scenario_from(text, *overlays):
    if isinstance(text, dict):
        source = Source.from_data(text, "<dict>", "test")
    else:
        source = Source.from_bytes(with_configs(text).encode(), "test.yaml", "test")
    return build([*(Source.from_data(each, "<overlay>", "test") for each in overlays), source], {})


class Rig:
    """The scenario's first agent is the session's. Unless told not to, it is sent a message."""

    def __init__(self, text, *, send="Go", session=None, fails=False, timing="instant", **settings):
        first = next(iter(scenario_from(text).document.agents))
        scenario = scenario_from(
            text, {"agents": {first: {"id": "first"}}, "environments": ENVIRONMENTS}
        )
        overrides = parse_settings({"timing": timing, **settings}, "<test>")
        self._time = 1_800_000_000_000_000
        self.world = World("test", Setup((scenario,), overrides), Clock(lambda: self._time))
        params = {"agent": "first", "environment_id": "env", **(session or {})}
        self.record = self.world.sessions.create(parse(SessionCreate, params))
        self.session, self._fails = self.record.session, fails
        self.patience = self.session.feature(Patience)
        if send:
            self.send(message(send))

    def run(self):
        assert not self.world.run(1_000_000)

    def send(self, *events):
        """The events that this adds to the primary's history. The echoes are kept in `echoes`."""
        with self.adding() as added:
            self.echoes = inputs.send(
                self.session, parse(EventSend, {"events": list(events)}).events
            )
        return added

    def release(self, *names):
        with self.adding() as added:
            for name in names:
                pauses.release(self.world.runtime, name)
        return added

    def advance(self, seconds):
        with self.adding() as added:
            self.world.clock.advance(seconds)
        return added

    def pass_time(self, seconds):
        """Real time, as opposed to `advance`."""
        self._time += round(seconds * 1_000_000)
        self.run()

    def archive(self, name):
        with self.adding() as added:
            stopping.archive_thread(self.thread(name))
        return added

    def update(self, **fields):
        with self.adding() as added:
            self.world.sessions.update(self.record, parse(SessionUpdate, fields))
        return added

    def watch(self, name=None, previews=()):
        cursor = self.patience.open_stream(self.thread(name), lambda: None, previews)
        self.run()
        return cursor

    @contextmanager
    def adding(self):
        """A list that afterwards holds what the block has added to the primary's history."""
        start, added = len(self.session.primary.log.history), []
        yield added
        self.run()
        added += self.events()[start:]

    def threads(self, name):
        return [thread for thread in self.session.children if thread.name == name]

    def thread(self, name=None):
        if isinstance(name, Thread):
            return name
        (thread,) = self.threads(name) if name else [self.session.primary]
        return thread

    def events(self, name=None, type=None):
        events = [event.data for event in self.thread(name).log.history]
        return of_type(events, type) if type else events

    def types(self, name=None):
        return types(self.events(name))

    def said(self, name=None):
        return texts(self.events(name))

    def open_ids(self, name=None):
        calls = self.thread(name).open_calls if name else self.session.open_calls
        return [call.id for call in calls]

    @property
    def stop_reason(self):
        return self.events(type="session.status_idle")[-1]["stop_reason"]

    @property
    def warnings(self):
        return [warning.code for warning in self.world.findings.warnings]

    @property
    def error(self):
        (event,) = self.events(type="session.error")
        return event["error"]["message"]

    def verify(self):
        conform(BetaManagedAgentsSession, self.record.view())
        assert bool(self.world.findings.errors) == self._fails, self.world.findings.errors
        for thread in self.session.threads.values():
            conform(BetaManagedAgentsSessionThread, thread_view(thread))
            for event in thread.log.history:
                if event.type not in ("test.new", UNKNOWN_EVENT):
                    conform_event(event.data)
