"""What a new session may ask for, given its agents' models."""

from emulator.base import models
from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.schema import multiagent
from emulator.schema.content import DocumentBlock
from emulator.schema.events import UserMessage
from emulator.schema.sessions import SessionCreate

MAX_FILE_DOCUMENTS = 100


def check_options(agent: Json, params: SessionCreate) -> None:
    roster = agent["multiagent"]
    agent_models = [each["model"]["id"] for each in multiagent.team(agent)]
    for model in agent_models if params.async_tools.type == "enabled" else ():
        if not models.model(model).async_tools:
            problem = f'model "{model}" does not support async tools'
            raise ApiError(problem, code="async_tools_unsupported")
    for model in [*agent_models, multiagent.advisor_model(roster)] if params.budget else ():
        if model and not models.is_known(model):
            raise ApiError(
                f'budget: model "{model}" has no public list price',
                hint="it knows the price of every model in the SDK, and of no other",
                code="model_not_budgetable",
            )
    messages = (event for event in params.initial_events or () if isinstance(event, UserMessage))
    blocks = (block for message in messages for block in message.content)
    documents = sum(isinstance(b, DocumentBlock) and b.source.type == "file" for b in blocks)
    if documents > MAX_FILE_DOCUMENTS:
        raise ApiError(
            f"initial_events: at most {MAX_FILE_DOCUMENTS} documents may come from files"
        )
