"""Changing data and bytes at random, and making data that fits a JSON Schema."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator
from random import Random
from typing import Any

from emulator.base.wire import Json

TEXTS = [
    *["", " ", "\0", "a\0b", "\n", "a\r\nb", "\t", "\x1b[2J", "\x7f", "\x85", "\u2028", "\ufeff"],
    *["\ud800", "\U0001f600", "e\u0301", "\u0130", "\xdf", "\xb2", "\u0663", "\u202e", "\uffff"],
    *["*", "**", "self", "primary", "type", "null", "true", "~", "-", "#", ": ", "'", '"', "\\"],
    *["/", "//", ".", "..", "/a/../b", "/a/", "%", "%00", "%ff", "%s", "{}", "{0}", "[", "[]", "("],
    *["<<", "<<message>>", "<<reports.x>>", "\\<<x>>", "(?P<x>a)?", "a{99999999999}", "[z-a]"],
    *["0", "-1", "1.5", "1e999", "nan", "9" * 18, "9" * 5000, "0s", "1e9h", "999999999999h"],
    *["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2027-02-30T00:00:00Z"],
    *["http://", "https://[", "https://a:b/", "https://\u2100/", "* * 31 2 *", "*/0 * * * *"],
    *["x" * 256, "x" * 5000],
]
NUMBERS = [0, 1, -1, 2, 25, 26, 1000, 2**31, 2**63, -(2**63), 10**30, 10**400, 0.5, -0.0, 1e-320]
NUMBERS += [1e18, 1e308, float("inf"), float("nan")]
_OTHERS: list[Any] = [None, True, False, [], {}, [None], [[]], [{}], {"": ""}, {"type": None}]
_TOKENS = [
    *[b"&a ", b"*a", b"<<: ", b"? ", b"- ", b": ", b", ", b"---\n", b"...\n", b"|\n", b">9-\n"],
    *[b"!!set ", b"!!binary ", b"!x ", b"!<", b"!%ff ", b"%YAML 1.1\n---\n", b"%TAG ! x\n", b"="],
    *[b"\\u", b"\\ud800", b"\\U99999999", b"NaN", b"1e999", b"\xff", b"\xff\xfe", b"\xc2\xa0"],
    *[b"[" * 300, b"[" * 3000, b"{", b"}", b"]", b"\r", b"\n  ", b"\n\n", b"data: "],
]
_DEEPEST = 9

Container = dict[Any, Any] | list[Any]


def slots(data: Any) -> Iterator[tuple[Any, Any]]:
    """Each container below and including `data`, with each of its keys or indexes."""
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from slots(data[key])


def examples_in(documents: Iterable[Any]) -> dict[str, list[Any]]:
    """The values that each key has somewhere."""
    found: dict[str, list[Any]] = defaultdict(list)
    for container, key in slots(list(documents)):
        if isinstance(key, str) and container[key] not in found[key]:
            found[key].append(container[key])
    return dict(found)


class Mutator:
    def __init__(self, random: Random, examples: dict[str, list[Any]], *more_odd: object) -> None:
        self.random, self._examples, self._keys = random, examples, list(examples)
        self._others = [*_OTHERS, *more_odd]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def odd(self) -> Any:
        choice = self.random.choice
        if self.chance(0.03):
            nested: Any = "deep"
            for _ in range(choice([30, 58, 120, 195])):
                nested = {"a": nested}
            return nested
        kinds: list[list[Any]] = [TEXTS, NUMBERS, self._others]
        return copy.deepcopy(choice(choice(kinds)))

    def example(self, key: object = None) -> Any:
        """A value that this key has somewhere, or else that of any key."""
        name = str(key) if key in self._examples else self.random.choice(self._keys)
        return copy.deepcopy(self.random.choice(self._examples[name]))

    def text(self, text: str) -> str:
        at, odd = self.random.randint(0, len(text)), self.random.choice(TEXTS)
        spliced = text[:at] + odd + text[at:]
        return self.random.choice([odd, odd, spliced, text + odd, text[:at], text.upper()])

    def data(self, data: Any) -> Any:
        """A copy with a few changes, most often one."""
        root = [copy.deepcopy(data)]
        for _ in range(self.random.choice([1, 1, 1, 2, 4])):
            if root:
                self._change(*self.random.choice(list(slots(root))))
        return root[0] if root else None

    def _change(self, container: Container, key: Any) -> None:
        value, choice = container[key], self.random.choice
        match choice(["alike"] * 4 + ["graft", "grow"] * 2 + ["odd", "drop", "wrap", "rename"]):
            case "alike" if isinstance(value, str):
                container[key] = self.text(value)
            case "alike" if type(value) in (int, float):
                container[key] = choice(NUMBERS)
            case "alike" | "graft":
                container[key] = self.example(key)
            case "grow" if isinstance(container, list):
                container[key:key] = copy.deepcopy([choice(container)]) * choice([1, 1, 2, 30])
            case "grow":
                new = choice(self._keys)
                container[new] = self.example(new)  # type: ignore[call-overload]
            case "drop":
                del container[key]
            case "wrap":
                container[key] = choice([[value], {choice(self._keys): value}])
            case "rename" if isinstance(container, dict):
                container[choice([self.text(str(key)), choice(self._keys)])] = container.pop(key)
            case _:
                container[key] = self.odd()

    def raw(self, content: bytes) -> bytes:
        random = self.random
        for _ in range(random.choice([1, 1, 2, 5])):
            start, other = random.randint(0, len(content)), random.randint(0, len(content))
            text = random.choice(TEXTS).encode(errors="surrogatepass")
            pieces = [b"", random.randbytes(1), random.choice(_TOKENS), text, content[other:][:40]]
            removed = random.choice([0, 0, 0, 1, 1, 8, 40, len(content)])
            content = content[:start] + random.choice(pieces) + content[start + removed :]
        return content

    def fitting(self, schema: Any, definitions: Json, key: str = "", depth: int = 0) -> Any:
        """Data in the schema's shape. It reaches the keys that no example has."""
        random = self.random

        def below(part: Any, name: str = key) -> Any:
            return self.fitting(part, definitions, name, depth + 1)

        if not isinstance(schema, dict) or depth > _DEEPEST:
            return self.example(key)
        if "$ref" in schema:
            return self.fitting(definitions[schema["$ref"].split("/")[-1]], definitions, key, depth)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return self.fitting(random.choice(options), definitions, key, depth)
        if "const" in schema or "enum" in schema:
            return random.choice(schema.get("enum") or [schema["const"]])
        kind = schema.get("type")
        match random.choice(kind) if isinstance(kind, list) else kind:
            case "object" if properties := schema.get("properties"):
                names = [
                    n for n in properties if n in schema.get("required", ()) or self.chance(0.25)
                ]
                if schema.get("maxProperties") == 1:
                    names = [random.choice(list(properties))]
                return {name: below(properties[name], name) for name in names}
            case "object":
                return self._example_of(key, dict, {"a": "b"})
            case "array":
                return [below(schema.get("items")) for _ in range(random.choice([0, 1, 1, 1, 2]))]
            case "string":
                return self._example_of(key, str, "word")
            case "integer" | "number":
                return random.choice([schema.get("minimum", 0), schema.get("maximum", 3), 1, 2])
            case "boolean":
                return self.chance(0.5)
            case "null":
                return None
        return self.example(key)

    def _example_of(self, key: str, kind: type, default: object) -> Any:
        known = [each for each in self._examples.get(key, ()) if isinstance(each, kind)]
        return copy.deepcopy(self.random.choice(known or [default]))
