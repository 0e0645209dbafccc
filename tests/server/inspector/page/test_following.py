"""Which session and world the page shows, and what stays with each."""

from urllib.parse import urlsplit

from emulator.server.app import App
from emulator.server.serving import Server
from emulator.world.world import Setup
from tests.harness.api import Api
from tests.harness.events import message

ASKING = "agents: {lead: {id: lead, config: ASKS, script: [tool: bash]}}"
ECHOING = "agents: {lead: {id: lead, script: [say: <<message>>]}}"


def test_a_new_session_does_not_take_away_a_reason_that_is_being_typed(api, inspector, watch):
    first = watch(ASKING)
    inspector.field("Reason to deny: bash for lead").fill("Not ")
    second = api.session("lead", initial_events=[message()])
    inspector.button("Newer session").wait_for()
    inspector.page.keyboard.type("now\n")
    inspector.row("deny Not now").wait_for()
    assert first.id in inspector.find("#subtitle").inner_text()
    inspector.press("Newer session")
    inspector.shows("#subtitle", second.id)


def test_a_draft_and_an_error_stay_with_their_session(api, inspector, watch):
    first = watch(ECHOING)
    second = api.session("lead")
    api.control("faults", json={"request": "sessions.events.send", "status": 529})
    inspector.shows("#subtitle", second.id)
    inspector.send("Message", "For the second")
    inspector.shows("[role=alert]", "had no effect")

    inspector.find(f"#sessions [title={first.id}]").click()
    inspector.shows("#subtitle", first.id)
    assert inspector.field("Message").input_value() == ""
    assert inspector.find("[role=alert]").count() == 0
    inspector.page.go_back()
    inspector.shows("[role=alert]", "Overloaded")
    assert inspector.field("Message").input_value() == "For the second"


def test_the_page_follows_a_client_into_its_world_and_across_a_restart(inspector):
    with Server(App(Setup())) as server, Api(server.url, "emu-mine") as client:
        inspector.page.goto(server.url)
        inspector.shows("#empty", "No session yet")
        before = client.session()
        inspector.shows("#subtitle", before.id)
        inspector.field("Message").focus()
    inspector.shows("#notices", "does not answer")

    with (
        Server(App(Setup()), port=urlsplit(server.url).port),
        Api(server.url, "emu-mine") as client,
    ):
        after = client.session()
        inspector.shows("#subtitle", after.id)
        notice = inspector.shows("#notices", "The server restarted at")
        assert f"{before.id[-6:]} is gone." in notice

        with Api(server.url, "emu-other") as other:
            elsewhere = other.session()
        inspector.press("Show emu-other")
        inspector.shows("#subtitle", elsewhere.id)
