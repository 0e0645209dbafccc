"""Token counts, running time and list cost. All follow from the text, so runs agree."""

import math
from dataclasses import dataclass, field

from emulator.base import models
from emulator.base.clock import SECOND
from emulator.base.wire import Json, encode
from emulator.schema.tools import BUILT_IN_TOOLSET

CHARACTERS_PER_TOKEN = 4
_BASE_PROMPT_TOKENS = 400
_BUILT_IN_TOOLSET_TOKENS = 1200
_UNCACHED_TOKENS = 3
_CACHE_WRITE_FACTOR, _CACHE_READ_FACTOR = 1.25, 0.1
_MICRODOLLARS_PER_CENT = 10_000
_CENTS_PER_SEARCH = 1
_CENTS_PER_HOUR = 8
# A scripted request takes no time, but a turn that was active for 0 s would be implausible.
_REQUEST_MICROSECONDS = 1000


def count_tokens(text: str | bytes) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def tokens(uncached: int, output: int, cache_creation: int = 0, cache_read: int = 0) -> Json:
    return {
        "cache_creation_input_tokens": cache_creation,
        "cache_read_input_tokens": cache_read,
        "input_tokens": uncached,
        "output_tokens": output,
    }


def tokens_worth(cents: int, model_id: str) -> Json:
    input_price, _ = models.model(model_id).price
    return tokens(math.ceil(cents * _MICRODOLLARS_PER_CENT / input_price), 1)


class Context:
    """What a thread's model has read. As on the service, nearly all of it is cached."""

    def __init__(self, agent: Json) -> None:
        built_in = any(tool["type"] == BUILT_IN_TOOLSET for tool in agent["tools"])
        self.cached = 0
        self.fresh = _BASE_PROMPT_TOKENS + built_in * _BUILT_IN_TOOLSET_TOKENS
        self.add(encode([agent["system"], agent["tools"]]))

    def add(self, text: str | bytes) -> None:
        self.fresh += count_tokens(text)

    def compact(self) -> None:
        self.cached, self.fresh = 0, _BASE_PROMPT_TOKENS + (self.cached + self.fresh) // 10

    def request(self, output_tokens: int) -> Json:
        used = tokens(_UNCACHED_TOKENS, output_tokens, self.fresh, self.cached)
        self.cached, self.fresh = self.cached + self.fresh, output_tokens
        return used


@dataclass(slots=True)
class Stopwatch:
    _total: int = 0
    _since: int | None = None

    def start(self, now: int) -> None:
        if self._since is None:
            self._since = now

    def stop(self, now: int) -> None:
        if self._since is not None:
            self._total, self._since = self._total + now - self._since, None

    def add(self, microseconds: int) -> None:
        self._total += microseconds

    def seconds(self, now: int) -> float:
        running = 0 if self._since is None else now - self._since
        return round((self._total + running) / SECOND, 3)


@dataclass(slots=True)
class Usage:
    """The totals of a thread or of a session."""

    bills_runtime: bool = False
    active: Stopwatch = field(default_factory=Stopwatch)
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read: int = 0
    cache_creation: int = 0
    web_searches: int = 0
    token_cents: float = 0

    def add_request(self, model_id: str, tokens: Json) -> None:
        self.active.add(_REQUEST_MICROSECONDS)
        self.input_tokens += tokens["input_tokens"]
        self.output_tokens += tokens["output_tokens"]
        self.cache_read += tokens["cache_read_input_tokens"]
        self.cache_creation += tokens["cache_creation_input_tokens"]
        input_price, output_price = models.model(model_id).price
        weighted_input = (
            tokens["input_tokens"]
            + tokens["cache_creation_input_tokens"] * _CACHE_WRITE_FACTOR
            + tokens["cache_read_input_tokens"] * _CACHE_READ_FACTOR
        )
        microdollars = weighted_input * input_price + tokens["output_tokens"] * output_price
        self.token_cents += microdollars / _MICRODOLLARS_PER_CENT

    def cents(self, now: int) -> float:
        runtime = self.active.seconds(now) / 3600 * _CENTS_PER_HOUR if self.bills_runtime else 0
        return self.token_cents + self.web_searches * _CENTS_PER_SEARCH + runtime

    def view(self, now: int) -> Json:
        return {
            "active_seconds": self.active.seconds(now),
            "cache_creation": {
                "ephemeral_1h_input_tokens": 0,
                "ephemeral_5m_input_tokens": self.cache_creation,
            },
            "cache_read_input_tokens": self.cache_read,
            "input_tokens": self.input_tokens,
            "list_cost": {"amount": str(int(self.cents(now) + 0.5)), "currency": "USD"},
            "output_tokens": self.output_tokens,
            "server_tool_use": {"web_fetch_requests": 0, "web_search_requests": self.web_searches},
        }
