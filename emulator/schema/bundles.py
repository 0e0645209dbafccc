"""Requests that carry a client's scenario files to the control API."""

from typing import Annotated, Self

from pydantic import Base64Bytes, Field, StringConstraints, model_validator

from emulator.schema.common import AnyObject, Params, Text

_Entry = Annotated[str, StringConstraints(pattern=r"^[^/]+/?$")]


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
    def found(self) -> bytes | tuple[str, ...] | str:
        if self.entries is not None:
            return tuple(self.entries)
        return self.error or self.base64 or b""


class ClientFiles(Params):
    files: dict[Text, AtPath] = Field(default={})
    cwd: Text = "/"
    """The client's working directory, after which a definition without a name may be named."""


class FileParams(Params):
    file: Text
    """A label for messages. The server never opens it."""
    content: str | AnyObject | None = None
    project: ClientFiles | None = None
    """In place of `content`, for a lock or a Markdown definition: that file and all it names."""

    @model_validator(mode="after")
    def _content_or_project(self) -> Self:
        if (self.content is None) == (self.project is None):
            raise ValueError('give either "content" or "project"')
        return self


class ConfigParams(FileParams):
    content: str | None = None


class SourceParams(FileParams):
    name: Text
    configs: dict[str, ConfigParams] = Field(default={})
    """The files that the scenario's agents name as their `config`, by those names."""


class Bundle(Params):
    """A lock, or else a scenario followed by those that it extends."""

    sources: Annotated[list[SourceParams], Field(min_length=1, max_length=64)]
    settings: AnyObject = Field(default={})

    @model_validator(mode="after")
    def _lock_stands_alone(self) -> Self:
        if len(self.sources) > 1 and any(source.project for source in self.sources):
            raise ValueError("a lock is the only source of its bundle")
        return self


class BundleLoad(Bundle):
    functions_follow: bool = False
    """Agents that have no entry may yet be taken over, so a script may delegate to them."""


class Push(Params):
    bundles: Annotated[list[Bundle], Field(min_length=1)]


class Preparation(ClientFiles):
    paths: list[Text] = Field(default=[])
    scenario: AnyObject | None = None
    exclude: list[Text] = Field(default=[])
