"""The whole scenario, checked as `check` would check it."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.models import DEFAULT_MODEL
from emulator.base.text import printable, quoted
from emulator.base.wire import Json
from emulator.histories.calls import Tools
from emulator.histories.coordination import PrimaryTranscriber
from emulator.histories.events import IDLE, STATUSES, TERMINATED, USAGE, Event
from emulator.histories.exports import Export, read_export
from emulator.histories.naming import Naming
from emulator.histories.notes import Notes, stated
from emulator.histories.reports import mark_additions
from emulator.histories.threads import History, sort_out
from emulator.histories.turns import ChildTranscriber, Turn, each_step
from emulator.histories.writing import WIDTH, Commented, write
from emulator.scenario.loading import Source
from emulator.scenario.model import Scenario
from emulator.world.scenarios.files import build_checked

ENVIRONMENT = "env_imported"

# The advice of later models is redacted, and an advisor is no weaker than the model it advises.
_READABLE_ADVISOR = "claude-opus-4-8"


@dataclass(frozen=True)
class Imported:
    text: str
    notes: list[Problem]
    """What the scenario could not express."""
    scenario: Scenario
    agent_id: str
    primary: History
    children: list[History]
    is_running: bool
    """The session had not come to rest when it was exported."""

    @property
    def histories(self) -> list[History]:
        return [self.primary, *self.children]


def import_files(paths: Sequence[Path]) -> tuple[str, list[Problem]]:
    """The scenario's text, and what it could not express."""
    imported = import_export(read_export(paths))
    return imported.text, imported.notes


def import_export(export: Export, *, guided: bool = False) -> Imported:
    """A `guided` replay takes its token counts and its clock from the history."""
    notes = Notes()
    primary, children = sort_out(export, notes)
    mark_additions(primary, children)
    events = [event for history in [primary, *children] for event in history.events]
    usage = not guided and _reached_budget(events, notes, has_models=bool(export.models))
    agents = _agents(primary, children, export.models, notes, usage=usage, guided=guided)
    own = {"id": ENVIRONMENT, "config": {"type": "self_hosted"}}
    environment = own if _needs_worker(primary.recorded) else ENVIRONMENT
    document = {"environments": [environment], "agents": agents}
    if is_running := _is_running(primary.recorded, export.session):
        last = primary.recorded[-1]
        notes.add(last, "the session was still running; each script ends where its history does")

    agent_id = next(iter(agents.values()))["id"]
    comments = [f"Imported from a session. Replay it with the ids {agent_id} and {ENVIRONMENT}."]
    comments += ["Where it differs from the session:"] if notes.problems else []
    for note in notes.problems:
        comments += textwrap.wrap(printable(f"- {note.message}"), WIDTH - 2, subsequent_indent="  ")
    text = write(comments, document)
    scenario = _checked(text, Where(export.lists[0].events[0].where.file, 0))
    return Imported(text, notes.problems, scenario, agent_id, primary, children, is_running)


def _needs_worker(events: list[Event]) -> bool:
    """A worker has answered a call, or a built-in call that was free to run has waited."""
    listed = {each for event in events for each in event.stop_reason.event_ids}
    served = {e.call_id for e in events if e.type == "agent.tool_result" and not e.is_error}
    calls = [event for event in events if event.type == "agent.tool_use"]
    allowed = (call for call in calls if call.evaluated_permission == "allow")
    waited = any(c.id not in served and (c.id in listed or c.session_thread_id) for c in allowed)
    is_answered = any(event.type == "user.tool_result" for event in events)
    return (
        is_answered
        or waited
        or not _waiting_though_confirmed(events).isdisjoint(c.id for c in calls)
    )


def _waiting_though_confirmed(events: list[Event]) -> set[str]:
    """The allowed calls that the next status of their thread lists, or that no status follows."""
    waiting, next_status = set[str](), dict[str, Event]()
    primary = next((event.session_thread_id for event in events if event.type in STATUSES), "")
    for event in reversed(events):
        thread = event.session_thread_id or primary
        if event.type in STATUSES:
            next_status[thread] = event
        elif event.type == "user.tool_confirmation" and event.result == "allow":
            status = next_status.get(thread)
            if event.call_id in status.stop_reason.event_ids if status else event is events[-1]:
                waiting.add(event.call_id)
    return waiting


def _is_running(events: list[Event], session: Json) -> bool:
    """The session's last status says so, and nothing else says that the idle is merely missing."""
    statuses = [event.type for event in events if event.type.startswith("session.status_")]
    if statuses[-1:] not in (["session.status_running"], ["session.status_rescheduled"]):
        return False
    threads = {event.session_thread_id: event.type for event in events if event.type in STATUSES}
    lacks_idle = events[-1].type == USAGE and set(threads.values()) <= {IDLE, TERMINATED}
    stated = session.get("status")
    return stated not in ("idle", "terminated") if stated else not lacks_idle


def _reached_budget(events: list[Event], notes: Notes, *, has_models: bool) -> bool:
    """Token counts are clutter, unless they decided where the session paused."""
    pause = next((event for event in events if event.stop_reason.type == "budget_reached"), None)
    if pause:
        advice = "give the replay the same budget"
        advice += "" if has_models else ", and each agent its config.model"
        notes.add(pause, f"the session reached its budget; to pause at the same place, {advice}")
    return pause is not None


def _agents(
    primary: History,
    threads: list[History],
    models: dict[str, str],
    notes: Notes,
    *,
    usage: bool,
    guided: bool,
) -> Json:
    children = [child for child in threads if not child.is_advisor and not child.repeats]
    naming = Naming(primary, children)
    owners = {c: naming.keys[c] if naming.has_own_config(c) else naming.primary for c in children}
    owners[primary] = naming.primary
    tools = {
        key: Tools(event for each in owners if owners[each] == key for event in each.events)
        for key in set(owners.values())
    }
    scripts = {
        child: ChildTranscriber(child, tools[owners[child]], notes, usage=usage).transcribe()
        for child in children
    }
    lead = PrimaryTranscriber(
        primary, threads, tools[naming.primary], notes, usage=usage, guided=guided
    )
    turns = lead.transcribe()
    steps = list(each_step(turns))
    entries = naming.entries(scripts, steps)

    config = _config(naming.primary, primary, tools, models)
    advisor = DEFAULT_MODEL if any(thread.is_advisor for thread in threads) else None
    if lead.advice_is_readable:
        advisor = config["model"] = _READABLE_ADVISOR
    if roster := naming.roster(steps, advisor):
        config["multiagent"] = roster
    slug = "_".join(re.findall("[a-z0-9]+", naming.primary.lower())) or "imported"
    grades = [_grade(grade, naming) for grade in next(iter(lead.grades), [])]
    entry = stated(id=f"agent_{slug}", config=config, grades=grades)
    agents = {
        naming.primary: entry | _behaviour([t for t in turns if not t.follows_verdict], naming)
    }
    for key, child in entries.items():
        config = _config(key, child, tools, models) if key == owners[child] else {}
        agents[key] = stated(config=config) | _behaviour(scripts[child], naming)
    return agents


def _config(key: str, history: History, tools: dict[str, Tools], models: dict[str, str]) -> Json:
    renamed = key != history.agent and history.agent.strip()
    named = stated(name=history.agent if renamed else None, model=models.get(history.agent))
    return named | tools[key].config()


def _script(turn: Turn, naming: Naming) -> list[object]:
    last = len(turn.steps) - 1
    return [naming.step(step, is_last=index == last) for index, step in enumerate(turn.steps)]


def _grade(grade: Json, naming: Naming) -> Json:
    turns = {key: turn for key, turn in grade.items() if isinstance(turn, Turn)}
    # An empty request follows `satisfied` by itself, but not `failed`.
    needed = {
        k: t for k, t in turns.items() if t.steps or (t.begun and grade["result"] == "failed")
    }
    plain = {key: value for key, value in grade.items() if key not in turns}
    return plain | {key: _script(turn, naming) for key, turn in needed.items()}


def _behaviour(turns: list[Turn], naming: Naming) -> Json:
    """Turns have no `when`, so they go in order whatever the client sends."""

    def comment(turn: Turn) -> str:
        return turn.message and "For " + quoted(" ".join(turn.message.split()), limit=70)

    if len(turns) > 1:
        return {
            "turns": [Commented(comment(turn), {"script": _script(turn, naming)}) for turn in turns]
        }
    return {"script": Commented(comment(turns[0]), _script(turns[0], naming)) if turns else []}


def _checked(text: str, where: Where) -> Scenario:
    """For what no one event causes, such as more text or more tools than there is room for."""
    try:
        return build_checked([Source.from_bytes(text.encode(), "<imported>", "imported")], {})
    except ScenarioError as error:
        problems = (f"the scenario would be unsound: {each.message}" for each in error.problems)
        raise ScenarioError(Problem(where, problem) for problem in problems) from None
