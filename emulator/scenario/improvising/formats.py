"""The formats of strings that JSON Schema, pydantic and Zod name: samples of each, and its test."""

import base64
import json
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from functools import cache, partial
from ipaddress import (
    IPv4Address,
    IPv4Interface,
    IPv4Network,
    IPv6Address,
    IPv6Interface,
    IPv6Network,
    ip_address,
    ip_interface,
    ip_network,
)
from random import Random

from pydantic import AnyUrl, TypeAdapter

from emulator.resources.timezones import iana_timezones


@dataclass(frozen=True)
class Format:
    templates: tuple[str, ...]
    """The most natural first. `samples` has the fields that a template can use."""
    test: Callable[[str], object]
    """Returns something false, or raises `ValueError`, for a text of another format."""

    def samples(self, number: int) -> list[str]:
        dice = Random(number)
        fields = {"n": number % 250 + 1, "day": number % 28 + 1, "hour": number % 24}
        fields |= {"head": dice.getrandbits(32), "tail": dice.getrandbits(48)}
        return [template.format(**fields) for template in self.templates]

    def fits(self, text: str) -> bool:
        try:
            return bool(self.test(text))
        except (ValueError, ZeroDivisionError):
            return False


def _shaped(pattern: str) -> Callable[[str], object]:
    return partial(re.fullmatch, pattern, flags=re.ASCII)


def _parsed_by(parse: Callable[[str], object]) -> Callable[[str], object]:
    """For a parser whose result may be false, as a zero is."""
    return lambda text: [parse(text)]


def _typed(kind: type, shape: str = ".*") -> Callable[[str], object]:
    """Pydantic also reads some texts that the format does not allow, which `shape` keeps out."""
    adapter = cache(lambda: TypeAdapter[object](kind))
    return lambda text: re.fullmatch(shape, text) and [adapter().validate_python(text)]


def _uuid(version: int) -> Format:
    template = f"{{head:08x}}-5c1e-{version}d2a-9b3f-{{tail:012x}}"
    return Format((template,), lambda text: _is_uuid(text) and uuid.UUID(text).version == version)


def _is_jwt(text: str) -> bool:
    header, _, _ = text.split(".")
    fields = json.loads(base64.urlsafe_b64decode(f"{header}=="))
    return isinstance(fields, dict) and "alg" in fields


def _is_card_number(text: str) -> bool:
    digits = [int(each) for each in reversed(re.sub("[ -]", "", text))]
    luhn_sum = sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])
    return 12 <= len(digits) <= 19 and luhn_sum % 10 == 0


def _is_iban(text: str) -> bool:
    return int("".join(str(int(each, 36)) for each in text[4:] + text[:4])) % 97 == 1


_is_uuid = _shaped(r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")
_HOST = r"([a-zA-Z\d]([a-zA-Z\d-]*[a-zA-Z\d])?\.)*[a-zA-Z\d]([a-zA-Z\d-]*[a-zA-Z\d])?"
_BASE64 = r"([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?"
_DATE = r"\d{4}-\d\d-\d\d"
_FRACTIONS = ("", *(f".{'0' * digits}" for digits in range(1, 10)))

# The addresses are those reserved for documentation, and the account numbers are for tests.
_NAMED = {
    "date": Format(("2030-01-{day:02}",), _typed(date, _DATE)),
    "date-time": Format(
        tuple(f"2030-01-{{day:02}}T09:30:00{each}Z" for each in _FRACTIONS),
        _typed(datetime, f"{_DATE}[Tt].+"),
    ),
    "time": Format(tuple(f"{{hour:02}}:30:00{each}Z" for each in _FRACTIONS), _typed(time)),
    "duration": Format(("PT{n}M",), _typed(timedelta, "-?P.+")),
    "zoneinfo": Format(("Europe/Paris", "UTC"), lambda text: text in iana_timezones()),
    "email idn-email": Format(
        ("user{n}@example.com", "u{n}@e.test", "a@b.co"),
        _shaped(rf"[^\s@.]+(\.[^\s@.]+)*@{_HOST}\.[a-zA-Z]{{2,}}"),
    ),
    "name-email": Format(("User <user{n}@example.com>",), _shaped(r".*[^\s@]@\S+\.\S+")),
    "hostname idn-hostname": Format(("host{n}.example.com", "h{n}.test"), _shaped(rf"{_HOST}\.?")),
    "uri url iri": Format(
        ("https://example.com/{n}", "http://{n}.test", "http://a"), _typed(AnyUrl, r"\S+")
    ),
    "uri-reference iri-reference uri-template": Format(
        ("https://example.com/{n}", "/{n}"), _shaped(r"\S*")
    ),
    "multi-host-uri": Format(("postgres://db.example.com/db{n}",), _shaped(r"[a-z][\w+.-]*://\S+")),
    "ipv4": Format(("192.0.2.{n}",), IPv4Address),
    "ipv6": Format(("2001:db8::{n}",), IPv6Address),
    "ipvanyaddress": Format(("192.0.2.{n}",), ip_address),
    "ipv4network": Format(("192.0.2.{n}/32",), IPv4Network),
    "ipv6network": Format(("2001:db8:{n}::/48",), IPv6Network),
    "ipvanynetwork": Format(("192.0.2.{n}/32",), ip_network),
    "ipv4interface cidrv4": Format(("192.0.2.{n}/24",), IPv4Interface),
    "ipv6interface cidrv6": Format(("2001:db8::{n}/64",), IPv6Interface),
    "ipvanyinterface": Format(("192.0.2.{n}/24",), ip_interface),
    "uuid guid": Format(
        tuple(_uuid(each).templates[0] for each in (4, 7, 1, 2, 3, 5, 6, 8)), _is_uuid
    ),
    **{f"uuid{version}": _uuid(version) for version in range(1, 9)},
    "base64 byte": Format(("aGVsbG8=", "aGkh"), _shaped(_BASE64)),
    # Zod refuses padding here and pydantic demands it, so these samples need none.
    "base64url": Format(("aGVsbG8h", "aGkh"), _shaped(r"([\w-]{4})*([\w-]{2,3}={0,2})?")),
    "jwt": Format(("eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiIxIn0.c2lnbg{n:03}w",), _is_jwt),
    "credit_card": Format(("4242424242424242", "5555555555554444"), _is_card_number),
    "iban": Format(("DE89370400440532013000", "GB82WEST12345698765432"), _is_iban),
    "emoji": Format(("🙂", "🚀"), lambda text: not text.isascii()),
    "fraction": Format(("{n}/251",), _parsed_by(Fraction)),
    "json-pointer": Format(("/items/{n}",), _shaped("(/.*)?")),
    "relative-json-pointer": Format(("0/items/{n}",), _shaped(r"\d+(#|/.*)?")),
    "json-string application/json": Format(("{{}}",), _parsed_by(json.loads)),
    "directory-path": Format((".",), bool),
}
FORMATS = {name: each for names, each in _NAMED.items() for name in names.split()}

FREE_FORMATS = ("binary", "password", "path", "regex", "text", "textarea")
"""A plain word fits these."""
