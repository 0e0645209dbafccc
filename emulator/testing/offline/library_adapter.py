"""Has the HTTP libraries, the SDK, threads and subprocesses ask the redirect that is in force.

A library is patched when it is imported, and never imported for that purpose. The patches do
nothing while no redirect is in force, and are never removed, since another library may have
wrapped them meanwhile.

httpx is patched twice. `send` comes before a client asks its token provider, and covers any
transport. The transport comes after whatever hooks do to a request, and is where a proxy shows.

No other module relies on these libraries' private names. Where one of them is missing, a request is
redirected all the same.
"""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from importlib.machinery import ModuleSpec
from inspect import iscoroutinefunction, isfunction
from types import ModuleType
from typing import Any
from weakref import WeakSet

from emulator.base.webhooks import DEFAULT_SECRET
from emulator.testing.offline.environment import STAND_IN_KEY, credentials_in
from emulator.testing.offline.redirect import Redirect, in_force
from emulator.testing.sdk import UNUSED_TLS

Method = Callable[..., Any]

_IN_PROCESS_TRANSPORTS = {"ASGITransport", "MockTransport", "WSGITransport", "_TestClientTransport"}
_patches: WeakSet[Method] = WeakSet()


def patch_libraries() -> None:
    """Cheap enough for every test, which repairs a patch that someone's mock has undone."""
    if _ON_IMPORT not in sys.meta_path:
        sys.meta_path.insert(0, _ON_IMPORT)
    for name, patch in _LIBRARIES.items():
        if module := sys.modules.get(name):
            patch(module)


class _PatchOnImport:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _LIBRARIES:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            spec.loader = _PatchingLoader(spec.loader, _LIBRARIES[name])  # type: ignore[assignment]
        return spec


class _PatchingLoader:
    def __init__(self, loader: Any, patch: Callable[[Any], None]) -> None:
        self._loader, self._patch = loader, patch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._patch(module)


def _wrap(owner: type | None, name: str, around: Method) -> None:
    """`around` gets the method, and then the method's own arguments."""
    method = vars(owner).get(name) if owner else None
    if not isfunction(method) or method in _patches:
        return

    @wraps(method)
    def patched(*arguments: Any, **keywords: Any) -> Any:
        return around(method, *arguments, **keywords)

    @wraps(method)
    async def patched_async(*arguments: Any, **keywords: Any) -> Any:
        result = around(method, *arguments, **keywords)
        return None if result is None else await result

    patch = patched_async if iscoroutinefunction(method) else patched
    _patches.add(patch)
    setattr(owner, name, patch)


# httpx and httpx2


def _patch_httpx(httpx: Any) -> None:
    for client in ("Client", "AsyncClient"):
        _wrap(getattr(httpx, client, None), "send", _send)
    for name, method in (
        ("HTTPTransport", "handle_request"),
        ("AsyncHTTPTransport", "handle_async_request"),
    ):
        transport = getattr(httpx, name, None)
        _wrap(transport, method, partial(_handle, httpx, transport))


def _send(send: Method, client: Any, request: Any, **options: Any) -> Any:
    if redirect := in_force():
        redirect.note_request(str(request.url), request.headers)
    transport = type(getattr(client, "_transport", None)).__name__
    if transport not in _IN_PROCESS_TRANSPORTS and _redirect_httpx(request):
        options["auth"] = None  # Or a profile would be refreshed, and rewritten on disk.
        if hasattr(client, "aclose"):
            # An idle connection belongs to its event loop, and the next test may have another.
            request.headers["connection"] = "close"
    return send(client, request, **options)


def _handle(httpx: Any, plain: Any, handle: Method, transport: Any, request: Any) -> Any:
    _redirect_httpx(request)
    redirect = in_force()
    if redirect and not _is_direct(transport) and redirect.is_to_server(str(request.url)):
        transport = plain(verify=UNUSED_TLS, limits=httpx.Limits(max_keepalive_connections=0))
    return handle(transport, request)


def _redirect_httpx(request: Any) -> bool:
    redirect = in_force()
    if not (redirect and redirect.takes(url := str(request.url), request.headers)):
        return False
    request.url = type(request.url)(redirect.rewrite(url, request.headers))
    return True


def _is_direct(transport: Any) -> bool:
    """Whether the transport connects to a request's host, and not to a proxy or a Unix socket."""
    pool = getattr(transport, "_pool", None)
    return type(pool).__name__.endswith("ConnectionPool") and not getattr(pool, "_uds", None)


# The SDK


def _patch_sdk(sdk: Any) -> None:
    for name, client in list(vars(sdk).items()):
        if name.startswith(("Anthropic", "AsyncAnthropic")) and hasattr(client, "with_options"):
            _wrap(client, "_get_azure_ad_token", _get_token)
            _wrap(client, "_prepare_options", _find_project)
            _wrap(client, "_prepare_request", _sign)
            _wrap(client, "_validate_headers", _require_key)


def _get_token(get: Method, client: Any) -> Any:
    """Foundry's client asks its token provider before there is a request."""
    redirect, url = in_force(), str(client.base_url)
    if redirect and (redirect.is_to_server(url) or redirect.takes_client(url)):
        return _result_of(get, STAND_IN_KEY)
    return get(client)


def _result_of(method: Method, value: object) -> object:
    async def awaitable() -> object:
        return value

    return awaitable() if iscoroutinefunction(method) else value


def _find_project(prepare: Method, client: Any, options: Any) -> Any:
    """Google Cloud's client with no project would sign in to Google to learn its own URL."""
    if getattr(client, "_base_url_deferred", False) and (redirect := in_force()):
        client.base_url = redirect.url
    return prepare(client, options)


def _sign(sign: Method, client: Any, request: Any) -> Any:
    """A platform's client would ask the machine's credential chain, which uses the network."""
    redirect = in_force()
    if redirect and redirect.takes(str(request.url), request.headers):
        return None
    return sign(client, request)


def _require_key(require: Method, client: Any, *arguments: Any, **keywords: Any) -> None:
    """A client that was built at import on a machine with no key, as in CI, gets the world's."""
    try:
        require(client, *arguments, **keywords)
    except TypeError:
        # A client that is aimed at the server has no key only if the test has taken it away.
        if not ((redirect := in_force()) and redirect.takes_client(str(client.base_url))):
            raise


def _patch_webhooks(webhooks: Any) -> None:
    for resource in ("Webhooks", "AsyncWebhooks"):
        _wrap(getattr(webhooks, resource, None), "unwrap", _unwrap)


def _unwrap(unwrap: Method, resource: Any, *arguments: Any, **keywords: Any) -> Any:
    """A client that was built at import with no signing key gets the emulator's."""
    client = resource._client
    has_key = keywords.get("key") is not None or client.webhook_key is not None
    if not has_key and (redirect := in_force()) and redirect.takes_client(str(client.base_url)):
        keywords["key"] = DEFAULT_SECRET
    return unwrap(resource, *arguments, **keywords)


# Requests by hand


def _patch_requests(requests: Any) -> None:
    _wrap(getattr(requests, "Session", None), "send", _send_with_requests)


def _send_with_requests(send: Method, session: Any, request: Any, **options: Any) -> Any:
    if redirect := in_force():
        redirect.note_request(request.url, request.headers)
        if redirect.takes(request.url, request.headers):
            request.url, options["proxies"] = redirect.rewrite(request.url, request.headers), {}
    return send(session, request, **options)


def _patch_urllib(urllib: Any) -> None:
    _wrap(urllib.OpenerDirector, "open", partial(_open_with_urllib, urllib))


def _open_with_urllib(
    urllib: Any, open_url: Method, opener: Any, fullurl: Any, *arguments: Any, **keywords: Any
) -> Any:
    if (redirect := in_force()) and isinstance(fullurl, urllib.Request):
        headers = {name.lower(): value for name, value in fullurl.header_items()}
        redirect.note_request(fullurl.full_url, headers)
        if redirect.takes(fullurl.full_url, headers):
            url = redirect.rewrite(fullurl.full_url, headers)
            fullurl = urllib.Request(url, fullurl.data, headers, method=fullurl.get_method())
            opener = urllib.build_opener(urllib.ProxyHandler({}))
    return open_url(opener, fullurl, *arguments, **keywords)


# Threads and subprocesses


def _patch_threading(threading: Any) -> None:
    _wrap(threading.Thread, "start", _start_thread)


def _start_thread(start: Method, thread: Any) -> None:
    if redirect := in_force():
        redirect.threads.add(thread)
    start(thread)


def _patch_subprocess(subprocess: Any) -> None:
    _wrap(subprocess.Popen, "__init__", _start_command)


def _start_command(start: Method, *arguments: Any, **keywords: Any) -> None:
    stated = keywords.get("env")
    if (redirect := in_force()) and _would_leak(redirect, stated):
        keywords["env"] = redirect.environment.for_command(stated or os.environ, STAND_IN_KEY)
    start(*arguments, **keywords)


def _patch_multiprocessing(process: Any) -> None:
    _wrap(process.BaseProcess, "start", _start_process)


def _start_process(start: Method, process: Any) -> None:
    if (redirect := in_force()) and _would_leak(redirect, None):
        with redirect.environment.applied(STAND_IN_KEY):
            start(process)
    else:
        start(process)


def _would_leak(redirect: Redirect, stated: Mapping[str, str] | None) -> bool:
    """A child's variables may have been copied at import, or read from a `.env` file since."""
    variables = os.environ if stated is None else stated
    if not all(isinstance(name, str) for name in variables):
        return False
    if url := variables.get("ANTHROPIC_BASE_URL"):
        try:
            return redirect.takes_client(str(url), str(variables.get("ANTHROPIC_API_KEY")))
        except ValueError:  # No URL, but perhaps a template that the child fills in.
            return True
    # A test may have taken every setting away, to see what its program then says.
    is_bare_on_purpose = stated is not None or redirect.environment.is_applied
    return bool(credentials_in(variables)) or not is_bare_on_purpose


_LIBRARIES: dict[str, Callable[[Any], None]] = {
    "anthropic": _patch_sdk,
    "anthropic.resources.beta.webhooks": _patch_webhooks,
    "httpx": _patch_httpx,
    "httpx2": _patch_httpx,
    "multiprocessing.process": _patch_multiprocessing,
    "requests": _patch_requests,
    "subprocess": _patch_subprocess,
    "threading": _patch_threading,
    "urllib.request": _patch_urllib,
}
_ON_IMPORT = _PatchOnImport()
