"""The fields that define an agent, which both an agent update and a session may replace."""

from emulator.base import models
from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.resources import toolsets
from emulator.schema.agents import AgentOverrides, ModelConfig, Skill

ANTHROPIC_SKILLS = ("docx", "pdf", "pptx", "xlsx")


def replaced(agent: Json, params: AgentOverrides) -> Json:
    """The agent with each sent field replaced whole. Null clears a field."""
    agent = dict(agent)
    if params.sent("model"):
        if params.model is None:
            raise ApiError("model: cannot be cleared", code="agent_model_required")
        agent["model"] = _model(params.model)
    if params.sent("system"):
        agent["system"] = params.system or None
    if params.sent("tools"):
        agent["tools"] = toolsets.resolve_tools(params.tools or [])
    if params.sent("mcp_servers"):
        agent["mcp_servers"] = toolsets.resolve_servers(params.mcp_servers or [])
    if params.sent("skills"):
        agent["skills"] = [_skill(skill) for skill in params.skills or ()]
    toolsets.check_no_reserved_tools(agent)
    return agent


def unsupported_model(model_id: str) -> ApiError:
    text = f'`model.id`: model "{model_id}": model is not supported'
    return ApiError(text, hint=models.why_unsupported(model_id))


def _model(config: ModelConfig) -> Json:
    def refuse(field: str, problem: str) -> ApiError:
        return ApiError(f'`model.{field}`: model "{config.id}": {problem}')

    if not models.is_recent_claude(config.id):
        raise unsupported_model(config.id)
    model = models.model(config.id)
    if config.inference_geo and not model.inference_geo:
        raise refuse("inference_geo", "inference_geo is not supported")
    if config.effort and not model.effort:
        raise refuse("effort", "effort is not supported")
    default_effort = {"effort": {"type": model.effort}} if model.effort else {}
    return {"speed": "standard", **default_effort, **config.dump()}


def _skill(skill: Skill) -> Json:
    if skill.type == "anthropic" and skill.skill_id not in ANTHROPIC_SKILLS:
        raise toolsets.invalid_configuration(f"`skill_id` `{skill.skill_id}` not found")
    return {"version": "latest", **skill.dump()}
