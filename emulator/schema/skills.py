"""Requests about skills. The files themselves are uploads."""

from typing import Annotated, Literal

from pydantic import Field

from emulator.schema.common import NULLABLE, Params, QueryInt
from emulator.schema.files import LenientPageQuery

Label = Annotated[str, Field(max_length=255)]
Source = Literal["custom", "anthropic", "anthropic_example", "plugin"]


class SkillCreate(Params):
    display_name: Label | None = None


class LegacySkillCreate(Params):
    display_name: Label | None = Field(None, alias="display_title")


class SkillListQuery(LenientPageQuery):
    source: Annotated[Source | None, NULLABLE] = None


class SkillVersionListQuery(LenientPageQuery):
    limit: Annotated[QueryInt, NULLABLE] = 20
