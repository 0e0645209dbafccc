"""One plan, replayed over HTTP in a test's world."""

from tests.harness.api import read_until
from tests.harness.events import message

TEAM = """
timing: {child_grace: 0}
environments: [env]
agents:
  lead: {id: lead, script: [delegate: {first: x, second: x}, say: Done]}
  "*": {script: [report: Fine]}
"""


class Replay:
    def __init__(self, api, plan, scenario=TEAM, **settings):
        self.api = api
        api.load(scenario)
        api.control("settings", json=settings)
        self.path = "explorations/" + api.control("explorations", json={"replay": f"{plan}"})["id"]
        api.control(f"{self.path}/begin")

    def session(self, **fields):
        return self.api.sessions.create(agent="lead", environment_id="env", **fields)

    def stream(self, session, **options):
        return self.api.sessions.events.stream(session.id, **options)

    def played(self, last="session.status_idle", **fields):
        session = self.session(**fields)
        with self.stream(session) as stream:
            self.api.send(session, message())
            return read_until(stream, last)

    def end(self, outcome="passed", **more):
        return self.api.control(f"{self.path}/end", json={"outcome": outcome, **more})

    def story(self):
        return self.end()["result"]["text"]
