"""The client's side: what was refused, what deserves a warning, and what a saved file did."""

from emulator.base.errors import Problem, Where
from emulator.server.web.saves import Save
from tests.harness.api import refused
from tests.harness.events import allow, interrupt, message

TEAM = """
agents:
  lead: {id: lead, script: [delegate: {child: Work}]}
  child: {config: ASKS, script: [tool: bash]}
"""


def test_a_refused_answer_is_in_the_timeline_with_its_body_and_reason(api, inspector, watch):
    session = watch(TEAM)
    refused(api.send, session, allow("toolu_123"))
    inspector.find(".row.is-refused", has_text="toolu_123").click()
    assert '"tool_use_id": "toolu_123"' in inspector.shows("#detail", "never a toolu_ value")

    api.send(session, interrupt())
    inspector.shows("#problems", "broad_interrupt")
    inspector.press("Requests")
    inspector.row("200 user.interrupt").wait_for()
    assert "sessions.create" in inspector.rows()[0]
    types = [row.split()[1] for row in inspector.rows() if "user.interrupt" in row]
    assert types[:2] == ["sessions.events.send", "user.interrupt"]


def test_a_refusal_needs_no_session_and_once_cleared_shows_only_if_it_recurs(api, inspector):
    for _ in range(2):
        refused(api.http.post, "/v1/agents", json={"name": "modelless"})
    inspector.open(api)
    assert "2 times" in inspector.shows("#problems", "model: Field required")
    inspector.press("Details of 400 agents.create")
    inspector.shows("#detail", '"name": "modelless"')

    inspector.press("Clear these problems")
    assert "Field required" not in inspector.find("#panels").text_content()
    api.control("faults", json={"request": "agents.create", "delay": 0.001})
    refused(api.http.post, "/v1/agents", json={"name": "late, and still modelless"})
    assert "3 times" in inspector.shows("#problems", "model: Field required")


def test_every_warning_is_there_and_another_sessions_are_kept_apart(api, inspector, watch):
    first = watch(TEAM)
    api.send(first, interrupt())
    second = api.session("lead", initial_events=[message()])
    inspector.shows("#subtitle", second.id)
    inspector.press("Warnings if it ended now (1)")
    assert "broad_interrupt" not in inspector.shows("#problems", "unanswered_call")
    inspector.press("In other sessions (1)")
    inspector.press(f"…{first.id[-6:]}")
    inspector.shows("#subtitle", first.id)
    inspector.shows("#problems", "broad_interrupt")


def test_a_broken_save_shows_its_line_and_the_version_in_use_until_a_good_one(
    api, server, inspector, monkeypatch
):
    def save(**outcome):
        saves = {"team.yaml": Save("team.yaml", 1, 1_800_000_000_000_000, **outcome)}
        monkeypatch.setattr(server.app.worlds, "saves", saves)
        api.look("health")  # As the watcher does, this lets the world come to rest.

    save(problems=[Problem(Where("team.yaml", 7), 'unknown step "sya"')], in_use=10**15)
    inspector.open(api)
    notice = inspector.shows("#notices .error", 'team.yaml:7 unknown step "sya"')
    assert "2001" in notice
    assert "stays in use" in notice
    save(loaded=["team"])
    assert "did not load" not in inspector.shows("#notices", "is loaded")
