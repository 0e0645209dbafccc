"""Aims an SDK at the emulator, and away from the real API: by its environment, or as a client."""

import importlib
import os
import ssl
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import anyio.from_thread

from emulator.base.webhooks import DEFAULT_SECRET
from emulator.testing.control_client import EmulatorError

_PLATFORMS = ("AWS", "BEDROCK", "BEDROCK_MANTLE", "GOOGLE_CLOUD", "VERTEX")
# By default each client loads the system's certificates, which takes 50 ms, even for HTTP.
UNUSED_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def variables_for(url: str, api_key: str) -> dict[str, str]:
    host = urlsplit(url).hostname or ""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if exempt != "*" and host not in exempt.split(","):
        exempt = f"{exempt},{host}".lstrip(",")
    return {
        "ANTHROPIC_API_KEY": api_key,
        "ANTHROPIC_BASE_URL": url,
        **{f"ANTHROPIC_{platform}_BASE_URL": url for platform in _PLATFORMS},
        # Without a key, the AWS client would sign with the machine's own credentials.
        "ANTHROPIC_AWS_API_KEY": api_key,
        "ANTHROPIC_FOUNDRY_API_KEY": api_key,
        # A key that the emulator did not issue may do whatever a worker does.
        "ANTHROPIC_ENVIRONMENT_KEY": api_key,
        "ANTHROPIC_WEBHOOK_SIGNING_KEY": DEFAULT_SECRET,
        "NO_PROXY": exempt,
        "no_proxy": exempt,
    }


def make_client(url: str, api_key: str, *, is_async: bool) -> Any:
    try:
        sdk = importlib.import_module("anthropic")
    except ImportError:
        raise EmulatorError("a client needs the SDK: pip install anthropic") from None
    if is_async:
        # An idle connection belongs to the loop that opened it, which may end before the client.
        limits = copy(sdk.DEFAULT_CONNECTION_LIMITS)
        limits.max_keepalive_connections = 0
        client, transport = sdk.AsyncAnthropic, partial(sdk.DefaultAsyncHttpxClient, limits=limits)
    else:
        client, transport = sdk.Anthropic, sdk.DefaultHttpxClient
    # Older SDKs read proxy variables themselves, unless a mount for the host says otherwise.
    http = transport(verify=UNUSED_TLS, trust_env=False, mounts={url: None})
    return client(base_url=url, api_key=api_key, http_client=http)


def close_async_client(client: Any) -> None:
    """Close the client on a loop of its own, since the caller's may be running or closed."""
    # The error comes from a stream that was left open on a loop that has ended.
    with anyio.from_thread.start_blocking_portal() as portal, suppress(RuntimeError):
        portal.call(client.close)
