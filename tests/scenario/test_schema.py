import json

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from emulator.scenario.steps import STEPS
from tests.harness.api import ROOT
from tests.harness.commands import invoke

SHIPPED = [
    path
    for pattern in ("scenarios/**/*.yaml", "examples/*/*.yaml", "emulator/cli/*.yaml")
    for path in sorted(ROOT.glob(pattern))
]


@pytest.fixture(scope="module")
def schema():
    printed = json.loads(invoke("schema").stdout)
    Draft7Validator.check_schema(printed)
    return Draft7Validator(printed)


def parsed(text):
    return YAML(typ="safe", pure=True).load(text)


def with_config(config):
    return f"agents: {{a: {{script: [], config: {config}}}}}"


def with_step(step):
    return f"agents: {{a: {{script: [{step}]}}}}"


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_shipped_scenario_passes_the_schema(schema, path):
    schema.validate(parsed(path))


@pytest.mark.parametrize(
    ("sound", "unsound"),
    [
        ("extends: base", "name: base"),
        ("{extends: b, seed: 1}", "{extends: b, sede: 1}"),
        ("{extends: b, timing: instant}", "{extends: b, timing: instnat}"),
        ("{extends: b, environments: [e, id: f]}", "{extends: b, environments: [di: f]}"),
        ("agents: {a: {turns: []}}", "agents: {a: {trns: []}}"),
        (
            "environments: [{id: e, config: {type: cloud}}]",
            "environments: [{id: e, config: {type: clod}}]",
        ),
        *(
            (with_config(sound), with_config(unsound))
            for sound, unsound in [
                ("a.md", "[a.md]"),
                ("{system: x}", "{sytem: x}"),
                ("{model: claude-opus-5}", "{model: {di: claude-opus-5}}"),
                ("{tools: [type: agent_toolset_20260401]}", "{tools: [type: agent_toolset]}"),
                ("{multiagent: {type: coordinator, agents: [b]}}", "{multiagent: {agents: [b]}}"),
            ]
        ),
        *(
            (with_step(sound), with_step(unsound))
            for sound, unsound in [
                ("say: 42", "sya: 42"),
                ("think, await", "say"),
                ("{say: x}", "{say: x, hold: y}"),
                ("tool: bash", "tool: {nmae: bash}"),
                ("tool: [bash, {name: t, if_error: [think]}]", "tool: {name: t, if_error: [tink]}"),
                ("delegate: {a: x, b: y}", "delegate: a"),
                ("delegate: {agent: a, task: x, as: b}", "delegate: {agent: a, task: x, sa: b}"),
            ]
        ),
    ],
)
def test_the_schema_takes_short_forms_and_refuses_a_slip(schema, sound, unsound):
    assert (schema.is_valid(parsed(sound)), schema.is_valid(parsed(unsound))) == (True, False)


def test_the_schema_offers_every_step(schema):
    bare, keyed = schema.schema["$defs"]["Step"]["anyOf"]
    assert {*bare["enum"], *keyed["properties"]} == set(STEPS)
    assert "waits for their reports" in keyed["properties"]["delegate"]["description"]
