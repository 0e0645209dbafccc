"""HTTP below the SDK, on uvloop with httptools and on what platforms without them get."""

import re
import socket
import sys
import uuid
from contextlib import ExitStack

import anthropic
import pytest

from tests.harness.api import Api, read_until
from tests.harness.commands import COMMAND, serving
from tests.harness.events import message, texts
from tests.harness.sockets import connect, raw_request, read_all

WITHOUT_EXTENSIONS = """
import sys
sys.modules.update(uvloop=None, httptools=None)
from emulator.cli import main
main()
"""
BODY = b'{"name":"e"}'
# What Java's HttpClient and `curl --http2` add.
H2C = ["Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk"]


@pytest.fixture(
    scope="module",
    params=[COMMAND, [sys.executable, "-c", WITHOUT_EXTENSIONS]],
    ids=["uvloop and httptools", "asyncio and h11"],
)
def url(request):
    with serving("--quiet", "--timing", "instant", command=request.param) as (process, url):
        yield url
        process.terminate()
        assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.fixture
def api(url):
    with Api(url, f"emu-{uuid.uuid4()}") as world:
        yield world


def create(api, *headers):
    """Without its body."""
    return raw_request(api, "POST", "/v1/environments", f"content-length: {len(BODY)}", *headers)


def statuses(received):
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", received)]


def test_a_turn_is_streamed_and_the_stream_ends_cleanly(api):
    session = api.session()
    with api.sessions.events.stream(session.id) as stream:
        api.send(session, message())
        assert read_until(stream) == api.history(session)
        api.sessions.delete(session.id)
        assert [event.type for event in stream] == ["session.deleted"]


def test_a_message_larger_than_the_sockets_buffers_arrives_whole(api):
    session, text = api.session(), "x" * 2**23
    with api.sessions.events.stream(session.id) as stream:
        api.send(session, message(text))
        assert texts(api.history(session)) == texts(read_until(stream)) == [f"You said: {text}"]


@pytest.mark.parametrize("count", [1, 2])
def test_a_reset_comes_after_the_events_that_precede_it(api, count):
    api.control("faults", json={"stream": "primary", "cut": "reset", "after": count})
    session = api.session()
    with api.sessions.events.stream(session.id) as stream:
        api.send(session, message())
        assert [next(stream).id for _ in range(count)] == [
            event["id"] for event in api.history(session)[:count]
        ]
        with pytest.raises(anthropic.APIConnectionError):
            next(stream)


def test_a_client_that_expects_100_gets_it_before_it_sends_the_body(api):
    with connect(api, create(api, "expect: 100-continue", "connection: close")) as connection:
        assert statuses(connection.recv(100)) == [100]
        connection.sendall(BODY)
        assert statuses(read_all(connection)) == [200]


def test_pipelined_requests_are_answered_in_order(api):
    listing = raw_request(api, "GET", "/v1/environments", "connection: close")
    with connect(
        api, (create(api) + BODY) * 2 + raw_request(api, "HEAD", "/v1/agents") + listing
    ) as peer:
        received = read_all(peer)
    assert statuses(received) == [200, 200, 405, 200]
    assert received.rpartition(b"\r\n\r\n")[2].count(b'"name":"e"') == 2


@pytest.mark.parametrize("headers", [[], ["expect: 100-continue"]])
def test_clients_that_close_their_side_after_a_write_get_the_whole_reply(api, headers):
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(api, b"")) for _ in range(20)]
        for connection in connections:  # A burst, so that most wait for their turn.
            connection.sendall(create(api, *headers) + BODY)
            connection.shutdown(socket.SHUT_WR)
        assert [read_all(connection)[-1:] for connection in connections] == [b"}"] * 20


@pytest.mark.parametrize(
    "offer", [H2C, ["Connection: upgrade", "Upgrade: websocket"], [*H2C, "expect: 100-continue"]]
)
def test_an_offer_to_upgrade_is_declined_and_each_body_is_read(api, offer):
    chunked = raw_request(api, "POST", "/v1/environments", "transfer-encoding: chunked", *offer)
    chunked += b"%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY)
    listing = raw_request(api, "GET", "/v1/environments?limit=5", *offer, "connection: close")
    with connect(api, create(api, *offer) + BODY + chunked + listing) as connection:
        received = read_all(connection)
    assert [status for status in statuses(received) if status != 100] == [200] * 3
    assert received.rpartition(b"\r\n\r\n")[2].count(b'"name":"e"') == 2


def test_a_body_may_come_later_than_an_offer_to_upgrade(api):
    head = create(api, *H2C, "expect: 100-continue", "connection: close")
    with connect(api, head) as connection:
        assert statuses(connection.recv(100)) == [100]
        connection.sendall(BODY)
        assert b'"name":"e"' in read_all(connection)


def test_a_stream_that_offered_to_upgrade_ends_when_its_client_goes(api):
    path = f"/v1/sessions/{api.session().id}/events/stream"
    with connect(api, raw_request(api, "GET", path, *H2C)) as connection:
        assert statuses(connection.recv(100)) == [200]
        connection.shutdown(socket.SHUT_WR)
        assert b"event:" not in read_all(connection)


def test_head_on_health_is_answered_like_get_without_the_body(api):
    with connect(api, raw_request(api, "HEAD", "/_emulator/health", "connection: close")) as peer:
        head, _, body = read_all(peer).partition(b"\r\n\r\n")
    assert (statuses(head), body) == ([200], b"")
    assert b"application/json" in head
