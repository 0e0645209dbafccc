"""Dreams: jobs that rework a memory store in the light of past sessions."""

from collections.abc import Callable
from dataclasses import dataclass, field

from emulator.base import models
from emulator.base.clock import format_optional_time, format_time
from emulator.base.errors import ApiError, ConflictError
from emulator.base.wire import Json
from emulator.resources.collection import Collection, Record
from emulator.resources.definitions import unsupported_model
from emulator.schema.dreams import (
    DreamCreate,
    DreamStatus,
    SessionsInput,
    StoreInput,
    UpdateExisting,
)

_TOKENS = (
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "input_tokens",
    "output_tokens",
)


@dataclass(eq=False, kw_only=True)
class Dream(Record):
    params: DreamCreate
    store_id: str
    session_ids: list[str]
    status: DreamStatus = "pending"
    session_id: str | None = None
    outputs: list[Json] = field(default_factory=list)
    usage: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_TOKENS, 0))
    ended_at: int | None = None
    error: Json | None = None

    @property
    def in_place(self) -> bool:
        return isinstance(self.params.output_behavior, UpdateExisting)

    def view(self) -> Json:
        params, sessions = self.params, {"session_ids": self.session_ids, "type": "sessions"}
        behavior = params.output_behavior
        return {
            "archived_at": format_optional_time(self.archived_at),
            "created_at": format_time(self.created_at),
            "ended_at": format_optional_time(self.ended_at),
            "error": self.error,
            "id": self.id,
            "inputs": [sessions if i.type == "sessions" else i.dump() for i in params.inputs],
            "instructions": params.instructions,
            "model": {"id": params.model.id, "speed": "standard"},
            "output_behavior": behavior.dump() if behavior else {"type": "create_new"},
            "outputs": self.outputs,
            "session_id": self.session_id,
            "status": self.status,
            "type": "dream",
            "usage": self.usage,
        }


class Dreams(Collection[Dream]):
    noun, prefix = "dream", "drm"

    def create(self, params: DreamCreate, check_inputs: Callable[[str, list[str]], None]) -> Dream:
        stores = [each for each in params.inputs if isinstance(each, StoreInput)]
        sessions = [each for each in params.inputs if isinstance(each, SessionsInput)]
        if len(stores) != 1 or len(sessions) != 1:
            raise ApiError("inputs: must hold exactly one memory_store and one sessions entry")
        store_id, session_ids = stores[0].memory_store_id, sorted(sessions[0].session_ids)
        if len(set(session_ids)) < len(session_ids):
            raise ApiError("inputs: session_ids must not contain duplicates")
        if not models.is_supported(params.model.id):
            raise unsupported_model(params.model.id)
        if params.model.speed == "fast":
            raise ApiError("`model.speed`: dreams accept only standard")
        check_inputs(store_id, session_ids)
        if isinstance(params.output_behavior, UpdateExisting):
            self._check_target(params.output_behavior.memory_store_id, store_id)
        birth = self.birth()
        return self.add(Dream(**birth, params=params, store_id=store_id, session_ids=session_ids))

    def archive(self, record: Dream) -> Dream:
        if record.ended_at is None:
            raise ApiError(
                f"Cannot archive a dream that is {record.status}.", hint="cancel it first"
            )
        return super().archive(record)

    def _check_target(self, target_id: str, store_id: str) -> None:
        if target_id != store_id:
            raise ApiError("output_behavior.memory_store_id: must be the input memory store")
        for other in self:
            if other.in_place and other.store_id == store_id and other.ended_at is None:
                raise ConflictError(
                    f"memory store {store_id} is being updated by dream {other.id}",
                    type="conflict_error",
                )
