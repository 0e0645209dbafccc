"""The JSON Schema of the inside of a `config`, derived from the API's own requests."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from pydantic_core import core_schema

from emulator.base import models
from emulator.base.wire import Json
from emulator.schema.agents import AgentCreate
from emulator.schema.common import StringMeans
from emulator.schema.environments import EnvironmentCreate

_REFERENCE = "#/$defs/api.{model}"  # Some of the API's models have the names of a scenario's.
_DESCRIPTIONS = {
    "name": "The agent's name in the API. Default: the entry's key.",
    "model": "A model's id, or a mapping with its id, effort and speed.",
    "system": "The system prompt.",
    "tools": "The built-in toolset, MCP toolsets and custom tools. Default: the built-in toolset.",
    "mcp_servers": "Each needs an mcp_toolset among the tools.",
    "skills": "Anthropic's skills, or custom ones by id.",
    "multiagent": "The roster, by entries' keys or by ids. Default: what the script needs.",
}


def config_schemas() -> tuple[Json, Json, Json]:
    """An agent's config, an environment's config, and the definitions that both refer to."""
    requests: list[Any] = [(AgentCreate, "validation"), (EnvironmentCreate, "validation")]
    _, found = models_json_schema(requests, ref_template=_REFERENCE, schema_generator=_Generator)
    definitions = found["$defs"]
    agent, environment = (definitions.pop(model.__name__) for model, _ in requests)
    del agent["required"]  # A config has defaults for the name and the model.
    for key, text in _DESCRIPTIONS.items():
        agent["properties"][key]["description"] = text
    known = {"examples": list(filter(models.is_supported, models.MODEL_IDS))}
    agent["properties"]["model"]["anyOf"][0] |= known
    definitions["ModelConfig"]["properties"]["id"] |= known
    named = {f"api.{name}": definition for name, definition in definitions.items()}
    return agent, environment["properties"]["config"], named


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Json:
        return self.generate_inner(schema["schema"])

    def model_schema(self, schema: core_schema.ModelSchema) -> Json:
        """Our classes' names and docstrings mean nothing to the writer of a scenario."""
        generated = super().model_schema(schema)
        return {key: each for key, each in generated.items() if key not in ("title", "description")}

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> Json:
        """`discriminator` is OpenAPI's, and editors choose a variant by its `type` anyway."""
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Json:
        """A bare string may stand for an object, and takes the values of the key that it fills."""
        written = super().function_before_schema(schema)
        if not isinstance(short := schema["function"]["function"], StringMeans):
            return written
        whole = self.resolve_ref_schema(written) if "$ref" in written else {}
        return {
            "anyOf": [dict(whole.get("properties", {}).get(short.key, {"type": "string"})), written]
        }
