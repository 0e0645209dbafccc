"""What can be known about a scenario before it runs."""

from collections.abc import Iterator
from itertools import pairwise

from emulator.base.errors import Problem, Where
from emulator.base.text import nearest, quoted, suggest
from emulator.engine.roster import SELF
from emulator.scenario.arguments import Assignment
from emulator.scenario.faults import ANY, PRIMARY
from emulator.scenario.fields import Part
from emulator.scenario.model import ANY_AGENT, NEED_NO_AGENTS, Document, Entry
from emulator.scenario.nodes import Mapping, Sequence, scalars, to_data
from emulator.scenario.steps import (
    Await,
    Branch,
    FollowUp,
    Refuse,
    Report,
    Step,
    StopWorkflow,
    Unreadable,
)
from emulator.scenario.templates import INDEX, Template
from emulator.scenario.values import readings
from emulator.schema.multiagent import ADVISOR_NAME
from emulator.schema.tools import BUILT_IN_TOOLS, BUILT_IN_TOOLSET


def errors(document: Document, others: frozenset[str]) -> Iterator[Problem]:
    """`others` names the agents that are played without an entry, and has the locked ones' ids."""
    played = {*document.agents, *others, *([ANY_AGENT] if document.improvise else [])}
    if not any(getattr(document, key) for key in ("agents", *NEED_NO_AGENTS)):
        yield Problem(document.where, '"agents" is empty')
    yield from _duplicate_ids(document)
    yield from _unknown_reply_values(document)
    yield from _unknown_streams(document, played)
    for key, entry in document.agents.items():
        if key in (ANY_AGENT, SELF) and entry.is_declared:
            yield Problem(entry.where, f'{quoted(key)} is no one agent, so has no "id" or "config"')
        yield from _unknown_targets(key, entry, played)
        yield from _unknown_threads(entry)
        yield from _unknown_values(key, entry, document)


def left_to_functions(document: Document) -> frozenset[str]:
    """The agents that get a task, less those whose names look like mistakes."""
    names = {task.agent for entry in document.agents.values() for task in entry.assignments()}
    names -= {SELF, *Assignment.keys()}
    return frozenset(name for name in names if not nearest(name, document.agents, cutoff=0.8))


def warnings(document: Document, others: frozenset[str]) -> Iterator[Problem]:
    yield from _calls_without_tools(document, others)
    for fault in document.faults if document.match else ():
        if not fault.can_strike_a_session and fault.request != "sessions.create":
            message = f'never fires: {fault.request} is no request to a session that "match" takes'
            yield Problem(fault.where, message)
    for entry in document.agents.values():
        yield from _unreachable_turns(entry)
        yield from _unused_results(entry)
        for script in _scripts(entry):
            for step, following in pairwise(script):
                if isinstance(step, Report | Refuse):
                    yield Problem(following.where, f'never runs: "{step.key}" ends the turn')


def _duplicate_ids(document: Document) -> Iterator[Problem]:
    stored = (document.files, document.memory_stores, document.skills, document.vaults)
    for declared in (list(document.agents.values()), document.environments, *stored):
        seen = set()
        for part in declared:
            if part.id is not None and part.id in seen:
                yield Problem(part.where, f"the id {quoted(part.id)} is used twice")
            seen.add(part.id)


def _unknown_streams(document: Document, played: set[str]) -> Iterator[Problem]:
    if ANY_AGENT in played:  # A thread may then have any name.
        return
    names = {ANY, PRIMARY, ADVISOR_NAME, *played}
    names.update(entry.agent_name or key for key, entry in document.agents.items())
    for entry in document.agents.values():
        names.update(task.name for task in entry.assignments())
    for fault in document.faults:
        if fault.stream and fault.stream not in names:
            advice = suggest(fault.stream, names)
            yield Problem(fault.where, f"no thread is named {quoted(fault.stream)}; {advice}")


def _unknown_targets(key: str, entry: Entry, played: set[str]) -> Iterator[Problem]:
    for task in entry.assignments():
        if key == SELF:
            yield Problem(task.where, "copies of the coordinator are children, and cannot delegate")
        elif not {task.alias, task.agent, ANY_AGENT} & played:
            remedy = 'if a function plays it, give it the entry "outside: true"'
            advice = f"{suggest(task.agent, played)} ({remedy})"
            if task.agent in {*Assignment.keys()}:
                advice = 'for that key, use the long form, with both "agent" and "task"'
            if task.agent == SELF:
                advice = "copies of the coordinator run that entry"
            yield Problem(task.where, f'{quoted(task.agent)} has no entry in "agents"; {advice}')


def _unknown_threads(entry: Entry) -> Iterator[Problem]:
    known = {name for task in entry.delegations() for name in (task.name, task.agent)}
    runs = {step.workflow.name for step in entry.workflows()}
    for step in entry.steps:
        wanted = []
        name = step.stop_workflow if isinstance(step, StopWorkflow) else None
        if name and name not in runs and not _may_define(entry, name):
            message = f"this agent starts no workflow {quoted(name)}; {suggest(name, runs)}"
            yield Problem(step.where, message)
        if isinstance(step, FollowUp):
            wanted = [(task.name, task.where) for task in step.assignments]
        elif isinstance(step, Await):
            wanted = [(name, step.where) for name in step.names or () if name not in runs]
        for name, where in wanted:
            if name not in known and not _may_define(entry, name):
                message = f"this agent never delegates to {quoted(name)}; {suggest(name, known)}"
                yield Problem(where, message)


def _unknown_values(key: str, entry: Entry, document: Document) -> Iterator[Problem]:
    tasks = [task for each in document.agents.values() for task in each.assignments()]
    copied = {name for task in tasks if task.copies for name in (task.agent, task.alias)}
    may_be_copy = bool(copied) and (
        key == ANY_AGENT or not copied.isdisjoint({key, entry.agent_name})
    )
    known = entry.value_names() | ({INDEX} if may_be_copy else set())
    numbered = {task.task for task in entry.assignments() if task.copies}
    for template in _templates([*entry.rules, *entry.grades]):
        for name, where in _lacking(template, known | {INDEX} if template in numbered else known):
            if not any(_may_define(entry, each) for each, _ in readings(name)):
                yield _never_has(key, name, where, known)


def _unknown_reply_values(document: Document) -> Iterator[Problem]:
    for reply in document.messages:
        for name, where in _lacking(reply.say, reply.value_names):
            yield _never_has("messages", name, where, reply.value_names)


def _lacking(template: Template, known: set[str]) -> Iterator[tuple[str, Where]]:
    for name, where in template.names():
        if known.isdisjoint(each for each, _ in readings(name)):
            yield name, where


def _never_has(owner: str, name: str, where: Where, known: set[str]) -> Problem:
    advice = "only copies have it" if name == INDEX else suggest(name, known)
    problem = f"{quoted(owner)} never has the value <<{name}>>"
    return Problem(where, f"{problem} (write \\<< for the marks themselves); {advice}")


def _may_define(entry: Entry, name: str) -> bool:
    """Whether the name may only be missing because the step that gives it is unsound."""
    word = name.removeprefix("reports.")
    return any(isinstance(step, Unreadable) and word in step.text for step in entry.steps)


def _templates(value: object) -> Iterator[Template]:
    if isinstance(value, Template):
        yield value
    elif isinstance(value, Part | list):
        for child in vars(value).values() if isinstance(value, Part) else value:
            yield from _templates(child)


def _scripts(entry: Entry) -> Iterator[list[Step]]:
    yield from entry.scripts
    for call in entry.calls():
        yield from call.scripts()


def _calls_without_tools(document: Document, others: frozenset[str]) -> Iterator[Problem]:
    """Covers the agents that the scenario makes. One of `others` may get its tools elsewhere."""
    entries = document.agents
    others |= {key for key, entry in entries.items() if entry.id in others}
    made = {key for key, entry in entries.items() if entry.is_declared}
    for key in made - others:
        roster = config.get("multiagent") if (config := entries[key].config) else None
        tasks = (task.agent for task in entries[key].assignments() if not task.inline)
        made |= set(tasks if roster is None else map(str, scalars(roster)))
    for key in (made & entries.keys()) - others - {SELF}:
        if not (entry := entries[key]).config_is_unreadable:
            stated = entry.config.get("tools") if entry.config else None
            tools = [{"type": BUILT_IN_TOOLSET}] if stated is None else to_data(stated)
            yield from calls_outside(tools, key, entry, 'its "config"')


def calls_outside(tools: object, key: str, entry: Entry, definition: str) -> Iterator[Problem]:
    """A warning for each call to a tool that is not among these, which `definition` lists."""
    listed = [each for each in tools if isinstance(each, dict)] if isinstance(tools, list) else []
    for call in entry.calls():
        forms = [{"type": "custom", "name": call.name}]
        if call.server:
            forms = [{"type": "mcp_toolset", "mcp_server_name": call.server}]
        elif call.name in BUILT_IN_TOOLS:
            forms.append({"type": BUILT_IN_TOOLSET})
        if not any(form.items() <= tool.items() for form in forms for tool in listed):
            cause = f"{quoted(key)} has no tool {quoted(call.name)}"
            yield Problem(call.where, f'{cause}; list it under "tools" in {definition}')


def _unused_results(entry: Entry) -> Iterator[Problem]:
    tools = entry.config.get("tools") if entry.config else None
    custom = [
        tool.get("name")
        for tool in (tools if isinstance(tools, Sequence) else ())
        if isinstance(tool, Mapping) and tool.get("type") == "custom"
    ]
    for call in entry.calls():
        key = next((key for key in ("result", "is_error", "writes") if getattr(call, key)), None)
        if key and call.name in custom and not call.server:
            reason = f"{quoted(call.name)} is a custom tool, so the client sends its result"
            yield Problem(call.where, f'"{key}" is ignored: {reason}')


def _unreachable_turns(entry: Entry) -> Iterator[Problem]:
    repeating: list[Branch] = []
    for rule in entry.rules:
        if earlier := next((other for other in repeating if _shadows(other, rule)), None):
            message = f"never runs: the turn at {earlier.where} repeats, and matches first"
            yield Problem(rule.where, message)
        if rule.repeat:
            repeating.append(rule)


def _shadows(earlier: Branch, later: Branch) -> bool:
    if earlier.when is None or later.when is None:
        return earlier.when is None
    return earlier.when.covers(later.when)
