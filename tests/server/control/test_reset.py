import pytest


@pytest.mark.parametrize(("method", "path"), [("POST", "reset"), ("DELETE", "world")])
def test_resetting_or_freeing_a_world_ends_its_streams(api, method, path):
    with api.sessions.events.stream(api.session().id) as stream:
        assert api.http.request(method, f"/_emulator/{path}").status_code == 200
        assert list(stream) == []
    assert api.sessions.list().data == []
