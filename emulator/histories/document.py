"""The whole scenario, checked as `check` would check it."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.models import DEFAULT_MODEL
from emulator.base.text import printable, quoted
from emulator.base.wire import Json
from emulator.histories.calls import Tools
from emulator.histories.cast import Cast
from emulator.histories.coordination import PrimaryTranscriber
from emulator.histories.events import REQUIRED, Event
from emulator.histories.histories import History, sort_out
from emulator.histories.notes import Notes, stated
from emulator.histories.reading import read_events
from emulator.histories.turns import ChildTranscriber, Turn
from emulator.histories.writing import WIDTH, Commented, write
from emulator.scenario.loading import Source
from emulator.world.scenarios.files import build_checked

ENVIRONMENT = "env_imported"

# The advice of later models is redacted, and an advisor is no weaker than the model it advises.
_READABLE_ADVISOR = "claude-opus-4-8"


def import_files(paths: Sequence[Path]) -> tuple[str, list[Problem]]:
    """The scenario's text, and what it could not express."""
    files = [events for path in paths if (events := read_events(path))]
    if not any(event.type in REQUIRED for events in files for event in events):
        raise ScenarioError.at(Where(str(paths[0])), "holds no events of a session")
    notes = Notes()
    primary, children = sort_out(files, notes)
    events = [event for history in [primary, *children] for event in history.events]
    agents = _agents(primary, children, notes, usage=_reached_budget(events, notes))
    self_hosted = any(event.type == "user.tool_result" for event in events)
    environment = {"id": ENVIRONMENT, "config": {"type": "self_hosted"}}
    document = {"environments": [environment if self_hosted else ENVIRONMENT], "agents": agents}

    agent_id = next(iter(agents.values()))["id"]
    comments = [f"Imported from a session. Replay it with the ids {agent_id} and {ENVIRONMENT}."]
    comments += ["Where it differs from the session:"] if notes.problems else []
    for note in notes.problems:
        comments += textwrap.wrap(printable(f"- {note.message}"), WIDTH - 2, subsequent_indent="  ")
    text = write(comments, document)
    _check(text, Where(files[0][0].where.file, 0))
    return text, notes.problems


def _reached_budget(events: list[Event], notes: Notes) -> bool:
    """Token counts are clutter, unless they decided where the session paused."""
    pause = next((event for event in events if event.stop_reason.type == "budget_reached"), None)
    if pause:
        advice = "give the replay the same budget, and each agent its config.model"
        notes.add(pause, f"the session reached its budget; to pause at the same place, {advice}")
    return pause is not None


def _agents(primary: History, threads: list[History], notes: Notes, *, usage: bool) -> Json:
    children = [child for child in threads if not child.is_advisor]
    cast = Cast(primary, children)
    owners = {c: cast.keys[c] if cast.has_own_config(c) else cast.primary for c in children}
    owners[primary] = cast.primary
    tools = {
        key: Tools(event for each in owners if owners[each] == key for event in each.events)
        for key in set(owners.values())
    }
    scripts = {
        child: ChildTranscriber(child, tools[owners[child]], notes, usage=usage).transcribe()
        for child in children
    }
    lead = PrimaryTranscriber(primary, threads, tools[cast.primary], notes, usage=usage)
    turns = lead.transcribe()
    steps = [step for turn in turns for step in turn.steps]
    entries = cast.entries(scripts, steps)

    config = _config(cast.primary, primary, tools)
    advisor = DEFAULT_MODEL if len(children) < len(threads) else None
    if lead.advice_is_readable:
        advisor = config["model"] = _READABLE_ADVISOR
    if roster := cast.roster(steps, advisor):
        config["multiagent"] = roster
    slug = "_".join(re.findall("[a-z0-9]+", cast.primary.lower())) or "imported"
    entry = stated(id=f"agent_{slug}", config=config, grades=next(iter(lead.grades), None))
    agents = {cast.primary: entry | _behaviour(turns, cast)}
    for key, child in entries.items():
        config = _config(key, child, tools) if key == owners[child] else {}
        agents[key] = stated(config=config) | _behaviour(scripts[child], cast)
    return agents


def _config(key: str, history: History, tools: dict[str, Tools]) -> Json:
    renamed = key != history.agent and history.agent.strip()
    return ({"name": history.agent} if renamed else {}) | tools[key].config()


def _behaviour(turns: list[Turn], cast: Cast) -> Json:
    """Turns have no `when`, so they go in order whatever the client sends."""

    def script(turn: Turn) -> list[object]:
        last = len(turn.steps) - 1
        return [cast.step(step, is_last=index == last) for index, step in enumerate(turn.steps)]

    def comment(turn: Turn) -> str:
        return turn.message and "For " + quoted(" ".join(turn.message.split()), limit=70)

    if len(turns) > 1:
        return {"turns": [Commented(comment(turn), {"script": script(turn)}) for turn in turns]}
    return {"script": Commented(comment(turns[0]), script(turns[0])) if turns else []}


def _check(text: str, where: Where) -> None:
    """For what no one event causes, such as more text or more tools than there is room for."""
    try:
        build_checked([Source.from_bytes(text.encode(), "<imported>", "imported")], {})
    except ScenarioError as error:
        problems = (f"the scenario would be unsound: {each.message}" for each in error.problems)
        raise ScenarioError(Problem(where, problem) for problem in problems) from None
