import re

import pytest
from anthropic import APIConnectionError

from tests.harness.api import Api
from tests.harness.commands import serving
from tests.harness.events import message


def test_each_request_and_event_is_one_line_without_secrets_or_escapes():
    with serving("--timing", "instant") as (process, url), Api(url, "emu-a") as api:
        api.session(initial_events=[message("\x1b[2J\nsk-ant-api03-abcdef")])
        api.http.get("/v1/agents/none?token=hunter2")
        process.terminate()
        stdout, stderr = process.communicate()
    assert stdout == ""
    assert all(re.match(r"\d\d:\d\d:\d\d ", line) for line in stderr.splitlines())
    assert "200 POST /v1/sessions" in stderr
    assert re.search(r'helper +user\.message +"\\x1b\[2J\\n\*\*\*"', stderr)
    assert "GET /v1/agents/none?token=*** " in stderr
    assert not re.search("abcdef|hunter2|\x1b", stderr)


def test_a_cut_a_stall_a_delay_and_a_drop_each_have_a_line_that_says_so():
    with serving("--timing", "instant") as (process, url), Api(url, "emu-a") as api:
        session = api.session()
        api.control("faults", json={"stream": "primary", "after": "agent.message"})
        api.control("faults", json={"request": "sessions.events.send", "delay": 0.001})
        with api.sessions.events.stream(session.id) as stream:
            api.send(session, message())
            delivered = len(list(stream))
        api.control("faults", json={"stream": "primary", "cut": "stall", "until": "mended"})
        api.control("faults", json={"request": "agents.list", "drop": True})
        with api.sessions.events.stream(session.id), pytest.raises(APIConnectionError):
            api.beta.agents.list()
        process.terminate()
        stderr = process.stderr.read()
    assert f"was ended after agent.message ({delivered} events delivered), by the fault" in stderr
    assert "the stream stalled before its first event, by the fault" in stderr
    assert re.search("200 POST .*/events.* delayed the reply by 0.001 s", stderr)
    assert re.search("dropped GET /v1/agents.* dropped the connection", stderr)


def test_quiet_leaves_only_warnings_and_errors():
    with serving("--quiet") as (process, url), Api(url, "emu-a") as api:
        api.load("timing: {grace: 1m}\nagents: {helper: {script: [report: x]}}")
        session = api.session(initial_events=[message()])
        with api.sessions.events.stream(session.id):
            api.control("wait", json={"type": "session.error"})
        process.terminate()
        # The warning stands only once its stream has closed.
        error, warning = process.stderr.read().splitlines()
    assert " warning send_before_stream: " in warning
    assert "nobody to report to" in error


def test_a_parent_that_never_reads_the_output_neither_stalls_the_server_nor_keeps_it_alive():
    with serving() as (process, url), Api(url, "emu-a") as api:
        # More than twice what a pipe holds.
        statuses = {api.http.get(f"/v1/{'x' * 2000}").status_code for _ in range(80)}
        assert statuses == {404}
        process.terminate()
        assert process.wait() == 0
