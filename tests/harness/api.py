"""One world on a real server, reached as users reach it."""

import ssl
from functools import cached_property
from pathlib import Path

import anthropic
import httpx
from anthropic.types.beta.environments import BetaSelfHostedWork

from tests.harness.conformance import conform
from tests.harness.events import TOOLSET, message, texts
from tests.harness.rig import with_configs

ROOT = Path(__file__).parents[2]
SCENARIOS = ROOT / "scenarios"
MODEL = "claude-opus-5"
BETAS = ["managed-agents-2026-04-01"]
HEADERS = {"anthropic-version": "2026-10-21", "anthropic-beta": BETAS[0]}

# Loading certificates would take longer than most tests do.
_TRANSPORT = {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), "trust_env": False}


class _Checking:
    """Every response body and every streamed event passes through this method of the SDK."""

    def _process_response_data(self, *, data, cast_to, **more):
        if data is not None or cast_to is not BetaSelfHostedWork:  # An empty poll is `null`.
            conform(cast_to, data)
        return super()._process_response_data(data=data, cast_to=cast_to, **more)


class CheckingClient(_Checking, anthropic.Anthropic):
    pass


class CheckingAsyncClient(_Checking, anthropic.AsyncAnthropic):
    pass


class Api:
    def __init__(self, url, key):
        self.url, self.key = url, key
        headers = {"x-api-key": key, **HEADERS}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=20, **_TRANSPORT)
        self._options = {"base_url": url, "api_key": key, "max_retries": 0, "timeout": 20}
        self.client = CheckingClient(
            **self._options, http_client=anthropic.DefaultHttpxClient(**_TRANSPORT)
        )
        self.beta = self.client.beta
        self.sessions = self.beta.sessions

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.http.close()

    def async_client(self):
        http_client = anthropic.DefaultAsyncHttpxClient(**_TRANSPORT)
        return CheckingAsyncClient(**self._options, http_client=http_client)

    def control(self, path, **request):
        response = self.http.post(f"/_emulator/{path}", **request)
        assert response.status_code == 200, response.text
        return response.json()

    def advance(self, seconds):
        self.control("clock/advance", json={"seconds": seconds})

    def look(self, path, **query):
        return self.http.get(f"/_emulator/{path}", params=query).raise_for_status().json()

    def warnings(self):
        return [warning["code"] for warning in self.look("diagnosis")["warnings"]]

    def load(self, text, name="test"):
        return self.control("scenarios", content=with_configs(text), params={"name": name})

    def load_shipped(self, *names):
        for name in names:
            self.load((SCENARIOS / f"{name}.yaml").read_text(), name)

    @cached_property
    def environment(self):
        return self.beta.environments.create(name="test")

    def agent(self, name="helper", **fields):
        return self.beta.agents.create(
            **{"name": name, "model": MODEL, "tools": [TOOLSET], **fields}
        )

    def session(self, agent=None, **fields):
        agent = agent or self.agent().id
        return self.sessions.create(
            **{"agent": agent, "environment_id": self.environment.id, **fields}
        )

    def send(self, session, *events):
        return self.sessions.events.send(session.id, events=list(events)).data

    def history(self, session, thread_id=None, **query):
        if thread_id:
            page = self.sessions.threads.events.list(thread_id, session_id=session.id, **query)
        else:
            page = self.sessions.events.list(session.id, **query)
        return [plain(event) for event in page]

    def answer(self, agent=None, **fields):
        """What a new session has said to its first message."""
        return texts(self.history(self.session(agent, initial_events=[message()], **fields)))

    def threads(self, session):
        return {thread.agent.name: thread for thread in self.sessions.threads.list(session.id)}


def plain(model):
    """The JSON as it was sent."""
    return model.to_dict(mode="json")


def read_until(stream, last="session.status_idle"):
    events = []
    for event in stream:
        events.append(plain(event))
        if event.type == last:
            return events
    raise AssertionError(f"the stream ended before {last}: {events}")


def refused(call, *arguments, **keywords):
    """The status and the message with which the call is refused."""
    try:
        outcome = call(*arguments, **keywords)
    except anthropic.APIStatusError as error:
        return error.status_code, error.body["error"]["message"]
    assert isinstance(outcome, httpx.Response), f"not refused: {outcome}"
    assert outcome.is_error, f"not refused: {outcome.text}"
    return outcome.status_code, outcome.json()["error"]["message"]
