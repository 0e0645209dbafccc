"""Environments."""

from dataclasses import dataclass

from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.resources import hosts
from emulator.resources.collection import Collection, Record, patched_metadata
from emulator.schema.environments import Cloud, EnvironmentCreate, EnvironmentUpdate, SelfHosted

_MANAGERS = ("apt", "cargo", "gem", "go", "npm", "pip")
_NO_PACKAGES: Json = {"type": "packages", **{manager: [] for manager in _MANAGERS}}
_LIMITED = {"allow_mcp_servers": False, "allow_package_managers": False, "allowed_hosts": []}
_CLOUD = {"type": "cloud", "networking": {"type": "unrestricted"}, "packages": _NO_PACKAGES}


@dataclass(eq=False, kw_only=True)
class Environment(Record):
    fields: Json

    def view(self) -> Json:
        state = "active" if self.archived_at is None else "archived"
        fixed = {"scope": "organization", "state": state, "type": "environment"}
        return super().view() | self.fields | fixed

    @property
    def is_self_hosted(self) -> bool:
        return bool(self.fields["config"]["type"] == "self_hosted")

    def check_admits(self, agents: list[Json]) -> None:
        """Whether a session of these agents can be created here."""
        if self.archived_at is not None:
            raise ApiError(f"environment {self.id} is archived", code="environment_archived")
        self.check_reaches(agents)

    def reaches(self, host: str) -> bool:
        policy = self.fields["config"].get("networking", {})
        return policy.get("type") != "limited" or any(
            hosts.matches(pattern, host) for pattern in policy["allowed_hosts"]
        )

    def check_reaches(self, agents: list[Json]) -> None:
        """Whether the network policy lets these agents reach their MCP servers."""
        if self.fields["config"].get("networking", {}).get("allow_mcp_servers"):
            return
        servers = (
            (s["name"], hosts.host_of(s["url"]) or "") for a in agents for s in a["mcp_servers"]
        )
        blocked = [
            f'"{name}" ({host})' for name, host in dict.fromkeys(servers) if not self.reaches(host)
        ]
        if blocked:
            raise ApiError(
                f"MCP server host(s) blocked by environment network policy: {', '.join(blocked)}. "
                "Add these hosts to the environment's allowed_hosts, or set allow_mcp_servers=true."
            )


class Environments(Collection[Environment]):
    noun, prefix, kind = "environment", "env", "environment"
    null_at_end = True

    def create(self, params: EnvironmentCreate) -> Environment:
        return self.add(self.build(params, None))

    def build(self, params: EnvironmentCreate, environment_id: str | None) -> Environment:
        """A new environment, checked but not yet stored."""
        config = {"type": "self_hosted"} if isinstance(params.config, SelfHosted) else _CLOUD
        fields = _changed({"config": config, "description": None, "metadata": {}}, params)
        return Environment(**self.birth(environment_id, like=fields), fields=fields)

    def update(self, environment: Environment, params: EnvironmentUpdate) -> Environment:
        self.check_modifiable(environment, code="environment_archived")
        if (fields := _changed(environment.fields, params)) != environment.fields:
            environment.fields = fields
            self.touch(environment)
        return environment


def _changed(current: Json, params: EnvironmentCreate | EnvironmentUpdate) -> Json:
    if params.scope == "account":
        raise ApiError("scope: API organizations support only the organization scope")
    fields = dict(current)
    if params.name is not None:
        fields["name"] = params.name
    if params.sent("description"):
        fields["description"] = params.description
    if params.config:
        old = "Cloud" if current["config"]["type"] == "cloud" else "BYOC"
        new = "Cloud" if isinstance(params.config, Cloud) else "BYOC"
        if old != new:
            raise ApiError(
                f"Cannot change environment type from {old} to {new}",
                code="invalid_config_type_change",
            )
        if isinstance(params.config, Cloud):
            fields["config"] = _cloud(current["config"], params.config)
    patch: dict[str, str | None] = dict(params.metadata or {})
    if isinstance(params, EnvironmentUpdate):  # Here alone, an empty string deletes a key too.
        patch = {key: value or None for key, value in patch.items()}
    fields["metadata"] = patched_metadata(current["metadata"], patch, code="invalid_metadata")
    return fields


def _cloud(current: Json, params: Cloud) -> Json:
    networking, packages = current["networking"], current["packages"]
    if params.networking:
        sent = params.networking.dump()
        networking = _LIMITED | networking | sent if sent["type"] == "limited" else sent
    if params.packages:
        packages = _NO_PACKAGES | params.packages.dump()
    for host in networking.get("allowed_hosts", ()):
        if not hosts.is_host_pattern(host):
            raise ApiError(
                f"config.networking.allowed_hosts: {quoted(host)} must be a host name or a "
                "wildcard, without scheme, port or path"
            )
    if packages != _NO_PACKAGES and not networking.get("allow_package_managers", True):
        raise ApiError("config.packages: limited networking needs allow_package_managers: true")
    return {"type": "cloud", "networking": networking, "packages": packages}
