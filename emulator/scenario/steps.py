"""The steps of a script: how each is written, and the action that it stands for."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Self, cast

from pydantic import Field, model_validator

from emulator.base.errors import ApiError, Problem
from emulator.base.text import canonical, nearest, quoted, suggest
from emulator.engine import delegation, pauses, reports, spans, speech, stopping
from emulator.engine.calls import CallTools
from emulator.engine.features import advisor, workflow_runs, workflows
from emulator.engine.players import Action, Permission, ToolUse
from emulator.scenario.arguments import (
    Assignment,
    Assignments,
    Consultation,
    ErrorSpec,
    Refusal,
    Tokens,
    WorkflowPlan,
    WrittenFile,
)
from emulator.scenario.conditions import Condition
from emulator.scenario.fields import (
    NOWHERE,
    ONE_OR_MORE,
    SCALAR,
    Duration,
    Flag,
    InvalidError,
    Name,
    Object,
    Part,
    Text,
    expected,
    integer,
    one_of,
    or_else,
    pass_on,
    read_text,
    reads,
    reads_parts,
)
from emulator.scenario.nodes import Flawed, Mapping, Node, Scalar, Sequence, to_data, words
from emulator.scenario.templates import Lookup, Template
from emulator.schema.content import ToolResult
from emulator.schema.parsing import parse


class Step(Part):
    """A mapping with one key. A subclass's docstring is what editors show for that key."""

    key: ClassVar[str]
    is_bare: ClassVar[bool] = False
    """It can be written as its key alone."""

    @abstractmethod
    def action(self, lookup: Lookup) -> Action: ...


def _step(node: Node, problems: list[Problem]) -> Step:
    if isinstance(node, Sequence | Flawed) or not node:
        raise expected("a step", node)
    for value in node.values() if isinstance(node, Mapping) else ():
        pass_on(value)
    key, *others = node if isinstance(node, Mapping) else [node]
    if key not in STEPS:
        spoken = isinstance(node, Scalar) and not nearest(key, STEPS)
        advice = "quote text that contains a comma; " if spoken else ""
        raise InvalidError(node.where, f"unknown step {quoted(key)}; {advice}{suggest(key, STEPS)}")
    if isinstance(node, Scalar):
        if not STEPS[key].is_bare:
            raise InvalidError(node.where, f'"{key}" needs a value, as in "{key}: ..."')
        return STEPS[key].read(Mapping(node.where), problems)
    if others:
        advice = 'start it with "- "' if others[0] in STEPS else f'indent it under "{key}"'
        message = f"a step has one key, but this has {quoted(others[0])} too; {advice}"
        raise InvalidError(node.key_places()[others[0]], message)
    if not STEPS[key].keys():
        raise InvalidError(node.where, f'"{key}" takes no value; write it as a bare word')
    return STEPS[key].read(node, problems)


class Unreadable(Step):
    """Stands in for an unsound step while the rest is checked. It never runs."""

    text: str

    @classmethod
    def of(cls, node: Node) -> "Unreadable":
        return cls.model_construct(where=node.where, text=canonical(words(node)))

    def action(self, lookup: Lookup) -> Action:
        raise AssertionError("a scenario with an unsound step is never loaded")


Script = list[Annotated[Step, reads_parts(_step, Step), or_else(Unreadable.of)]]


class Branch(Part):
    when: Condition | None = None
    script: Script

    def match(self, text: str) -> dict[str, str] | None:
        return self.when.match(text) if self.when else {}


class FailureBranch(Part):
    script: Script
    rejoin: Flag = False
    optional: Flag = False

    short_key = "script"


class ResultBranch(Branch):
    rejoin: Flag = False
    optional: Flag = False


CallBranch = FailureBranch | ResultBranch


def _result(node: Node) -> Template:
    if isinstance(node, Sequence):
        try:
            parse(ToolResult, {"content": to_data(node)})
        except ApiError as error:
            reason = str(error).splitlines()[0]
            message = f"a list here is content blocks; quote it to return it as text ({reason})"
            raise InvalidError(node.where, message) from None
    return Template(node)


def _value_name(node: Node) -> str:
    if not isinstance(node, Scalar) or not re.fullmatch(r"[^\s<>.]+", node):
        raise expected("a name without spaces or dots", node)
    if node in ("message", "reports"):
        raise InvalidError(node.where, f"the name {quoted(node)} is reserved")
    return canonical(str(node))


class ToolCall(Part):
    name: Name
    server: Name | None = None
    input: Object | None = None
    result: Annotated[Template, reads(_result, Any)] | None = None
    is_error: Flag = False
    keep_as: Annotated[str, reads(_value_name, str)] | None = Field(None, alias="as")
    expect: Annotated[Permission, one_of("permission", Permission)] | None = None
    writes: Annotated[list[WrittenFile], ONE_OR_MORE] = Field(default=[])
    until: Condition | None = None
    max_calls: Annotated[int, integer(1, 100_000)] = 100
    if_denied: FailureBranch | None = None
    if_error: FailureBranch | None = None
    if_result: list[ResultBranch] = Field(default=[])

    short_key = "name"

    @model_validator(mode="after")
    def _bounds_a_repeat(self) -> Self:
        if "max_calls" in self.model_fields_set and not self.until:
            raise InvalidError(self.where, '"max_calls" bounds "until", which this call lacks')
        return self

    @property
    def branches(self) -> list[CallBranch]:
        return [each for each in (self.if_denied, self.if_error, *self.if_result) if each]

    def use(self, lookup: Lookup) -> ToolUse:
        arguments = self.input.data(lookup) if self.input else {}
        writes = {each.path.text(lookup): each.content(lookup) for each in self.writes}
        return ToolUse(self.name, self.where, arguments, self.server, self.expect, writes)

    def scripts(self) -> list[list[Step]]:
        return [branch.script for branch in self.branches]


def _raw_event(node: Node) -> Template:
    if not isinstance(node, Mapping) or not isinstance(node.get("type"), Scalar):
        raise InvalidError(node.where, '"emit" takes an event: a mapping with a "type"')
    return Template(node)


def _text_or_silence(node: Node) -> Template:
    return Template(node) if isinstance(node, Scalar) and node.value == "" else read_text(node)


class Say(Step):
    """An agent.message. Text may hold <<message>>, <<reports.NAME>> and names from `as`."""

    key = "say"
    say: Text

    def action(self, lookup: Lookup) -> Action:
        return speech.Say(self.say.text(lookup))


class Think(Step):
    """An agent.thinking."""

    key, is_bare = "think", True

    def action(self, lookup: Lookup) -> Action:
        return speech.Think()


class Tool(Step):
    """One call, or a list of parallel calls."""

    key = "tool"
    calls: Annotated[list[ToolCall], ONE_OR_MORE] = Field(alias="tool")

    def action(self, lookup: Lookup) -> CallTools:
        return CallTools([call.use(lookup) for call in self.calls])


class Delegate(Step):
    """Starts a thread for each NAME: task, and waits for their reports."""

    key = "delegate"
    assignments: Assignments = Field(alias="delegate")

    def action(self, lookup: Lookup) -> delegation.Delegate:
        return delegation.Delegate([c for each in self.assignments for c in each.by_copy(lookup)])


class FollowUp(Step):
    """Messages existing threads, as NAME: text, and waits for their reports."""

    key = "follow_up"
    assignments: Assignments = Field(alias="follow_up")

    def action(self, lookup: Lookup) -> delegation.FollowUp:
        return delegation.FollowUp([each.resolved(lookup) for each in self.assignments])


class Await(Step):
    """Waits for these threads' reports. As a bare word, it waits for all."""

    key, is_bare = "await", True
    names: Annotated[list[Name], ONE_OR_MORE] | None = Field(None, alias="await")

    def action(self, lookup: Lookup) -> Action:
        return delegation.Await(self.names)


class Report(Step):
    """Ends a child's script with a message to the coordinator. With "", the child is silent."""

    key = "report"
    report: Annotated[Template, reads(_text_or_silence, SCALAR | dict[str, Any])]

    def action(self, lookup: Lookup) -> Action:
        return reports.Report(self.report.text(lookup))


class Tell(Step):
    """A child's message to the coordinator, after which it goes on. It answers the task."""

    key = "tell"
    tell: Text

    def action(self, lookup: Lookup) -> reports.Tell:
        return reports.Tell(self.tell.text(lookup))


class Together(Step):
    """A list of tool, delegate, follow_up and tell steps, all in one reply of the model."""

    key = "together"
    together: Script

    @model_validator(mode="after")
    def _fit_in_one_reply(self) -> Self:
        if not self.together:
            raise InvalidError(self.where, '"together" is empty')
        only(self.together, self.key, Tool, Delegate, FollowUp, Tell)
        return self

    def action(self, lookup: Lookup) -> Action:
        steps = cast(list[Tool | Delegate | FollowUp | Tell], self.together)
        return delegation.Together([step.action(lookup) for step in steps])


class NextRequest(Step):
    """Ends the model request and starts another, as a tool that no event shows does."""

    key, is_bare = "next_request", True

    def action(self, lookup: Lookup) -> Action:
        return spans.NextRequest()


class Hold(Step):
    """The thread stays running until this hold is released, or an interrupt."""

    key = "hold"
    hold: Name

    def action(self, lookup: Lookup) -> Action:
        return pauses.Hold(self.hold)


class Sleep(Step):
    """The thread stays running for this long, such as 2s."""

    key = "sleep"
    sleep: Duration

    def action(self, lookup: Lookup) -> Action:
        return pauses.Sleep(self.sleep)


class Error(Step):
    """A session.error, and what follows from its `retry`."""

    key, is_bare = "error", True
    error: ErrorSpec = ErrorSpec.model_construct(where=NOWHERE)

    def action(self, lookup: Lookup) -> Action:
        spec = self.error
        message = spec.message.text(lookup) if spec.message else None
        fields = {name: getattr(spec, name) for name in spec.kind.fields}
        stated = {name: value for name, value in fields.items() if value is not None}
        return stopping.Fail(spec.type, spec.retry, message, spec.retry_after, stated)


class Refuse(Step):
    """The model refuses, which ends the turn."""

    key, is_bare = "refuse", True
    refuse: Refusal | None = None

    def action(self, lookup: Lookup) -> Action:
        if (refusal := self.refuse) is None:
            return stopping.Refuse()
        explanation = refusal.explanation.text(lookup) if refusal.explanation else None
        details = {"type": "refusal", "category": refusal.category, "explanation": explanation}
        return stopping.Refuse(details)


class Compact(Step):
    """An agent.thread_context_compacted, between two model requests."""

    key, is_bare = "compact", True

    def action(self, lookup: Lookup) -> Action:
        return spans.Compact()


class Advise(Step):
    """Consults the advisor, which answers with this text."""

    key = "advise"
    advise: Consultation

    def action(self, lookup: Lookup) -> Action:
        return advisor.Consult(self.advise.text.text(lookup), self.advise.hold, self.advise.fails)


class Usage(Step):
    """The token counts of this model request."""

    key = "usage"
    usage: Tokens

    def action(self, lookup: Lookup) -> Action:
        return spans.UseTokens(self.usage.model_dump(exclude={"where"}))


class Workflow(Step):
    """Starts a workflow run."""

    key = "workflow"
    workflow: WorkflowPlan

    @property
    def assignments(self) -> list[Assignment]:
        return [each for phase in self.workflow.phases for each in phase.assignments]

    def action(self, lookup: Lookup) -> Action:
        plan = self.workflow
        phases = [
            workflow_runs.Phase(
                phase.name,
                phase.description,
                [copy for each in phase.assignments for copy in each.members()],
                phase.error.model_dump(exclude={"where"}) if phase.error else None,
            )
            for phase in plan.phases
        ]
        return workflow_runs.StartWorkflow(
            plan.name, plan.description, phases, plan.timeout, plan.wait
        )


class StopWorkflow(Step):
    """Stops the workflow run of this name."""

    key = "stop_workflow"
    stop_workflow: Name

    def action(self, lookup: Lookup) -> Action:
        return workflows.StopWorkflow(self.stop_workflow)


class Emit(Step):
    """A raw event, with at least a `type`."""

    key = "emit"
    emit: Annotated[Template, reads(_raw_event, dict[str, Any])]

    def action(self, lookup: Lookup) -> Action:
        event = self.emit.data(lookup)
        return speech.Emit(event | {"type": str(event["type"])})


class Improvise(Step):
    """Calls each custom tool, asks for approvals, delegates to the roster, and sums up."""

    key, is_bare = "improvise", True

    def action(self, lookup: Lookup) -> Action:
        raise AssertionError("it stands for several actions, which an `Improviser` decides")


STEPS = {step.key: step for step in Step.__subclasses__() if step is not Unreadable}


def only(script: Iterable[Step], within: str, *kinds: type[Step]) -> None:
    for step in script:
        if not isinstance(step, (*kinds, Unreadable)):
            allowed = ", ".join(kind.key for kind in kinds)
            raise InvalidError(step.where, f'"{within}" takes only {allowed}, not "{step.key}"')


def walk(script: list[Step]) -> Iterator[Step]:
    """Every step of a script, those in its branches included."""
    for step in script:
        yield step
        if isinstance(step, Together):
            yield from walk(step.together)
        for call in step.calls if isinstance(step, Tool) else ():
            for branch in call.scripts():
                yield from walk(branch)
