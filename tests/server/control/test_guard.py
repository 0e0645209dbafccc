import pytest

from emulator.server.app import App
from emulator.server.serving import Server
from emulator.world.world import Setup
from tests.harness.api import Api

ALLOWED, FOREIGN = "http://localhost:5173", "https://page.example"


@pytest.mark.parametrize("path", ["/v1/agents", "/_emulator/health"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": FOREIGN}, 403),
        ({"origin": "null"}, 403),
        ({"host": "page.example:4100"}, 403),
        ({"host": "[::1]:4100"}, 200),
        ({"host": "localhost:4100", "origin": "http://localhost:4100"}, 200),
    ],
)
def test_a_foreign_origin_or_host_is_refused(api, path, headers, status):
    assert api.http.get(path, headers=headers).status_code == status


def test_cors_lets_in_the_named_origin_only():
    with Server(App(Setup(), cors=[ALLOWED])) as server, Api(server.url, "key") as api:
        asking = {
            "access-control-request-method": "POST",
            "access-control-request-headers": "x-api-key",
        }
        assert (
            api.http.options("/v1/agents", headers={"origin": ALLOWED, **asking}).status_code == 200
        )
        assert (
            api.http.options("/v1/agents", headers={"origin": FOREIGN, **asking}).status_code == 403
        )
        assert (
            api.http.get("/v1/agents", headers={"origin": ALLOWED}).headers[
                "access-control-allow-origin"
            ]
            == ALLOWED
        )


def test_a_bundle_names_files_but_the_server_opens_none(api, tmp_path):
    (tmp_path / "base.yaml").write_text("agents: {a: {script: []}}")
    source = {"file": str(tmp_path / "own.yaml"), "name": "own", "content": "extends: base"}
    assert (
        'no scenario \\"base\\" to extend'
        in api.http.post("/_emulator/bundles", json={"sources": [source]}).text
    )
