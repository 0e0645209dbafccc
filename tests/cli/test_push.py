import pytest

from emulator.server.app import App
from emulator.server.serving import Server
from emulator.world.world import Setup
from tests.harness.api import Api, refused
from tests.harness.commands import invoke


@pytest.fixture
def url():
    """A push reaches a whole server, so these tests share none."""
    with Server(App(Setup())) as server:
        yield server.url


@pytest.fixture
def push(url, tmp_path):
    def write_and_push(*options, **files):
        for stem, text in files.items():
            (tmp_path / f"{stem}.yaml").write_text(text)
        return invoke("push", tmp_path, "--url", url, *options)

    return write_and_push


def saying(text):
    return f"timing: instant\nagents: {{'*': {{script: [say: {text}]}}}}"


def test_a_push_reaches_worlds_that_exist_that_are_reset_and_that_come_later(url, push):
    with Api(url, "emu-early") as early, Api(url, "emu-late") as late, Api(url, "k") as default:
        early.agent()
        outcome = push(hello=saying("Hello"))
        assert (outcome.exit_code, outcome.output) == (0, "pushed hello\n")
        assert early.answer() == late.answer() == default.answer() == ["Hello"]
        push(hello=saying("Again"))
        early.control("reset")
        del early.environment
        assert early.answer() == late.answer() == ["Again"]


def test_what_a_scenario_extends_and_its_config_files_go_along(url, push):
    outcome = push(
        "--exclude",
        "base.yaml",
        base="agents: {a: {id: a, config: agent.yaml, script: [say: Inherited]}}",
        agent="system: From a file",
        derived="extends: base\ntiming: instant",
    )
    assert outcome.output == "pushed derived\n"
    with Api(url, "emu-a") as api:
        assert api.answer("a") == ["Inherited"]
        assert api.beta.agents.retrieve("a").system == "From a file"


def test_one_unsound_scenario_keeps_all_out_and_every_problem_is_named(url, push, tmp_path):
    outcome = push(
        a=saying("Hello"),
        b="agents: {b: {script: [sya: Hi]}}",
        c="agents: {c: {config: {model: gpt}, script: [think]}}",
    )
    assert outcome.exit_code == 1
    assert f'{tmp_path / "b.yaml"}:1: unknown step "sya"' in outcome.stderr
    assert f"{tmp_path / 'c.yaml'}:1: the API would refuse this" in outcome.stderr
    with Api(url, "emu-a") as api:
        assert api.http.post("/_emulator/scenarios/a/activate").status_code == 404


def test_a_folder_without_scenarios_is_an_error(push):
    outcome = push()
    assert (outcome.exit_code, "found no .yaml" in outcome.stderr) == (1, True)


def test_settings_beside_a_pushed_scenario_are_refused_and_not_ignored(api):
    source = {"file": "s", "name": "s", "content": saying("Hi")}
    body = {"bundles": [{"sources": [source], "settings": {"seed": 1}}]}
    assert 'takes no "settings"' in refused(api.http.post, "/_emulator/push", json=body)[1]
