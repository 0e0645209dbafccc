"""The advisor: a thread that the primary waits for while it stays `running`."""

from dataclasses import dataclass

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine import pauses, reports, roster, spans, status, stopping, turns
from emulator.engine.choices import Quirk
from emulator.engine.players import Action, FixedMoves, Moves, Player, Seen
from emulator.engine.state import Feature, Pause, Session, Thread, ThreadKind, Turn
from emulator.engine.tasks import Task
from emulator.schema.multiagent import ADVISOR_NAME, advisor_model


@dataclass(frozen=True)
class Consult(Action):
    advice: str
    hold: str | None = None
    fails: bool = False


@turns.perform.register
def _consult(action: Consult, thread: Thread, turn: Turn) -> None:
    roster.check_is_primary(thread, turn.moves.where, "consult the advisor")
    thread.session.feature(Advisor).consult(action, turn.moves.where)


class _AdvisorPlayer(Player):
    def __init__(self, consultation: Consult, where: Where) -> None:
        self._consultation, self._where = consultation, where

    def begin(self, seen: Seen) -> Moves:
        hold, last = self._consultation.hold, list[Action]()
        if self._consultation.fails:
            last.append(stopping.Fail("model_request_failed_error", "exhausted"))
        else:
            last.append(reports.Report(self._consultation.advice))
        return FixedMoves(self._where, [pauses.Hold(hold), *last] if hold else last)


class Advisor(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._consulted: Thread | None = None

    def consult(self, consultation: Consult, where: Where) -> None:
        primary = self.session.primary
        if (model := advisor_model(primary.agent["multiagent"])) is None:
            setting = "multiagent.advisor, or an advisor entry in its roster"
            problem = f"{quoted(primary.name)} has no advisor; it needs {setting}"
            raise ScenarioError.at(where, problem)
        spans.end(primary)
        agent: Json = {
            "type": "advisor",
            "name": ADVISOR_NAME,
            "model": {"id": model, "speed": "standard"},
            "system": None,
            "tools": [],
        }
        player = _AdvisorPlayer(consultation, where)
        advisor = roster.add(Thread(self.session, ThreadKind.ADVISOR, agent, player))
        # It reads the conversation itself, so no message is sent to it.
        turns.begin(advisor, "", Task("advisor", "advisor", advisor.id))
        self._consulted = advisor
        self.session.use(self)
        pauses.pause(primary, Pause("thread", "its advisor", self._forget))
        status.wake(advisor)

    def settling(self) -> None:
        """Let the primary go on, with advice or without."""
        if (advisor := self._consulted) is None or advisor.has_work:
            return
        if advisor.status == "terminated" or not self.session.choices.quirk(Quirk.LATE_ADVICE):
            pauses.resume(self.session.primary)

    def _forget(self) -> None:
        self._consulted = None
