"""Host names, in URLs and in the lists that restrict them."""

import ipaddress
import re
from urllib.parse import urlsplit

_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_HOST = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
_LOCAL_SUFFIXES = ("local", "internal", "localhost", "localdomain", "invalid")
# Stands in for the public suffix list: the common shape of a registry under a country code.
_PUBLIC_SUFFIX = re.compile(r"(?:ac|co|com|edu|gov|net|org)\.[a-z]{2}")


def host_of(url: str) -> str | None:
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    return parts.hostname if parts.scheme in ("http", "https") else None


def is_loopback(host: str) -> bool:
    """By its spelling alone: the emulator looks no name up."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def is_host_pattern(text: str) -> bool:
    """A bare host name, or `*.` and one."""
    return len(text) <= 253 and _HOST.fullmatch(text.removeprefix("*.")) is not None


def matches(pattern: str, host: str) -> bool:
    pattern, host = pattern.lower(), host.lower()
    return host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern


def is_public_domain(text: str) -> bool:
    last_label = text.lower().rpartition(".")[2]
    return (
        is_host_pattern(text)
        and "*" not in text
        and "." in text
        and not last_label.isdigit()
        and last_label not in _LOCAL_SUFFIXES
        and not _PUBLIC_SUFFIX.fullmatch(text.lower())
    )
