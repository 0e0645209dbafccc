"""Mutated scenarios. Only `ScenarioError` may come out, and one that loads must play."""

import contextlib
import json
from datetime import date
from functools import cache
from random import Random
from typing import Any

from emulator.base.errors import ScenarioError
from emulator.base.wire import Json
from emulator.scenario.json_schema import scenario_schema
from emulator.scenario.loading import Source, build
from fuzzing import seeds
from fuzzing.client import Client
from fuzzing.mutating import Mutator, examples_in, slots
from fuzzing.playing import play
from fuzzing.tally import Tally

_INPUTS_A_CASE = 10
_ONLY_IN_PYTHON = [b"bytes", (1, 2), {1}, {1: 2, "1": 3}, {None: 1}, date.min, 10**5000]

_schema = cache(scenario_schema)


@cache
def _examples() -> dict[str, list[Any]]:
    # The requests' bodies have the keys of a `config`.
    bodies = [step.get("body") for step in seeds.data_of(seeds.HERE / "tour.yaml")["requests"]]
    return examples_in([*map(seeds.data_of, seeds.SCENARIOS), *bodies[:4]])


async def case(random: Random, tally: Tally) -> None:
    mutator = Mutator(random, _examples(), *_ONLY_IN_PYTHON)
    for _ in range(_INPUTS_A_CASE):
        tally.inputs = {"scenario": (content := mutant(mutator))}
        tally.counts["inputs"] += 1
        with Client(
            tally, timing=random.choice(["instant"] * 3 + ["patient", "realistic"])
        ) as client:
            try:
                if isinstance(content, bytes):
                    source = Source.from_bytes(content, "mutant.yaml", "mutant")
                else:
                    source = Source.from_data(content, "<data>", "mutant")
                scenario = build([source], seeds.scenarios())
                client.world.load(scenario)
            except ScenarioError as error:
                str(error).encode()
                continue
            tally.counts["loaded"] += 1
            tally.counts["played"] += bool(await play(client, scenario, random))


def mutant(mutator: Mutator) -> Any:
    """Data, or the bytes of a file."""
    random = mutator.random
    path = seeds.SCENARIOS[-1] if mutator.chance(0.2) else random.choice(seeds.SCENARIOS)
    if mutator.chance(0.25):
        return mutator.raw(path.read_bytes())
    data = json.loads(json.dumps(seeds.data_of(path)))
    if extended := mutator.chance(0.5):
        _add_from_schema(data, mutator)
    if mutator.chance(0.1):
        data["extends"] = random.choice(seeds.SCENARIOS).stem
    if not extended or mutator.chance(0.5):
        data = mutator.data(data)
    if mutator.chance(0.1):
        with contextlib.suppress(TypeError, ValueError):  # It has no form in JSON.
            return json.dumps(data, indent=1).encode()
    return data


def _add_from_schema(data: Json, mutator: Mutator) -> None:
    random, schema = mutator.random, _schema()
    definitions = schema["$defs"]
    scripts = [container[key] for container, key in slots(data) if key == "script"]
    if not scripts or mutator.chance(0.3):
        key = random.choice(list(schema["properties"]))
        data[key] = mutator.fitting(schema["properties"][key], definitions, key)
        return
    for _ in range(random.randint(1, 2)):
        script = random.choice(scripts)
        step = mutator.fitting(definitions["Step"], definitions)
        script.insert(random.randrange(len(script)), step)
