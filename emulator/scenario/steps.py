"""The steps of a script."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from emulator.base.errors import ApiError, Problem
from emulator.base.patterns import Pattern, PatternError
from emulator.base.text import canonical, nearest, quoted, suggest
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
    String,
    Text,
    as_list,
    expected,
    integer,
    one_of,
    or_else,
    pass_on,
    reads,
    reads_parts,
)
from emulator.scenario.nodes import Flawed, Mapping, Node, Scalar, Sequence, to_data, words
from emulator.scenario.session_errors import ErrorSpec
from emulator.scenario.templates import Template
from emulator.schema.content import ToolResult
from emulator.schema.parsing import parse

MAX_COPIES = 1000

Permission = Literal["allow", "ask", "deny"]
Category = Literal[
    "cyber", "bio", "frontier_llm", "reasoning_extraction", "general_harms", "cryptanalysis"
]
RunErrorType = Literal["program_error", "timeout_error", "thread_limit_error", "unknown_error"]
TokenCount = Annotated[int, integer(0, 10**12)]


class Step(Part):
    """A mapping with one key, which names the step."""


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
        if key not in BARE_STEPS:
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


Script = list[Annotated[Step, reads_parts(_step, Step), or_else(Unreadable.of)]]


class When(NamedTuple):
    """A condition on text: a substring in any letter case, or a regex."""

    source: str
    pattern: Pattern | None = None

    def match(self, text: str) -> dict[str, str] | None:
        """The regex's named groups, or None if the text does not match."""
        if self.pattern:
            return self.pattern.search(canonical(text))
        return {} if self.source.casefold() in canonical(text).casefold() else None


def _when(node: Node) -> When:
    if isinstance(node, Scalar):
        return When(canonical(str(node)))
    source = node.get("regex") if isinstance(node, Mapping) and len(node) == 1 else None
    if not isinstance(source, Scalar):
        raise InvalidError(node.where, '"when" is text to look for, or {regex: "..."}')
    try:
        return When(str(source), Pattern(canonical(str(source))))
    except PatternError as error:
        raise InvalidError(source.where, str(error)) from None


class Branch(Part):
    when: Annotated[When, reads(_when, SCALAR | dict[Literal["regex"], str])] | None = None
    script: Script

    def match(self, text: str) -> dict[str, str] | None:
        return self.when.match(text) if self.when else {}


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
    if_denied: Script | None = None
    if_error: Script | None = None
    if_result: list[Branch] = Field(default=[])

    short_key = "name"

    def scripts(self) -> list[list[Step]]:
        return [self.if_denied or [], self.if_error or [], *(b.script for b in self.if_result)]


class Assignment(Part):
    """A task for one child thread, or for several copies."""

    agent: Name
    task: Text
    alias: Name | None = Field(None, alias="as")
    copies: Annotated[int, integer(1, MAX_COPIES)] | None = None
    wait: Flag = True
    inline: Flag = False

    @property
    def name(self) -> str:
        return self.alias or self.agent


def _assignments(node: Node) -> Sequence:
    """Rewrite each `NAME: task` in the long form."""
    assignments = Sequence(node.where)
    for item in as_list(node):
        if not isinstance(item, Mapping) or not item:
            raise expected("{NAME: task} or {agent: NAME, task: ...}", item)
        if "agent" in item and "task" in item:
            assignments.append(item)
            continue
        for name, where in item.key_places().items():
            pass_on(item[name])
            agent = Scalar.text(name, where)
            assignments.append(Mapping(where, [("agent", agent), ("task", item[name])]))
    return assignments


Assignments = Annotated[list[Assignment], ONE_OR_MORE, BeforeValidator(_assignments)]


def _raw_event(node: Node) -> Template:
    if not isinstance(node, Mapping) or not isinstance(node.get("type"), Scalar):
        raise InvalidError(node.where, '"emit" takes an event: a mapping with a "type"')
    return Template(node)


class Say(Step):
    say: Text


class Think(Step):
    pass


class Tool(Step):
    calls: Annotated[list[ToolCall], ONE_OR_MORE] = Field(alias="tool")


class Delegate(Step):
    assignments: Assignments = Field(alias="delegate")


class FollowUp(Step):
    assignments: Assignments = Field(alias="follow_up")


class Await(Step):
    names: Annotated[list[Name], ONE_OR_MORE] | None = Field(None, alias="await")


class Report(Step):
    report: Text


class Hold(Step):
    hold: Name


class Sleep(Step):
    sleep: Duration


class Emit(Step):
    emit: Annotated[Template, reads(_raw_event, dict[str, Any])]


class Error(Step):
    error: ErrorSpec = ErrorSpec.model_construct(where=NOWHERE)


class Refusal(Part):
    category: Annotated[Category, one_of("category", Category)] | None = None
    explanation: Text | None = None


class Refuse(Step):
    refuse: Refusal | None = None


class Compact(Step):
    pass


class Tokens(Part):
    input_tokens: TokenCount = 0
    output_tokens: TokenCount = 0
    cache_creation_input_tokens: TokenCount = 0
    cache_read_input_tokens: TokenCount = 0


class Usage(Step):
    usage: Tokens


class Consultation(Part):
    text: Text
    hold: Name | None = None
    fails: Flag = False

    short_key = "text"


class Advise(Step):
    advise: Consultation


class RunError(Part):
    type: Annotated[RunErrorType, one_of("error", RunErrorType)] = "program_error"
    message: String = "The workflow failed."

    short_key = "type"


class Phase(Part):
    name: Name
    description: String | None = None
    assignments: Assignments = Field(default=[], alias="delegate")
    error: RunError | None = None


class Plan(Part):
    name: Name
    description: String | None = None
    phases: list[Phase] = Field(default=[])
    timeout: Duration = 24 * 3600
    wait: Flag = True


class Workflow(Step):
    workflow: Plan

    @property
    def assignments(self) -> list[Assignment]:
        return [each for phase in self.workflow.phases for each in phase.assignments]


class StopWorkflow(Step):
    stop_workflow: Name


STEPS: dict[str, type[Step]] = {
    "say": Say,
    "think": Think,
    "tool": Tool,
    "delegate": Delegate,
    "follow_up": FollowUp,
    "await": Await,
    "report": Report,
    "hold": Hold,
    "sleep": Sleep,
    "error": Error,
    "refuse": Refuse,
    "compact": Compact,
    "advise": Advise,
    "usage": Usage,
    "workflow": Workflow,
    "stop_workflow": StopWorkflow,
    "emit": Emit,
}
BARE_STEPS = ("think", "await", "error", "refuse", "compact")


def walk(script: list[Step]) -> Iterator[Step]:
    """Every step of a script, those in its branches included."""
    for step in script:
        yield step
        for call in step.calls if isinstance(step, Tool) else ():
            for branch in call.scripts():
                yield from walk(branch)
