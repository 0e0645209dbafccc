"""Strings that the improviser makes up, for schemas of the kinds that Zod and pydantic write."""

import json
from fractions import Fraction
from uuid import UUID
from zoneinfo import ZoneInfo

import pydantic
import pytest
import regex
from pydantic import TypeAdapter

from emulator.scenario.improvising.formats import FORMATS
from emulator.scenario.improvising.samples import sample

SEEDS = [None, "1", "2"]
DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def strings(name="x", doubts=None, **keywords):
    part = {"type": "string", **keywords}
    schema = DIALECT | {"type": "object", "properties": {name: part}, "required": [name]}
    return [sample(schema, seed, doubts)[name] for seed in SEEDS]


def patterns(*sources):
    return {"allOf": [{"pattern": each} for each in sources]}


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"format": "uuid", "pattern": r"^.{14}7[\da-f-]{21}$"}, r"[\da-f]{8}-.{4}-7.{21}"),
        ({"format": "base64url", "pattern": r"^[\w-]*$"}, r"[\w-]{8}"),
        ({"format": "date-time", "pattern": r"\.\d{3}Z$"}, r"2030-01-\d\dT09:30:00\.000Z"),
        ({"format": "uri", "pattern": "^s3://"}, r"s3://x-\d"),
        ({"format": "uri", "pattern": r"\.pdf$"}, r"https://example\.com/\d+\.pdf"),
        ({"format": "uri", "minLength": 40}, r"https://example\.com/\w{20}"),
        ({"format": "email", "maxLength": 12}, r"u\d+@e\.test"),
        ({"format": "email", "pattern": r"@acme\.com$"}, r"[\w-]+@acme\.com"),
        ({"format": "date", "pattern": "^2024"}, r"2024-01-\d\d"),
        ({"format": "base64", "minLength": 30}, r"([\w=]{4}){8}"),
        ({"contentEncoding": "base64"}, "aGVsbG8="),
        (patterns("^ab.*", ".*yz$"), "ab.*yz"),
        (patterns("^a", r"\[m\]", r"\$$") | {"minLength": 20}, r"a.{15}\[m\]\$"),
        (patterns("[A-Z]", "[0-9]", "[^A-Za-z0-9]"), r"(?=.*[A-Z])(?=.*\d).*\W.*"),
        (patterns("^[^a-z]*$", "^ID-") | {"minLength": 8, "maxLength": 8}, "ID-[^a-z]{5}"),
        ({"pattern": r"^\p{Lu}\p{L}+$"}, "[A-Z][A-Za-z]+"),
        ({"pattern": r"^\p{Script=Han}{2}\pN[^\p{L}]$"}, r"\p{Han}{2}\d\P{L}"),
        ({"pattern": r"^(?<q>['/])\d\k<q>$"}, r"(['/])\d\1"),
        ({"pattern": r"^[\u{1F600}-\u{1F64F}][^]$"}, "[😀-🙏]."),
        ({"pattern": r"\A[[:upper:]]{3}[^]a]\z"}, "[A-Z]{3}[^]a]"),
    ],
)
def test_a_string_meets_its_format_its_length_and_all_its_patterns(keywords, expected):
    for text in strings(**keywords):
        assert regex.fullmatch(expected, text)


class Settings(pydantic.BaseModel):
    retries: int


@pytest.mark.parametrize(
    "kind",
    [
        pydantic.UUID1,
        pydantic.Json,
        pydantic.Json[Settings],
        pydantic.PostgresDsn,
        pydantic.Base64UrlStr,
        pydantic.DirectoryPath,
        Fraction,
        ZoneInfo,
    ],
)
def test_pydantic_accepts_the_string_for_its_type(kind):
    model = pydantic.create_model("Input", x=(kind, ...))
    for seed in SEEDS:
        model.model_validate_json(json.dumps(sample(model.model_json_schema(), seed)))


@pytest.mark.parametrize("version", range(1, 9))
def test_a_uuid_has_the_version_that_its_format_names(version):
    assert {UUID(text).version for text in strings(format=f"uuid{version}")} == {version}


def test_the_samples_of_every_format_pass_its_test():
    for name, each in FORMATS.items():
        for number in (0, 27, 249):
            assert all(map(each.fits, each.samples(number))), name


@pytest.mark.parametrize(
    ("keywords", "broken", "sound"),
    [
        ({"format": "uri"}, "TODO", "redis://cache"),
        ({"format": "date"}, "today", "1999-12-31"),
        ({"format": "date-time"}, "1999-12-31", "1999-12-31T23:59:00+01:00"),
        ({"format": "duration"}, "1 day", "PT0S"),
        ({"format": "email"}, "n/a", "ada@example.org"),
        ({"format": "uuid7"}, str(UUID(int=1, version=4)), "01890000-0000-7000-8000-000000000000"),
        ({"format": "credit_card"}, "4111111111111112", "4111 1111 1111 1111"),
        ({"contentMediaType": "application/json"}, "none", "null"),
    ],
)
def test_a_default_or_an_example_is_used_only_if_it_fits_the_format(keywords, broken, sound):
    assert broken not in strings(**keywords, default=broken, examples=[broken])
    assert set(strings(**keywords, default=sound) + strings(**keywords, examples=[sound])) == {
        sound
    }


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("redis_url", pydantic.RedisDsn),
        ("mongoUri", pydantic.MongoDsn),
        ("clickhouse_url", pydantic.HttpUrl),
    ],
)
def test_the_name_of_a_property_can_give_a_urls_scheme(name, kind):
    adapter, doubts = TypeAdapter(kind), []
    for text in strings(name, doubts, **adapter.json_schema()):
        adapter.validate_python(text)
    assert doubts == []


@pytest.mark.parametrize(
    ("keywords", "is_doubted"),
    [
        ({"format": "multi-host-uri"}, True),
        ({"format": "sku"}, True),
        ({"format": "sku", "pattern": "^[A-Z]+$"}, False),
        ({"format": "sku", "examples": ["A1"]}, False),
        ({"format": "password"}, False),
    ],
)
def test_a_rule_that_a_schema_only_hints_at_is_a_doubt(keywords, is_doubted):
    strings(doubts=(doubts := []), **keywords)
    assert bool(doubts) == is_doubted
