from typing import get_args

from anthropic.types.beta.sessions import BetaManagedAgentsStreamSessionEvents

from emulator.schema.events import EventType
from scripts import tables


def test_the_generated_tables_are_current():
    for page in tables.PAGES:
        assert page.read_text("utf-8") == tables.refreshed(page), "run scripts/tables.py"


def test_the_table_of_events_has_exactly_the_types_that_the_sdk_can_stream():
    models = get_args(get_args(BetaManagedAgentsStreamSessionEvents)[0])
    streamed = {name for each in models for name in get_args(each.model_fields["type"].annotation)}
    assert streamed == {*get_args(EventType), *tables.STREAM_ONLY}
