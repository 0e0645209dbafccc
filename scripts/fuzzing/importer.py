"""Mutated exports. Only `ScenarioError` may come out, and what is imported must load."""

import contextlib
import json
import tempfile
from pathlib import Path
from random import Random
from typing import Any

from emulator.base.errors import ScenarioError
from emulator.histories.document import import_files
from emulator.scenario.loading import Source, build
from fuzzing import seeds
from fuzzing.client import Client
from fuzzing.mutating import Mutator, examples_in
from fuzzing.playing import play
from fuzzing.tally import Tally

_INPUTS_A_CASE = 10


async def case(random: Random, tally: Tally) -> None:
    if not (histories := await _export(random, tally)):
        return
    mutator = Mutator(random, examples_in(histories))
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(_INPUTS_A_CASE):
            contents = _mutant(histories, mutator)
            paths = [Path(folder, f"{index}.json") for index in range(len(contents))]
            for path, content in zip(paths, contents, strict=True):
                path.write_bytes(content)
            tally.inputs = {"files": contents}
            tally.counts["inputs"] += 1
            await _import(paths, random, tally)


async def _import(paths: list[Path], random: Random, tally: Tally) -> None:
    try:
        text, notes = import_files(paths)
    except ScenarioError as error:
        if b"would be unsound" in str(error).encode():
            tally.fault("an error that names no event", str(error))
        return
    "".join(note.as_warning() for note in notes).encode()
    tally.inputs = {"imported": text}
    tally.counts["imported"] += 1
    scenario = build([Source.from_bytes(text.encode(), "imported.yaml", "imported")], {})
    with Client(tally, timing="instant") as client:
        client.world.load(scenario)
        if random.random() < 0.2:
            tally.counts["played"] += bool(await play(client, scenario, random))


async def _export(random: Random, tally: Tally) -> list[list[Any]]:
    """The histories of a session's threads, the primary's first."""
    scenario = random.choice(list(seeds.scenarios().values()))
    with Client(tally, timing="instant") as client:
        client.world.load(scenario)
        session = await play(client, scenario, random)
        threads = list(session.threads.values())[:5] if session else []
        return [[event.data for event in thread.log.history] for thread in threads]


def _mutant(histories: list[list[Any]], mutator: Mutator) -> list[bytes]:
    random = mutator.random
    files = [list(events) for events in histories if events is histories[0] or mutator.chance(0.8)]
    for _ in range(random.choice([0, 1, 1, 2, 4])):
        events = random.choice(files)
        with contextlib.suppress(ValueError):  # The file is empty.
            at, other = random.randrange(len(events)), random.randrange(len(events))
            match random.choice(
                ["change"] * 5 + ["drop", "cut", "split", "swap", "move", "untime"]
            ):
                case "change":
                    events[at] = mutator.data(events[at])
                case "drop":
                    del events[at]
                case "cut":
                    del events[at:other]
                case "split":
                    files.append(events[at:])
                    del events[other:]
                case "swap":
                    events[at], events[other] = events[other], events[at]
                case "move":
                    random.choice(files).append(events.pop(at))
                case "untime":  # Else the importer sorts the events back into their order.
                    events[:] = map(_untimed, events)
    if mutator.chance(0.3):
        random.shuffle(files)
    contents = [_written(events, random) for events in files]
    return [mutator.raw(each) if mutator.chance(0.15) else each for each in contents]


def _untimed(event: Any) -> Any:
    return event | {"processed_at": None} if isinstance(event, dict) else event


def _written(events: list[Any], random: Random) -> bytes:
    match random.choice(["lines", "stream", "array", "page"]):
        case "lines":
            text = "".join(f"{json.dumps(event)}\n" for event in events)
        case "stream":
            text = "".join(f"event: message\ndata: {json.dumps(event)}\n\n" for event in events)
        case "array":
            text = json.dumps(events)
        case _:
            text = json.dumps({"data": events, "next_page": None}, indent=1)
    return text.encode()
