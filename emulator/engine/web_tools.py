"""What the web tools may reach, and an agent that has none of them."""

from urllib.parse import urlsplit

from emulator.base.wire import Json
from emulator.engine import permissions
from emulator.engine.files import ToolError
from emulator.engine.players import ToolUse
from emulator.engine.state import Thread
from emulator.schema.tools import BUILT_IN_TOOLSET

_NAMES = ("web_fetch", "web_search")


def check_fetch(thread: Thread, use: ToolUse) -> None:
    """The tool's own lists of domains apply, and so does the environment's list of hosts."""
    if not isinstance(url := use.input.get("url"), str):
        return
    host = _host(url)
    # An update may have removed the tool while the call waited.
    is_available = permissions.is_available(thread.agent, use)
    config = permissions.config_of(thread.agent, use) if is_available else {}
    allowed, blocked = config.get("allowed_domains"), config.get("blocked_domains")
    if (
        (allowed and not _is_within(host, allowed))
        or (blocked and _is_within(host, blocked))
        or not thread.session.reaches_host(host)
    ):
        raise ToolError("Web fetch error: url_not_allowed")


def without_web_tools(tools: list[Json]) -> list[Json]:
    return [_disabled(tool) if tool["type"] == BUILT_IN_TOOLSET else tool for tool in tools]


def _disabled(toolset: Json) -> Json:
    off = toolset["default_config"] | {"enabled": False}
    kept = [config for config in toolset["configs"] if config["name"] not in _NAMES]
    return toolset | {"configs": [*kept, *(off | {"name": each, "type": each} for each in _NAMES)]}


def _host(url: str) -> str:
    try:
        return (urlsplit(url).hostname or urlsplit(f"//{url}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_within(host: str, domains: list[str]) -> bool:
    return any(f".{host}".endswith(f".{each.lower().removesuffix('/')}") for each in domains)
