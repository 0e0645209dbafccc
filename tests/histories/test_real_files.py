"""`verify` and `import` take a history as people really save it."""

import json

import pytest

from emulator.engine.views import queued_events
from tests.harness.commands import invoke
from tests.harness.events import budget, message
from tests.harness.importing import histories, json_lines
from tests.harness.rig import Rig

USAGE = "session.usage"
TEAM = """
    agents:
      lead: {script: [tool: bash, delegate: {a: x}, say: Done.]}
      a: {script: [tool: bash, report: Fine.]}
"""


@pytest.fixture(scope="module")
def team():
    session = Rig(TEAM)
    session.send(message())
    return session


@pytest.fixture(scope="module")
def budgeted():
    """With a budget, a usage event also follows the child's idle."""
    primary, child = histories(Rig(TEAM, session={"budget": budget(900)}))
    places = [at for at, event in enumerate(primary) if event["type"] == USAGE]
    assert len(places) > 1
    return primary, child, places


def run(command, folder, *files):
    for number, text in enumerate(files):
        (folder / f"{number}.json").write_text(text)
    return invoke(command, folder)


def verified(folder, *lists):
    return run("verify", folder, *map(json_lines, lists))


def pages(events, overlap=0):
    starts = range(0, len(events), 7)
    return [json.dumps({"data": events[max(0, at - overlap) : at + 7]}) for at in starts]


def each_list(form):
    return lambda session: [form(events) for events in histories(session)]


def cookbook(session):
    threads = [
        {
            "id": thread.id,
            "parent_thread_id": None if thread.is_primary else session.session.primary.id,
            "agent_name": "lead" if thread.is_primary else "a",
            "events": events,
        }
        for thread, events in zip(session.session.threads.values(), histories(session), strict=True)
    ]
    described = {"session": {"id": session.session.id}, "agent": {"name": "lead"}}
    return [json.dumps({"log_format": "managed_agents_export", **described, "threads": threads})]


def with_session(session):
    primary, *children = histories(session)
    described = {"id": session.session.id, "status": "idle"}
    return [json.dumps({"session": described, "events": primary}), *map(json_lines, children)]


FORMS = {
    "pages that overlap": each_list(lambda events: "\n".join(pages(events, overlap=2))),
    "pages in reverse order": each_list(lambda events: "\n".join(pages(events)[::-1])),
    "overlapping pages in reverse": each_list(lambda events: "".join(pages(events, 2)[::-1])),
    "pages of a list that is newest first": each_list(lambda events: "".join(pages(events[::-1]))),
    "a list that was saved twice": each_list(lambda events: json_lines(events * 2)),
    "an object with events": each_list(lambda events: json.dumps({"events": events})),
    "an object with a session and events": with_session,
    "the cookbook's export": cookbook,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_is_reproduced_and_imported_as_plain_lists_are(team, tmp_path_factory, form):
    for command in ("verify", "import"):
        plain = run(command, tmp_path_factory.mktemp("plain"), *each_list(json_lines)(team))
        printed = run(command, tmp_path_factory.mktemp("form"), *FORMS[form](team))
        assert (printed.exit_code, printed.output) == (0, plain.output)


def test_exports_of_several_sessions_in_one_folder_are_verified_one_by_one(team, tmp_path):
    printed = run("verify", tmp_path, *cookbook(team), *cookbook(Rig(TEAM)))
    assert (printed.exit_code, printed.stdout.count("Reproduced.")) == (0, 2)


def test_an_export_that_lacks_an_event_is_not_reproduced(team, tmp_path):
    export = json.loads(*cookbook(team))
    del export["threads"][1]["events"][2]
    assert run("verify", tmp_path, json.dumps(export)).exit_code == 1


@pytest.mark.parametrize("options", [{}, {"budget": budget(5)}], ids=["plain", "at its budget"])
def test_a_history_may_have_no_usage_event_at_all(rig, tmp_path, options):
    session = rig(
        TEAM.replace("report:", "usage: {output_tokens: 90000}, report:"), session=options
    )
    lists = ([each for each in events if each["type"] != USAGE] for events in histories(session))
    printed = verified(tmp_path, *lists)
    assert (printed.exit_code, f"has no {USAGE}" in printed.stdout) == (0, True), printed.output


def test_a_history_with_usage_events_has_each_of_them_once(budgeted, tmp_path):
    primary, child, places = budgeted
    for at in places:
        for usage in ([], [primary[at], primary[at] | {"id": "x"}]):
            assert (
                verified(tmp_path, primary[:at] + usage + primary[at + 1 :], child).exit_code == 1
            )


def test_a_stream_may_bring_a_usage_event_after_an_event_that_is_stamped_later(budgeted, tmp_path):
    primary, child, places = budgeted
    for at in places:
        late = [*primary[:at], primary[at + 1], primary[at], *primary[at + 2 :]]
        printed = verified(tmp_path, late, child)
        assert printed.exit_code == 0, printed.output


def test_a_running_session_may_be_cut_just_before_a_usage_event(budgeted, tmp_path):
    primary, child, places = budgeted
    for at in places:
        printed = verified(tmp_path, primary[:at], child)
        assert (printed.exit_code, "still running" in printed.stdout) == (0, True), printed.output


@pytest.mark.parametrize("last_page", [1, 5])
def test_the_page_with_an_unread_report_may_come_first(rig, tmp_path, last_page):
    spending = TEAM.replace("tool: bash, report", "hold: h, usage: {output_tokens: 90000}, report")
    session = rig(spending, session={"budget": budget(5)})
    session.release("h")
    primary, child = histories(session)
    (unread,) = queued_events(session.session, with_reports=True)
    listed = [*primary, unread.data]
    printed = verified(tmp_path, listed[-last_page:] + listed[:-last_page], child)
    assert printed.exit_code == 0, printed.output


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize(
    "steps",
    ["tell: x, say: y, report: z", "tell: x, say: y, report: y", "tell: x, tell: x, say: y"],
)
def test_a_child_may_go_on_after_it_has_told_something(rig, tmp_path, steps, seed):
    session = rig(TEAM.replace("tool: bash, report: Fine.", steps), seed=seed)
    printed = verified(tmp_path, *histories(session))
    assert printed.exit_code == 0, printed.output


def test_a_stream_may_end_with_the_sessions_deletion(team, tmp_path):
    primary, *children = histories(team)
    deleted = {"type": "session.deleted", "id": "x", "processed_at": "2030-01-01T00:00:00Z"}
    assert verified(tmp_path, [*primary, deleted], *children).exit_code == 0


def test_a_transcript_without_statuses_and_spans_is_imported_but_not_verified(team, tmp_path):
    primary = [e for e in histories(team)[0] if e["type"].startswith(("agent.", "user."))]
    assert "say: Done." in run("import", tmp_path, json_lines(primary)).stdout
    printed = invoke("verify", tmp_path)
    assert (printed.exit_code, "is a transcript" in printed.stderr) == (2, True)
