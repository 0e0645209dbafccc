"""Users' projects, for tests of the pytest plugin."""

import textwrap

# pytester unloads what an inner run imports first, and httpx2 would then not know these errors.
import httpcore2  # noqa: F401

from tests.harness.rig import with_configs

# The other plugins here are not what these tests are about, and each takes time to configure.
_OTHERS = ("asyncio", "cacheprovider", "hypothesispytest", "timeout", "xdist")
ALONE = [f"-pno:{name}" for name in _OTHERS]

APP = """
def ask(client, text="Hello", tools=()):
    beta = client.beta
    agent = beta.agents.create(name="helper", model="claude-opus-5", tools=list(tools))
    environment = beta.environments.create(name="e")
    session = beta.sessions.create(agent=agent.id, environment_id=environment.id)
    said = []
    with beta.sessions.events.stream(session.id) as stream:
        message = {"type": "user.message", "content": [{"type": "text", "text": text}]}
        beta.sessions.events.send(session.id, events=[message])
        for event in stream:
            if event.type == "agent.message":
                said.append(event.content[0].text)
            if event.type == "session.status_idle" and event.stop_reason.type != "requires_action":
                return said
"""


def project(pytester, tests, scenario=None):
    pytester.makepyfile(
        app=APP, test_app="import anthropic, app, pytest\n" + textwrap.dedent(tests)
    )
    if scenario:
        pytester.makefile(".yaml", scenario=with_configs(scenario))
    return pytester
