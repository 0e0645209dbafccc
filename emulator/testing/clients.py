"""SDK clients for the `Emulator` handle. Only this module needs `anthropic`."""

import importlib
import ssl
from functools import cache
from typing import Any

from emulator.testing.connection import EmulatorError


@cache
def _unused_tls() -> ssl.SSLContext:
    """By default each client loads the system's certificates, which takes 50 ms, even for HTTP."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def make_client(url: str, api_key: str, *, is_async: bool) -> Any:
    try:
        sdk = importlib.import_module("anthropic")
    except ImportError:
        raise EmulatorError("a client needs the SDK: pip install anthropic") from None
    if is_async:
        client, transport = sdk.AsyncAnthropic, sdk.DefaultAsyncHttpxClient
    else:
        client, transport = sdk.Anthropic, sdk.DefaultHttpxClient
    # Older SDKs read proxy variables themselves, unless a mount for the host says otherwise.
    http = transport(verify=_unused_tls(), trust_env=False, mounts={url: None})
    return client(base_url=url, api_key=api_key, http_client=http)
