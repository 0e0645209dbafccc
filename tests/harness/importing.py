"""Exporting a rig's session, and importing it again."""

import json

from tests.harness.commands import invoke


def histories(rig):
    """The primary's first."""
    return [[event.data for event in each.log.history] for each in rig.session.threads.values()]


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
