"""A JSON Schema of the scenario format, for editors. It is derived from the models.

Only `check` knows what a schema cannot say, such as which names a template may use.
"""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from pydantic_core import core_schema

from emulator.base.wire import Json
from emulator.scenario.arguments import Assignment
from emulator.scenario.config_schema import config_schemas
from emulator.scenario.fields import NOWHERE, ONE_OR_MORE, WRITTEN_AS, InvalidError, Part
from emulator.scenario.model import NEED_NO_AGENTS, DeclaredEnvironment, Document, Entry
from emulator.scenario.nodes import Mapping, Scalar, Sequence
from emulator.scenario.steps import STEPS, Step

# By key, or by "Model.key" where a key has several meanings. A step is described by its docstring.
DESCRIPTIONS = {
    "agents": 'What each agent does, by its name. "self" is for copies, and "*" for all others.',
    "version": "The version of the format.",
    "Document.name": "What `extends` and a session's metadata.scenario call it. Default: the stem.",
    "extends": "Another scenario, loaded or beside this file, to merge this one into key by key.",
    "match": "Limits the scenario to the sessions that fit, where it wins over those without one.",
    "Match.message": "The first message: text to look for in any letter case, or {regex: ...}.",
    "Match.title": "The session's whole title, or {regex: ...}.",
    "Match.metadata": "Keys that the session's metadata must have, with these values.",
    "Match.version": "The version of the session's agent.",
    "nth": "Which of that agent's sessions it is, counted from 1.",
    "messages": "What POST /v1/messages answers. A call takes the first reply that matches.",
    "Reply.system": "A condition on the system prompt, written like `when`.",
    "Reply.say": "The reply's text. A mapping becomes JSON.",
    "environments": "Environments that exist before the first request.",
    "files": "Files that exist before the first request.",
    "memory_stores": "Memory stores that exist before the first request.",
    "memories": "Content by path.",
    "skills": "Custom skills that exist before the first request.",
    "versions": "The ids of the skill's versions, oldest first.",
    "vaults": "Vaults that exist before the first request.",
    "quirks": "Disorders that the real service has shown: all, a list, or a mapping with amounts.",
    "faults": "What goes wrong with a chosen request or stream.",
    "seed": "Fixes the ids. Any but 0 also shuffles the order in which threads run.",
    "timing": "When a thread that has work starts.",
    "mode": "patient waits for the client to watch; instant never waits; realistic adds latency.",
    "grace": "How long the primary waits for the client to stream or poll, such as 1s.",
    "words_per_second": "How fast agents write under the timing realistic.",
    "child_grace": "How long a child waits for its own stream. A new one waits only if stated.",
    "stuck_after": "Ends a hang with its diagnosis after this long, such as 10s.",
    "Entry.script": "The steps for every message.",
    "script": "The steps to take.",
    "turns": "In place of `script`. A message takes the first unused turn that matches.",
    "outside": "In place of `script`. A function, or a person in the inspector, plays the agent.",
    "Document.improvise": "An agent that has no entry improvises.",
    "when": "Text to look for in any letter case, {regex: ...} or {json: {FIELD: value}}.",
    "grades": "The grader's verdicts for an outcome, in order. Default: satisfied.",
    "heartbeats": "How many span.outcome_evaluation_ongoing it sends at once. Default: 0.",
    "repeat": "The turn is never used up.",
    "id": "It exists under this id before the first request.",
    "config": "The body that would create it through the API. Keys left out have defaults.",
    "hold": "It waits at this hold until that is released.",
    "ToolCall.name": "The tool. Its kind and permission come from the agent's configuration.",
    "server": "The MCP server that has the tool.",
    "input": "The call's arguments.",
    "result": "What a server-run tool returns: text or content blocks.",
    "is_error": "The result is an error.",
    "ToolCall.as": "Keeps the result's text for templates, as <<NAME>>.",
    "expect": "The permission that the call must get, and the verdict where the policy is auto.",
    "writes": "Files that the call leaves behind, each a path with text or base64.",
    "ToolCall.until": "The call is made again until its result matches. Written like `when`.",
    "max_calls": "The bound of `until`. Reaching it is a scenario error.",
    "optional": "It is no warning if this never happens.",
    "rejoin": "The turn goes on after this branch.",
    "if_denied": "Runs in place of the rest of the turn if the call is denied.",
    "if_error": "Runs in place of the rest of the turn if the result is an error.",
    "if_result": "The first whose `when` matches the result runs in place of the rest of the turn.",
    "agent": 'An agent in the roster, or "self" for a copy of the coordinator.',
    "task": "The message that the thread gets.",
    "Assignment.as": "A name for the thread, and the entry that it runs if there is one.",
    "copies": "How many threads get this task.",
    "inline": "The agent is defined on the spot, and need not be in the roster.",
    "Phase.delegate": "The agents of this phase, as NAME: task.",
    "wait": "false goes straight on, without waiting for the report.",
}


def scenario_schema() -> Json:
    models: list[Any] = [(model, "validation") for model in (Document, *STEPS.values())]
    definitions = models_json_schema(models, schema_generator=_Generator)[1]["$defs"]
    steps = {key: definitions.pop(model.__name__) for key, model in STEPS.items()}
    definitions[Step.__name__] = _any_step(steps)
    _describe_configs(definitions)
    document = definitions.pop(Document.__name__)
    # What is required may also come from the scenario that this one extends.
    excuses = [{"required": [key]} for key in ("extends", *NEED_NO_AGENTS)]
    document["if"] = {"not": {"anyOf": excuses}}
    document["then"] = {"required": document.pop("required")}
    dialect = "http://json-schema.org/draft-07/schema#"  # The newest that all editors read.
    return {"$schema": dialect, "title": "Scenario", **document, "$defs": definitions}


def _describe_configs(definitions: Json) -> None:
    """The models take any mapping as a `config`, and leave its inside to the API's rules."""
    agent, environment, api_definitions = config_schemas()
    file = {"type": "string", "description": "A YAML, JSON or Markdown file that holds the config."}
    long_environment = definitions[DeclaredEnvironment.__name__]["anyOf"][0]
    for part, inside in (
        (definitions[Entry.__name__], {"anyOf": [agent, file]}),
        (long_environment, environment),
    ):
        part["properties"]["config"] = inside | {"description": DESCRIPTIONS["config"]}
    definitions |= api_definitions


def _any_step(steps: dict[str, Json]) -> Json:
    """One mapping with every step's key, since editors complete that better than a union."""
    keyed = {
        key: step["properties"][key] | {"description": step["description"]}
        for key, step in steps.items()
        if key in step["properties"]
    }
    mapping = {"type": "object", "properties": keyed, "additionalProperties": False}
    bare = [key for key, step in STEPS.items() if step.is_bare]
    return {"anyOf": [{"enum": bare}, mapping | {"minProperties": 1, "maxProperties": 1}]}


class _Generator(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> Json:
        if written_as := schema.get("metadata", {}).get(WRITTEN_AS):
            schema = TypeAdapter(written_as).core_schema
        return super().generate_inner(schema)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Json:
        """None stands for a key that is left out. A file cannot say it."""
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Json:
        plain = isinstance(schema.get("default"), str | int | float)
        return super().default_schema(schema) if plain else self.generate_inner(schema["schema"])

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Json:
        written = super().function_before_schema(schema)
        if schema["function"]["function"] is ONE_OR_MORE.func:
            return {"anyOf": [written["items"], written | {"minItems": 1}]}
        return written

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> Json:
        written = {name: field for name, field in schema["fields"].items() if name != "where"}
        return super().model_fields_schema({**schema, "fields": written})

    def model_schema(self, schema: core_schema.ModelSchema) -> Json:
        model, mapping = schema["cls"], super().model_schema(schema)
        mapping.pop("title", None)
        properties = mapping["properties"]
        for key in properties:
            if text := DESCRIPTIONS.get(f"{model.__name__}.{key}", DESCRIPTIONS.get(key)):
                properties[key] = properties[key] | {"description": text}
        forms = _short_forms(model, properties)
        return {"anyOf": [mapping, *forms]} if forms else mapping


def _short_forms(model: type[Part], properties: Json) -> list[Json]:
    """Found by asking the model to expand a word and a list."""
    if model is Assignment:
        by_name = {"type": "object", "minProperties": 1, "additionalProperties": properties["task"]}
        return [by_name | {"not": {"required": ["agent", "task"]}}]
    forms = []
    for sample, kind in ((Scalar.text("word", NOWHERE), "string"), (Sequence(NOWHERE), "array")):
        try:
            expanded = model.expand(sample)
        except InvalidError:  # It takes this kind of value, though not this one.
            expanded = Mapping(NOWHERE)
        if isinstance(expanded, Mapping):
            homes = [key for key, value in expanded.items() if value is sample]
            form = properties.get(homes[0], {"type": kind}) if homes else {"type": kind}
            if form not in forms:
                forms.append(form)
    return forms
