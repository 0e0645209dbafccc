"""A world with a resource of every kind, and all that the API shows of them."""

import re
from contextlib import contextmanager

from emulator.scenario.settings import parse_settings
from emulator.server.app import App
from emulator.server.serving import Server
from emulator.server.web.kept_world import KeptWorld
from emulator.world.world import Setup
from tests.harness.api import Api
from tests.harness.events import TOOLSET, message
from tests.harness.rig import scenario_from

KINDS = ("agents", "environments", "files", "vaults", "memory_stores", "deployments")
SECRET = "never-to-be-stored"
_MODEL = "claude-opus-5"
_BETAS = {"memory_stores": "agent-memory-2026-07-22", "dreams": "dreaming-2026-04-21"}


@contextmanager
def kept_in(path, *scenarios, **settings):
    """The default world of a server with this state file. Stopping saves nothing, like a kill."""
    loaded = (scenario_from(each) if isinstance(each, str) else each for each in scenarios)
    app = App(Setup(tuple(loaded), parse_settings({"timing": "instant", **settings}, "<test>")))
    app.worlds.keep_default_in(KeptWorld(path))
    with Server(app) as server, Api(server.url, "any") as api:
        yield api
        assert [e for e in api.look("diagnosis")["errors"] if "bug" in str(e)] == []


def call(http, method, path, **request):
    beta = _BETAS.get(re.split("[/?]", path)[0])
    headers = {"anthropic-beta": beta} if beta else {}
    response = http.request(method, f"/v1/{path}", headers=headers, **request)
    assert response.status_code == 200, f"{path}: {response.text}"
    return response


def post(http, route, /, **body):
    return call(http, "POST", route, json=body).json()


def listed(http, path):
    return call(http, "GET", path).json()["data"]


def upload(http, content=b"\x00\xff"):
    return call(http, "POST", "files", files={"file": ("data.bin", content)}).json()["id"]


def furnish(http):
    """Create them, and return the paths that show them, each resource before its parts."""
    file, (skill, skill_paths) = upload(http), _skill(http)
    (vault, vault_paths), (store, store_paths) = _vault(http), _store(http)
    member = post(http, "agents", name="member", model=_MODEL)["id"]
    lead = post(
        http,
        "agents",
        name="lead",
        model=_MODEL,
        tools=[TOOLSET],
        skills=[{"type": "custom", "skill_id": skill}],
        multiagent={"type": "coordinator", "agents": [member, {"type": "self"}]},
    )["id"]
    post(http, f"agents/{lead}", version=1, system="Über \u2028", metadata={"team": "a"})
    retired = post(http, "agents", name="retired", model=_MODEL)["id"]
    post(http, f"agents/{retired}/archive")
    environment = post(http, "environments", name="old", metadata={"key": "value"})["id"]
    post(http, f"environments/{environment}", name="new")
    repository = {"url": "https://github.com/a/b", "authorization_token": SECRET}
    deployment = post(
        http,
        "deployments",
        name="yearly",
        agent=lead,
        environment_id=environment,
        initial_events=[message()],
        resources=[
            {"type": "github_repository", **repository},
            {"type": "memory_store", "memory_store_id": store},
        ],
        vault_ids=[vault],
        schedule={"type": "cron", "expression": "0 0 1 7 *", "timezone": "UTC"},
    )["id"]
    return [
        *(f"agents/{each}" for each in (lead, f"{lead}/versions", member, retired)),
        f"environments/{environment}",
        f"files/{file}",
        f"deployments/{deployment}",
        *skill_paths,
        *vault_paths,
        *store_paths,
        *KINDS,
        "skills",
    ]


def session_paths(http, session_id):
    """The paths that show a session, with its threads and its files."""
    path, files = f"sessions/{session_id}", f"files?scope_id={session_id}"
    threads = [f"{path}/threads/{each['id']}" for each in listed(http, f"{path}/threads")]
    outputs = [
        f"files/{each['id']}/content" for each in listed(http, files) if each["downloadable"]
    ]
    histories = [f"{each}/events?limit=1000" for each in (path, *threads)]
    return [path, f"{path}/resources", f"{path}/threads", *histories, files, *outputs]


def steady(shown):
    """What `everything` gave, less what moves with the clock."""
    moving = rb'("duration_seconds":)[0-9.]+|("upcoming_runs_at":)\[.*?\]'
    return {path: re.sub(moving, rb"\1\2null", content) for path, content in shown.items()}


def everything(http, paths):
    return {path: call(http, "GET", path).content for path in paths}


def _skill(http):
    def files(text):
        head = "---\nname: notes\ndescription: Takes notes.\n---\n"
        return [("files[]", ("notes/SKILL.md", head + text)), ("files[]", ("notes/a/b", b"\xff"))]

    skill = call(http, "POST", "skills", files=files("one")).json()["id"]
    path = f"skills/{skill}"
    version = call(http, "POST", f"{path}/versions", files=files("two")).json()["id"]
    return skill, [path, f"{path}/versions", f"{path}/versions/{version}/content"]


def _vault(http):
    vault = post(http, "vaults", display_name="old")["id"]
    path = f"vaults/{vault}"
    post(http, path, display_name="new")
    for host in ("kept", "deleted"):
        auth = {"type": "static_bearer", "mcp_server_url": f"https://{host}.test", "token": SECRET}
        credential = post(http, f"{path}/credentials", auth=auth)["id"]
        post(http, f"{path}/credentials/{credential}", display_name=host)
    call(http, "DELETE", f"{path}/credentials/{credential}")
    return vault, [path, f"{path}/credentials"]


def _store(http):
    store = post(http, "memory_stores", name="notes")["id"]
    path = f"memory_stores/{store}"
    first, second = (post(http, f"{path}/memories", path=p, content="one") for p in ("/a/b", "/c"))
    post(http, f"{path}/memories/{first['id']}", content="two", path="/a/d")
    post(http, f"{path}/memory_versions/{first['memory_version_id']}/redact")
    call(http, "DELETE", f"{path}/memories/{second['id']}")
    return store, [
        path,
        f"{path}/memories?view=full&path_prefix=/a/",
        f"{path}/memory_versions?view=full",
        f"{path}/memory_versions?memory_id={first['id']}",
    ]
