"""Exporting a rig's session, and importing it again."""

import json

from emulator.scenario.nodes import to_data
from tests.harness.commands import invoke
from tests.harness.events import worker_result
from tests.harness.plays import REPORT, replies


def histories(rig):
    """The primary's first."""
    threads = (each for each in rig.session.threads.values() if each.kind.is_public)
    return [[event.data for event in each.log.history] for each in threads]


def json_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def run_import(folder, *contents):
    """Each of the contents is a file: a list of events, text or bytes."""
    paths = [folder / f"{index}.json" for index in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        content = json_lines(content) if isinstance(content, list) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return invoke("import", *paths)


def imported(folder, *contents):
    outcome = run_import(folder, *contents)
    assert outcome.exit_code == 0, outcome.stderr
    return outcome.stdout


def serve(rig):
    """Do whatever the session waits for."""
    rig.release(*rig.record.scenario.holds)
    while rig.session.open_calls or rig.session.pause_reason:
        if rig.session.pause_reason:
            rig.update(budget=None)
        for call in rig.session.open_calls[:1]:
            event = next(each for each in rig.events() if each["id"] == call.id)
            rig.send(*(list(replies(event)) or [worker_result(call.id)]))
    return rig


def play_shipped(rig, play, text=None, *, seed=0, **options):
    """The scenario of this play, or another text in its place."""
    shipped = to_data(REPORT.scenarios[play.scenario].nodes)
    shipped.pop("extends", None)
    text = text or json.dumps(shipped).replace('"*":', '"helper":')
    own = {"environment_id": "own"} if "environment_id" in play.session else {}
    session = rig(text, send=None, seed=seed, session=play.session | own | options)
    session.release(*session.record.scenario.holds)
    session.send(*play.send)
    return serve(session)
