"""Deployment runs. A run records an attempt to create a session, and not how that session went."""

from dataclasses import dataclass

from emulator.base.clock import format_time
from emulator.base.wire import Json
from emulator.resources.collection import Collection, Record
from emulator.schema.deployments import RunListQuery


@dataclass(eq=False, kw_only=True)
class Run(Record):
    deployment_id: str
    agent: Json
    trigger: Json
    session_id: str | None = None
    error: Json | None = None

    def view(self) -> Json:
        return {
            "agent": self.agent,
            "created_at": format_time(self.created_at),
            "deployment_id": self.deployment_id,
            "error": self.error,
            "id": self.id,
            "session_id": self.session_id,
            "trigger_context": self.trigger,
            "type": "deployment_run",
        }


class Runs(Collection[Run]):
    noun, prefix, kind = "deployment run", "drun", "deployment_run"

    def filtered_page(self, query: RunListQuery) -> Json:
        def keep(run: Run) -> bool:
            return (
                query.deployment_id in (None, run.deployment_id)
                and query.has_error in (None, run.error is not None)
                and query.trigger_type in (None, run.trigger["type"])
            )

        return self.page(query, keep=keep)
