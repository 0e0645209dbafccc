"""A saved report, opened from disk."""

import json

import pytest

from emulator.server.inspector import reports
from tests.harness.api import refused

MARKUP = "</script><!-- <img src=x onerror=alert(1)> &amp;"
TEAM = f"""
agents:
  lead:
    id: lead
    config: ASKS
    script: [say: {json.dumps(MARKUP)}, delegate: {{reviewer: Look}}, tool: bash]
  reviewer:
    script: [tool: {{name: bash, input: {{command: git diff, id: 1234567890123456789}}}}]
"""


@pytest.fixture
def offline(inspector):
    """Cuts the network, and gives the requests for anything but the file and what is inside it."""
    asked = []

    def note(request):
        if request.frame.url.startswith("file:") and not request.url.startswith(("file:", "data:")):
            asked.append(request.url)

    def cut():
        inspector.page.on("request", note)
        inspector.page.context.set_offline(True)
        return asked

    yield cut
    inspector.page.context.set_offline(False)
    inspector.page.remove_listener("request", note)


def test_the_live_page_saves_a_report_that_shows_the_same_and_can_change_nothing(
    api, inspector, watch, offline, tmp_path
):
    watch(TEAM, "My key is sk-ant-api03-abcdef")
    refused(api.sessions.retrieve, "sesn_missing")
    inspector.shows("#problems", "sesn_missing")
    live = inspector.rows()
    with inspector.page.expect_download() as download:
        inspector.press("Save report")
    download.value.save_as(path := tmp_path / "a #report é.html")

    asked = offline()
    inspector.open_file(path)
    assert inspector.rows() == [row.replace("sk-ant-api03-abcdef", "***") for row in live]
    assert f"lead agent.message {MARKUP}" in inspector.rows()
    assert inspector.find("main img").count() == 0
    assert "sesn_missing" in inspector.find("#problems").inner_text()
    assert "bash" in inspector.find("#waiting").inner_text()
    controls = " ".join(inspector.find("button:visible").all_inner_texts())
    acts = ["Allow", "Deny", "Send", "Start", "Interrupt", "Archive", "Inject", "Save", "Release"]
    assert [each for each in acts if each in controls] == []
    assert inspector.find("textarea").count() == 0

    inspector.send("Search", "reviewer git diff")
    inspector.shows("#detail dd", "1234567890123456789")
    inspector.page.reload()
    inspector.shows(".row.selected", "git diff")
    assert asked == []


def test_each_finding_opens_its_own_run_at_the_moment_of_the_choice(rig, inspector, tmp_path):
    def run(word):
        played = rig(
            f"agents: {{lead: {{script: [say: 'Before', think, hold: gate, say: {word}]}}}}"
        )
        position = played.world.clock.last_stamp
        played.release("gate")
        worlds = [reports.capture(played.world)]
        return reports.Finding(word, f"{word} {MARKUP}", f"The story of {word}", worlds, position)

    path = tmp_path / "report.html"
    reports.write(path, reports.render(MARKUP, run("Plain").worlds, [run("One"), run("Two")]))
    inspector.open_file(path)
    assert inspector.find("#top h1").inner_text() == MARKUP
    for word in ("One", "Two"):
        inspector.find("#findings button", has_text=f"{word} <").press("Enter")
        assert MARKUP in inspector.shows("#finding", f"The story of {word}")
        before, choice, after = [row for row in inspector.rows() if "think" not in row][1:4]
        assert (before, after) == ("lead agent.message Before", f"lead agent.message {word}")
        assert " ".join(inspector.shows(".row.selected", "first choice").split()) == choice

    inspector.press("The run without a finding")
    inspector.row("agent.messagePlain").wait_for()
    assert inspector.row("first choice").count() == 0
    assert inspector.find("#finding").inner_text() == ""


def test_a_report_takes_clicks_as_soon_as_it_is_drawn_and_its_address_keeps_up(
    rig, inspector, tmp_path
):
    worlds = [reports.capture(rig("agents: {lead: {script: [say: One, say: Two]}}").world)]
    findings = [reports.Finding(word, word, f"Story {word}", worlds, None) for word in "AB"]
    reports.write(path := tmp_path / "report.html", reports.render("Audit", worlds, findings))
    inspector.open_file(path)
    inspector.stop_time()
    inspector.press("The run without a finding")
    inspector.find("#findings button").first.press("Enter")
    inspector.button("Hide the finding's text").click()
    assert "Story A" not in inspector.find("#finding").inner_text()

    addresses = inspector.page.evaluate(
        "[...document.querySelectorAll('.row')].map((row) => (row.click(), location.hash))"
    )
    assert len(set(addresses)) == len(inspector.rows()) > 2
