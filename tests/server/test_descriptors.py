"""`serve` with a low limit on open files, as on macOS."""

import resource
from contextlib import ExitStack
from functools import partial

from tests.harness.api import Api
from tests.harness.commands import serving
from tests.harness.sockets import connect, raw_request, read_all


def test_serve_raises_its_soft_limit_and_says_when_the_hard_one_is_reached():
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (48, 128))
    with serving("--quiet", preexec_fn=limit) as (process, url), Api(url, "emu-a") as api:
        stream = raw_request(api, "GET", f"/v1/sessions/{api.session().id}/events/stream")
        with ExitStack() as stack:
            streams = [stack.enter_context(connect(api, stream)) for _ in range(80)]
            assert {each.recv(12) for each in streams} == {b"HTTP/1.1 200"}
            while (latest := stack.enter_context(connect(api, stream))).recv(12).endswith(b"200"):
                pass
            assert b"may have only 128 open files" in read_all(latest)
            assert api.beta.environments.list().data  # On a connection that it already has.
        process.terminate()
        [line] = process.stderr.read().splitlines()
    assert "refusing connections: the server's process may have only 128 open files" in line
