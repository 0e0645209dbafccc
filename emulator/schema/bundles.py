"""Requests that carry a client's scenario files to the control API."""

from typing import Annotated, Self

from pydantic import Base64Bytes, Field, StringConstraints, model_validator

from emulator.schema.common import AnyObject, Params, Text

_Entry = Annotated[str, StringConstraints(pattern=r"^[^/]+/?$")]


class ConfigParams(Params):
    file: Text
    content: str


class SourceParams(Params):
    file: Text
    """A label for messages. The server never opens it."""
    name: Text
    content: str | AnyObject
    configs: dict[str, ConfigParams] = Field(default={})
    """The files that its agents name as their `config`, by those names."""


class Bundle(Params):
    """A scenario, followed by those that it extends."""

    sources: Annotated[list[SourceParams], Field(min_length=1, max_length=64)]
    settings: AnyObject = Field(default={})


class BundleLoad(Bundle):
    functions_follow: bool = False
    """Agents that have no entry may yet be taken over, so a script may delegate to them."""


class Push(Params):
    bundles: Annotated[list[Bundle], Field(min_length=1)]


class AtPath(Params):
    """What a client has found at a path: a file, a folder, or an error such as ENOENT."""

    base64: Annotated[Base64Bytes, Field(strict=False)] | None = None
    entries: list[_Entry] | None = None
    error: Text | None = None

    @model_validator(mode="after")
    def _just_one(self) -> Self:
        if [self.base64, self.entries, self.error].count(None) != 2:
            raise ValueError('give one of "base64", "entries" and "error"')
        return self

    @property
    def found(self) -> bytes | list[str] | str:
        return next(each for each in (self.base64, self.entries, self.error) if each is not None)


class Preparation(Params):
    paths: list[Text] = Field(default=[])
    scenario: AnyObject | None = None
    exclude: list[Text] = Field(default=[])
    files: dict[Text, AtPath] = Field(default={})
