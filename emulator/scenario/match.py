"""`match`: the sessions to which a scenario is limited."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from emulator.base.text import canonical, quoted
from emulator.scenario.conditions import Condition, When, read_when
from emulator.scenario.fields import SCALAR, InvalidError, Part, String, expected, integer, reads
from emulator.scenario.nodes import Node, Scalar

_TEXT_OR_REGEX = SCALAR | dict[Literal["regex"], str]


@dataclass(frozen=True)
class SessionFacts:
    """What a `match` can ask about a session, as it was created."""

    agent_name: str
    version: int
    nth: int
    title: str | None
    metadata: Mapping[str, str]
    message: str | None
    """The first, once it has come."""


def _title(node: Node) -> str | When:
    if isinstance(node, Scalar):
        return canonical(str(node))
    if not isinstance(node, Mapping) or list(node) != ["regex"]:
        raise expected('the whole title, or {regex: "..."}', node)
    return read_when(node)


class Match(Part):
    message: Condition | None = None
    title: Annotated[str | When, reads(_title, _TEXT_OR_REGEX)] | None = None
    metadata: dict[String, String] = Field(default={})
    version: Annotated[int, integer(1, 10**9)] | None = None
    nth: Annotated[int, integer(1, 10**9)] | None = None

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if all(getattr(self, key) in (None, {}) for key in self.keys()):
            raise InvalidError(self.where, f'"match" needs one of: {", ".join(self.keys())}')
        return self

    def misfits(self, facts: SessionFacts) -> Iterator[str]:
        """Each condition that fails, in words. A message that is yet to come fails none."""
        if self.nth not in (None, facts.nth):
            yield f"nth is {facts.nth}, not {self.nth}"
        if self.version not in (None, facts.version):
            yield f"the agent's version is {facts.version}, not {self.version}"
        for key, wanted in self.metadata.items():
            yield from _misfit(f"metadata.{key}", facts.metadata.get(canonical(key)), wanted)
        if self.title is not None:
            yield from _misfit("the title", facts.title, self.title)
        if self.message is not None and facts.message is not None:
            yield from _misfit("the first message", facts.message, self.message)


def _misfit(subject: str, found: str | None, wanted: str | When) -> Iterator[str]:
    shown = "not set" if found is None else quoted(found)
    if isinstance(wanted, str):
        if found is None or canonical(found) != canonical(wanted):
            yield f"{subject} is {shown}, and should be {quoted(wanted)}"
    elif found is None or wanted.match(found) is None:
        yield f"{subject} is {shown}, and should match {quoted(wanted.source)}"
