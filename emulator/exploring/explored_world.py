"""A world under a plan, from its test's start to its end."""

from typing import Any

from emulator.base.errors import ApiError
from emulator.engine.choices import Point, Policy
from emulator.exploring.policies.points import Points
from emulator.exploring.policies.quiet import Quiet
from emulator.exploring.policies.requests import RequestChoices
from emulator.exploring.policies.streams import StreamChoices
from emulator.exploring.policies.threads import ThreadChoices
from emulator.exploring.policies.turns import TurnChoices
from emulator.exploring.policies.whole_run import WholeRunChoices
from emulator.exploring.runs import Run
from emulator.exploring.silences import Silences
from emulator.judging import checks
from emulator.judging.conduct import Conduct
from emulator.judging.deliveries import Deliveries
from emulator.judging.transcript import last_exchanges
from emulator.world.diagnosis.findings import Finding
from emulator.world.faults import RequestArrives
from emulator.world.world import World


class ExploredWorld:
    """The policy that a world's sessions and requests ask first, and the record of the run."""

    def __init__(self, world: World, run: Run, *, is_whole_test: bool) -> None:
        """If the world is all of a test, silence is a hang even with no stream and no poll."""
        self.world, self._deliveries = world, Deliveries(world)
        points = Points(run, world.clock)
        self.trace = points.trace
        self._quiet = quiet = Quiet(world, run.is_careful, lambda: self.silences.watch())
        streams, threads = StreamChoices(points, quiet, world.faults), ThreadChoices(points, quiet)
        self.silences: Silences = Silences(
            run, self.trace, quiet, self._deliveries, streams, threads, is_whole_test=is_whole_test
        )
        policies: list[Policy] = [
            RequestChoices(points, quiet, world),
            streams,
            threads,
            TurnChoices(points, is_audit=run.is_audit),
            WholeRunChoices(points),
        ]
        self._policies = {point: policy for policy in policies for point in policy.points}
        self._warnings: list[Finding] | None = None
        """Those that the world had when the run was stopped."""
        self.conduct = Conduct()
        self.exchanges: list[str] = []
        world.sessions.first_policies, world.watchdog.is_relieved = [self], True
        world.runtime.listeners.append(lambda thread, event: quiet.note_change())
        world.findings.keep_private()  # A failed run is a step of a search, which has its verdict.

    @property
    def points(self) -> tuple[type[Point[Any]], ...]:
        return tuple(self._policies) if self._warnings is None else (RequestArrives,)

    @property
    def activity(self) -> int:
        """A count that grows with every request and every event."""
        return self.world.journal.count + self._quiet.changes

    def answer(self, point: Point[Any]) -> object:
        if self._warnings is not None:
            # The report shows the world as the test left it, unless the test's cleanup needs more.
            self._quiet.release_all()
            return None
        if isinstance(point, RequestArrives) and (hang := self.silences.hang):
            raise ApiError(hint=f"stuck: {hang}")
        return self._policies[type(point)].answer(point)

    def stop(self) -> None:
        """Lift the plan, and note what the client has done. Its test's cleanup may follow."""
        if self._warnings is None:
            self._warnings = checks.warnings(self.world)
            self._quiet.stop()
            self.world.watchdog.is_relieved = False
            self.silences.end()
            self.conduct = Conduct.of(self._deliveries)
            self.exchanges = last_exchanges(self._deliveries, self.silences.last_request)

    def findings(self) -> list[Finding]:
        """The errors until now, and the warnings until the run was stopped."""
        findings = self.world.findings
        return [*findings.before_reset, *findings.errors, *(self._warnings or ())]
