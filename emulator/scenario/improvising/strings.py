"""Plausible strings for a JSON Schema. The caller checks whether they fit.

A string may have to meet a format, a length and several patterns at once, as Zod's
`email().endsWith("@acme.com")` asks. So candidates are made in three steps. A core comes from the
format, the property's name or a pattern. The pieces that open-ended patterns demand are put around
the core, or over its ends. Last, a filler makes the text long enough.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from random import Random

from emulator.base.wire import Json
from emulator.scenario.improvising import regexes
from emulator.scenario.improvising.formats import FORMATS, FREE_FORMATS
from emulator.scenario.improvising.unsatisfiable import UnsatisfiableError

ALL_PATTERNS = "x-patterns"
"""The key under which a merged schema keeps the patterns of all its parts."""

_LONGEST_TEXT = 10_000
_HTTP_URL_LENGTH = 2083  # Pydantic's `HttpUrl` differs from its DSNs in this `maxLength` alone.
_SCHEME_IN_NAME = re.compile(
    r"(amqp|clickhouse|cockroachdb|ftp|kafka|mariadb|mongo|mysql|nats|postgres|redis|snowflake)"
    r"(db|ql)?([_-]?(dsn|uri|url))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Frame:
    """What the patterns that leave one end open demand of a text."""

    head: str
    tail: str

    def around(self, core: str) -> list[tuple[str, str]]:
        """Each way to frame the core, as the text before and after the place for a filler."""
        overlaid = core[len(self.head) : max(0, len(core) - len(self.tail))]
        ways = [(self.head + core, self.tail), (self.head, core + self.tail)]
        return [*ways, (self.head + overlaid, self.tail), (self.head, self.tail)]


def strings(schema: Json, path: str, dice: Random, variety: int) -> Iterator[str]:
    """The most natural first, which is one of `variety` different ones."""
    shortest, longest = schema.get("minLength", 0), schema.get("maxLength", _LONGEST_TEXT)
    if shortest > _LONGEST_TEXT:
        raise UnsatisfiableError("minLength", path, f"the limit is {_LONGEST_TEXT}")
    number, patterns = dice.randint(1, variety), patterns_of(schema)
    word = f"{_noun(path)}-{number}".replace(" ", "-")
    formatted = _formatted(schema, path, number)
    yield from formatted or [word.ljust(shortest, "x")[:longest]]

    try:
        frame, seen = _frame(patterns, dice), set[str]()
        for core in chain([word], formatted, _matches(patterns, shortest, dice)):
            for before, after in [(core, ""), *frame.around(core)]:
                for text in _filled(before, after, shortest):
                    if len(text) <= longest and text not in seen:
                        seen.add(text)
                        yield text
    except ValueError as error:
        raise UnsatisfiableError("pattern", path, str(error)) from None


def patterns_of(schema: Json) -> list[str]:
    return list(schema.get(ALL_PATTERNS) or ([schema["pattern"]] if "pattern" in schema else []))


def doubt(schema: Json, path: str) -> str | None:
    """Why the tool may refuse a string that was made for this schema, although it fits."""
    name = schema.get("format")
    if name == "multi-host-uri" and not _scheme(path) and not patterns_of(schema):
        return f"{path} is a Postgres URL, since its schema names no scheme"
    if name and name not in FORMATS and name not in FREE_FORMATS and not patterns_of(schema):
        return f'{path} is a plain word, since no value is known for the format "{name}"'
    return None


def _noun(path: str) -> str:
    return path.rpartition(".")[2].partition("[")[0]


def _scheme(path: str) -> str | None:
    """No schema says which schemes a URL may have, but a name such as `redis_url` does."""
    found = _SCHEME_IN_NAME.fullmatch(_noun(path))
    return found and found[1].lower().replace("mongo", "mongodb")


def _formatted(schema: Json, path: str, number: int) -> list[str]:
    name = schema.get("format") or schema.get("contentEncoding", "")
    is_dsn = name in ("uri", "multi-host-uri") and schema.get("maxLength") != _HTTP_URL_LENGTH
    samples = FORMATS[name].samples(number) if name in FORMATS else []
    if is_dsn and (scheme := _scheme(path)):
        return [f"{scheme}://db.example.com/{number}", *samples]
    return samples


def _frame(patterns: list[str], dice: Random) -> _Frame:
    head = within = tail = ""
    for pattern in patterns:
        at_start, at_end = pattern.startswith("^"), re.search(r"(?<!\\)\$$", pattern)
        if at_start and at_end:
            continue
        piece = regexes.matching(pattern, dice.random(), repeats=0)
        if at_start:
            head = max(head, piece, key=len)
        elif at_end:
            tail = max(tail, piece, key=len)
        else:
            within += piece
    return _Frame(head, within + tail)


def _matches(patterns: list[str], shortest: int, dice: Random) -> Iterator[str]:
    rounds = dict.fromkeys([4, 1, 0, *range(max(0, shortest - 8), shortest + 1)])
    for repeats in (each for each in rounds if each < regexes.MOST_REPEATS):
        yield from (regexes.matching(pattern, dice.random(), repeats) for pattern in patterns)


def _filled(before: str, after: str, shortest: int) -> list[str]:
    """Base64 grows by four characters at a time, so a filler may have to be a little longer."""
    if (lacking := shortest - len(before + after)) <= 0:
        return [before + after]
    fillers = [*(each * lacking for each in "xX0"), "eHh4" * -(-lacking // 4)]
    return [before + filler + after for filler in fillers]
