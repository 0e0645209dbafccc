"""What exists once a lock is loaded."""

import io
import zipfile
from pathlib import Path

import pytest

from tests.harness.api import plain, refused
from tests.harness.commands import invoke
from tests.harness.locks import LOOKUP, agent_file, coordinating, skill_file, write_project


def pinned(agent_id, version):
    return {"type": "agent", "id": agent_id, "version": version}


def test_an_agent_has_its_locked_version_its_prompt_and_its_references(api, shop):
    lead = plain(api.beta.agents.retrieve("agent_lead"))
    assert (lead["name"], lead["version"]) == ("Shop lead", 4)
    assert lead["system"] == "Lead.\n\n---\n\nGreet {{customer}}."
    assert lead["multiagent"]["agents"] == [pinned("agent_clerk", 2), pinned("agent_lead", 4)]
    assert lead["skills"] == [{"type": "custom", "skill_id": "skill_refunds", "version": "skver_7"}]


def test_a_session_may_pin_any_version_up_to_the_locked_one(api, shop):
    assert [api.session(pinned("agent_clerk", n)).agent.version for n in (1, 2)] == [1, 2]
    assert refused(api.session, pinned("agent_clerk", 3))[0] == 404
    assert api.beta.agents.update("agent_clerk", version=2, system="New.").version == 3


def test_environments_and_stores_exist_with_the_defaults_of_ant_apply(api, shop):
    assert api.beta.environments.retrieve("env_shop").name == "shop"
    assert api.beta.vaults.retrieve("vlt_shop").display_name == "Shop keys"
    notes = api.beta.memory_stores.retrieve("memstore_notes")
    assert (notes.name, notes.description) == ("notes", "What we know.")
    assert {each.name for each in api.beta.agents.list()} == {"Shop lead", "clerk"}


def test_a_skill_has_the_files_of_its_folder(api, shop):
    download = api.beta.skills.versions.download("skver_7", skill_id="skill_refunds")
    with zipfile.ZipFile(io.BytesIO(download.read())) as archive:
        assert archive.read("refunds/rules/limits.txt") == b"30 days"


def test_a_deployment_runs_on_its_schedule_with_all_that_it_names(api, shop):
    api.advance(24 * 3600)
    [run] = api.beta.deployment_runs.list(deployment_id="depl_nightly")
    session = api.sessions.retrieve(run.session_id)
    assert (session.agent.id, session.agent.version) == ("agent_lead", 4)
    assert (session.environment_id, session.vault_ids) == ("env_shop", ["vlt_shop"])
    [store] = session.resources
    assert (store.memory_store_id, store.access) == ("memstore_notes", "read_only")
    opening = next(each for each in api.history(session) if each["type"] == "user.message")
    assert opening["content"][0]["text"] == "Count the stock."


def test_a_deleted_resource_stays_deleted_when_a_scenario_is_loaded_again(api, shop):
    api.beta.vaults.delete("vlt_shop")
    api.load("improvise: true")
    api.load("improvise: true")
    assert refused(api.beta.vaults.retrieve, "vlt_shop")[0] == 404


@pytest.mark.parametrize(
    ("written", "members"),
    [
        ("./team/*", ["agent_a", "agent_b"]),
        ("./*/a.md", ["agent_a"]),
        ("agent_b", ["agent_b"]),
        ("{type: agent, id: agent_a, version: 1}", ["agent_a"]),
        ("{path: team/../team/a.md, version: latest}", ["agent_a"]),
    ],
)
def test_a_roster_takes_every_spelling_of_a_reference(api, handle, written, members):
    files = {
        "lead.md": agent_file(coordinating(written)),
        "team/a.md": agent_file(),
        "team/b.yml": "model: claude-opus-5",
        "team/README.md": "# The team",
        "team/environment.yaml": "name: e",
    }
    lock = {"./lead.md": "agent agent_lead", "./team/a.md": "agent agent_a 3"}
    write_project(files, lock | {"./team/b.yml": "agent agent_b"})
    handle.load(".")
    roster = api.beta.agents.retrieve("agent_lead").multiagent.agents
    assert [each.id for each in roster] == members


def test_the_newer_roster_resolves_paths_for_subagents_and_for_workflows(api, handle):
    members = "{type: enabled, predefined_agents: [../a/agent.markdown]}"
    roster = (
        f"multiagent: {{type: multiagent_20261001, subagents: {members}, workflows: {members}}}"
    )
    files = {"lead/agent.md": agent_file(roster), "a/agent.markdown": agent_file()}
    write_project(files, {"lead/agent.md": "agent agent_l", "a/agent.markdown": "agent agent_a 2"})
    handle.load(".")
    shown = plain(api.beta.agents.retrieve("agent_l"))["multiagent"]
    for key in ("subagents", "workflows"):
        assert shown[key]["predefined_agents"] == [pinned("agent_a", 2)]


def test_a_path_among_the_tools_stands_for_the_objects_in_its_file(api, handle):
    files = {
        "a.md": agent_file("tools: [./tools/*.yaml]", "mcp_servers: [./docs.json]"),
        "tools/one.yaml": LOOKUP,
        "tools/two.yaml": "- {type: mcp_toolset, mcp_server_name: docs}",
        "docs.json": '{"type": "url", "name": "docs", "url": "https://mcp.example.com"}',
    }
    write_project(files, {"./a.md": "agent agent_a"})
    handle.load(".")
    agent = api.beta.agents.retrieve("agent_a")
    assert [each.type for each in agent.tools] == ["custom", "mcp_toolset"]
    assert [each.name for each in agent.mcp_servers] == ["docs"]


def test_what_no_file_describes_gets_a_stand_in_and_a_note(api, handle):
    skills = [
        "{type: custom, skill_id: skill_far, version: skver_9}",
        "https://github.com/o/r/tree/main/pdf",
        "./unlocked",
    ]
    files = {
        "a.md": agent_file(
            f"skills: [{', '.join(skills)}]",
            coordinating("{type: agent, id: agent_far, version: 6}"),
            "tools: [{type: agent_toolset_20260401}]",
        ),
        "unlocked/SKILL.md": skill_file("unlocked"),
        "d.md": "---\nagent: ./a.md\nenvironment_id: env_far\nvault_ids: [vlt_far]\n"
        "resources: [{type: memory_store, memory_store_id: memstore_far}]\n---\nGo.",
    }
    write_project(files, {"./a.md": "agent agent_a", "./d.md": "deployment depl_d"})
    notes = [line.split(" ")[0] for line in invoke("check", ".").stdout.splitlines()[1:-1]]
    assert notes == [*["a.md:3:"] * 3, "a.md:4:", "d.md:3:", "d.md:4:", "d.md:5:"]

    handle.load(".")
    named = api.beta.agents.retrieve("agent_a").skills
    titles = [api.beta.skills.retrieve(each.skill_id).display_name for each in named]
    assert titles[1:] == ["pdf", "unlocked"]
    assert api.beta.agents.retrieve("agent_far").version == 6
    assert api.beta.deployments.run("depl_d").error is None


def test_a_deployment_runs_although_its_rubric_was_uploaded_elsewhere(api, handle):
    outcome = "{type: user.define_outcome, description: Go, rubric: {type: file, file_id: file_1}}"
    text = f"agent: agent_a\nenvironment_id: env_e\ninitial_events: [{outcome}]"
    write_project({"d.yaml": text}, {"d.yaml": "deployment depl_d"})
    handle.load(".")
    assert api.beta.deployments.run("depl_d").error is None


def test_a_pin_above_the_lock_leaves_the_locked_version_the_latest(api, handle):
    files = {"l.md": agent_file(coordinating("{type: agent, id: agent_a, version: 5}"))}
    write_project(files | {"a.md": agent_file()}, {"l.md": "agent l", "a.md": "agent agent_a 3"})
    assert "l.md:3: note: version 5 of agent_a is newer" in invoke("check", ".").stdout
    handle.load(".")
    assert api.beta.agents.retrieve("agent_a").version == 3


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"\n\n{text}".encode(),
        lambda text: text.replace("---\n", "--- \n# A comment.\ndescription:\n", 1).encode(),
    ],
    ids=["on Windows", "below blank lines", "with a comment and an empty key"],
)
def test_a_definition_reads_alike_however_it_was_saved(api, handle, saved):
    write_project({}, {"./a.md": "agent agent_a"})
    Path("a.md").write_bytes(saved(agent_file("name: Zoë", prompt="Olé\n\nagain")))
    handle.load(".")
    agent = api.beta.agents.retrieve("agent_a")
    assert (agent.name, agent.system) == ("Zoë", "Olé\n\nagain")
