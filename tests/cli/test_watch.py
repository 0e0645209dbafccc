from emulator.world.world import Setup, World
from tests.harness.api import Api
from tests.harness.commands import invoke, serving
from tests.harness.events import message, texts
from tests.harness.rig import scenario_from


def saying(words):
    return (
        f"timing: instant\nmemory_stores: [notes]\nagents: {{helper: {{script: [say: {words}]}}}}"
    )


def save(path, text, process, awaited):
    """What the server prints, up to the awaited words."""
    path.write_text(text)
    printed = ""
    while awaited not in printed:
        line = process.stderr.readline()
        assert line, printed
        printed += line
    return printed


def test_a_save_reaches_new_sessions_of_every_world_and_a_broken_one_does_not(tmp_path):
    base = tmp_path / "base.yaml"
    base.write_text(saying("one"))
    (tmp_path / "own.yaml").write_text("extends: base")
    with serving(tmp_path, "--watch") as (process, url), Api(url, "emu-early") as api:
        agent = api.agent()
        earlier = api.session(agent.id)
        api.beta.memory_stores.memories.create("notes", path="/kept.md", content="x")

        save(base, saying("two"), process, 'loaded "base"')
        assert api.answer(agent.id) == api.answer(agent.id, metadata={"scenario": "own"}) == ["two"]
        api.send(earlier, message())
        assert texts(api.history(earlier)) == ["one"]
        assert [each.path for each in api.beta.memory_stores.memories.list("notes")] == ["/kept.md"]

        printed = save(base, saying("x").replace("say", "sya"), process, "last good version")
        assert printed.count('base.yaml:3: unknown step "sya"') == 1
        with Api(url, "emu-late") as late:
            assert api.answer(agent.id) == late.answer(late.agent().id) == ["two"]

        save(tmp_path / "new.yml", saying("three"), process, 'loaded "new"')
        assert api.answer(agent.id) == ["three"]


def test_a_changed_file_is_reloaded_though_an_unchanged_store_has_its_id():
    def version(content):
        files = [{"id": "notes", "content": content}]
        agents = {"a": {"script": ["think"]}}
        return scenario_from({"files": files, "memory_stores": ["notes"], "agents": agents})

    world = World("test", Setup((version("old"),)))
    store = world.account.memory_stores.get("notes")
    world.reload(version("new"))
    assert world.account.files.content("notes") == b"new"
    assert world.account.memory_stores.get("notes") is store


def test_watch_needs_a_path():
    assert "--watch needs a scenario file or folder" in invoke("serve", "--watch").stderr
