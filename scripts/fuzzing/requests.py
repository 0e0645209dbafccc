"""Mutated requests to every route, in a world that a tour of valid ones has filled."""

import io
import json
import re
import zipfile
from collections import defaultdict
from functools import cache
from random import Random
from typing import Any
from urllib.parse import quote, urlencode

from emulator.base.wire import Json
from emulator.schema.common import Params
from emulator.server.api.headers import AGENT_MEMORY, MANAGED_AGENTS
from emulator.server.api.routes import GROUPS, router
from emulator.server.control import dispatch as control
from emulator.server.web.routing import Route
from fuzzing import seeds
from fuzzing.client import Call, Client, Reply
from fuzzing.mutating import Mutator, examples_in, slots
from fuzzing.playing import answer
from fuzzing.state import snapshot
from fuzzing.tally import Tally

_INPUTS_A_CASE = 150
_TOUR = seeds.HERE / "tour.yaml"
_PREFIXES = {
    "credential_id": "vcrd",
    "deployment_id": "depl",
    "dream_id": "drm",
    "environment_id": "env",
    "memory_id": "mem",
    "resource_id": "sesrsc",
    "run_id": "drun",
    "session_id": "sesn",
    "store_id": "memstore",
    "thread_id": "sthr",
    "vault_id": "vlt",
    "version": "skver",
    "version_id": "memver",
    "work_id": "sesn",
}
_HEADERS = {
    "anthropic-beta": [AGENT_MEMORY, f"{MANAGED_AGENTS},files-api-2025-04-14,skills-2025-10-02"],
    "anthropic-version": ["2023-06-01"],
    "anthropic-worker-id": ["worker"],
    "anthropic-workspace-id": ["wrkspc_a"],
    "authorization": ["Bearer key"],
    "content-length": ["1"],
    "content-type": ["multipart/form-data; boundary=part"],
    "host": ["localhost:4100"],
    "origin": ["http://localhost"],
    "x-api-key": ["$key"],
    "x-stainless-retry-count": ["1"],
}


@cache
def routes() -> list[Route]:
    return [route for each in (*map(router, GROUPS), *control.routers()) for route in each.routes]


@cache
def _examples() -> dict[str, list[Any]]:
    tour = seeds.data_of(_TOUR)
    return examples_in([*(step.get("body") for step in tour["requests"]), *tour["examples"]])


@cache
def _schema(model: type[Params]) -> Json:
    return model.model_json_schema()


async def case(random: Random, tally: Tally) -> None:
    with Client(tally, timing="instant") as client:
        client.world.load(seeds.scenarios()["everything"])
        fuzzer = _Fuzzer(client, Mutator(random, _examples()), tally)
        await fuzzer.tour()
        # Dwelling on a few routes lets one mutant build on what another has left.
        chosen = random.sample(routes(), 25) + [r for r in routes() if "body" in r.parameters]
        chosen += [route for route in routes() if route.multipart or route.name.endswith(".send")]
        for _ in range(_INPUTS_A_CASE):
            if not client.driver.closed:
                await fuzzer.try_route(random.choice(chosen))


class _Fuzzer:
    def __init__(self, client: Client, mutator: Mutator, tally: Tally) -> None:
        self._client, self._mutator, self._tally = client, mutator, tally
        self._random = mutator.random
        self._touring = True
        self._seen: dict[str, list[tuple[str, dict[str, str]]]] = defaultdict(list)
        """By prefix, each id with the path parameters of the request that showed it."""
        self._seen["name"] = [("working", {}), ("everything", {})]

    async def tour(self) -> None:
        for step in seeds.data_of(_TOUR)["requests"]:
            route = next(route for route in routes() if route.name == step["route"])
            parameters = self._path_parameters(route)
            call = self._call(
                route, parameters, {}, self._live(step.get("body")), step.get("files")
            )
            reply = await self._send(call, parameters)
            assert reply.status == 200, f"the tour was refused: {reply.data}"
        self._touring = False

    async def try_route(self, route: Route) -> None:
        mutator, tally, world = self._mutator, self._tally, self._client.world
        parameters = self._path_parameters(route)
        call = self._mutant(route, parameters)
        before = None
        if call.method != "GET" and mutator.chance(0.08):  # A snapshot costs many requests.
            await self._client.driver.run_to_rest()
            before = snapshot(world)
        reply = await self._send(call, parameters)
        tally.counts["inputs"] += 1
        tally.counts[f"status {reply.status // 100}xx" if reply.status else "no reply"] += 1
        if reply.status == 200:
            tally.accepted_routes.add(f"{route.method} {route.path}")
        elif before and b"x-should-retry" in reply.headers:  # Else a fault made the error.
            tally.counts["refusals compared"] += 1
            if changes := sorted(map(str, before.items() ^ snapshot(world).items())):
                tally.fault(f"a refused {route.name} changed state", f"{reply.data} {changes[:6]}")

    def _mutant(self, route: Route, parameters: dict[str, str]) -> Call:
        mutator, random = self._mutator, self._random
        steps = [step for step in seeds.data_of(_TOUR)["requests"] if step["route"] == route.name]
        step = random.choice(steps or [{}])
        query, body, files = self._fitting(route, "query"), step.get("body"), step.get("files")
        if body is None or mutator.chance(0.5):
            fitting = self._fitting(route, "body")
            body = (body or {}) | fitting if mutator.chance(0.5) or not fitting else fitting
        body, query = self._live(body), self._live(query)
        if route.name == "sessions.events.send" and mutator.chance(0.4):
            record = self._client.world.sessions.find(parameters["session_id"])
            calls = record.session.open_calls if record else []
            body["events"] = [answer(call, random) for call in calls] or body["events"]

        parts = ["nothing", "path", "query", "header", *["query"] * 3 * bool(query)]
        parts += (
            ["body"] * 8 * bool(body)
            + ["bytes"] * bool(body)
            + ["files", "bytes"] * 4 * bool(files)
        )
        match part := random.choice(parts):
            case "path" if parameters:
                name = random.choice(list(parameters))
                other = self._pick(random.choice(list(self._seen)))[0]
                parameters = parameters | {
                    name: random.choice([mutator.text(parameters[name]), other])
                }
            case "query":
                query = self._live(mutator.data(query))
            case "body":
                body = self._live(mutator.data(body))
            case "files":
                files = mutator.data(files)
        call = self._call(route, parameters, query, body, files)
        if part == "bytes":
            call.body = mutator.raw(call.body)
        elif part == "header":
            name = random.choice(list(_HEADERS))
            value = self._live(random.choice(_HEADERS[name]))
            value = _bytes(mutator.text(value) if mutator.chance(0.5) else value).decode("latin-1")
            call.headers[name] = re.sub("[\0\r\n]", "", value)  # No HTTP parser lets these in.
        return call

    def _call(
        self, route: Route, parameters: dict[str, str], query: Any, body: Any, files: Any
    ) -> Call:
        path = route.path.format(**{k: quote(_bytes(v), safe="") for k, v in parameters.items()})
        call = Call(route.method, path, urlencode(_pairs(query)))
        if route.name.startswith("dreams"):
            call.headers["anthropic-beta"] = "dreaming-2026-04-21"
        elif route.name.startswith(("files", "skills")) and self._chance(0.3):
            call.headers["anthropic-beta"] = _HEADERS["anthropic-beta"][-1]
        if route.multipart:
            call.headers["content-type"] = _HEADERS["content-type"][0]
            call.body = self._form(
                "file" if route.name == "files.upload" else "files[]", body, files
            )
        elif route.method == "POST":
            call.body = json.dumps(body or {}).replace("Infinity", "1e999").encode()
        return call

    def _form(self, field: str, body: Any, files: Any) -> bytes:
        uploads = _pairs(files)
        if self._chance(0.4):
            with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
                for name, content in dict(uploads).items():
                    entry = zipfile.ZipInfo(name.decode(errors="replace"))
                    writer.writestr(entry, content, zipfile.ZIP_DEFLATED)
            uploads = [(b"bundle.zip", archive.getvalue())]
        parts = [(b'name="%b"' % name, value) for name, value in _pairs(body)]
        parts += [(b'name="%b"; filename="%b"' % (field.encode(), n), c) for n, c in uploads]
        template = b"--part\r\ncontent-disposition: form-data; %b\r\n\r\n%b\r\n"
        return b"".join(template % part for part in parts) + b"--part--\r\n"

    async def _send(self, call: Call, parameters: dict[str, str]) -> Reply:
        reply = await self._client.call(call)
        for container, key in slots(reply.data) if reply.status == 200 else ():
            if isinstance(value := container[key], str) and isinstance(key, str):
                kind = key.rpartition("_")[2]
                if kind in ("page", "sha256", "key"):
                    self._seen[kind].append((value, parameters))
                elif kind == "id":
                    self._seen[value.partition("_")[0]].append((value, parameters))
        # What the request made is the newest, whichever ids follow it in the reply.
        if isinstance(reply.data, dict) and isinstance(made := reply.data.get("id"), str):
            self._seen[made.partition("_")[0]].append((made, parameters))
        return reply

    def _fitting(self, route: Route, part: str) -> Any:
        model = route.parameters.get(part, bytes)
        if model is bytes or not model.model_fields:
            return {}
        return self._mutator.fitting(_schema(model), _schema(model).get("$defs", {}))

    def _path_parameters(self, route: Route) -> dict[str, str]:
        if not (names := list(route.pattern.groupindex)):
            return {}
        *parents, last = names
        value, shown_by = self._pick(_PREFIXES.get(last, last.removesuffix("_id")), *parents)
        for name in parents:
            shown_by = {name: self._pick(_PREFIXES.get(name, "skill"))[0]} | shown_by
        return {name: shown_by[name] for name in parents} | {last: value}

    def _pick(self, prefix: str, *parents: str) -> tuple[str, dict[str, str]]:
        seen = self._seen.get(prefix) or [(prefix, {})]
        seen = [each for each in seen if all(name in each[1] for name in parents)] or seen
        return self._random.choice(seen) if self._chance(0.7) else seen[-1]

    def _live(self, data: Any) -> Any:
        """A copy, with a live id in place of each `$prefix`."""
        if isinstance(data, dict):
            return {key: self._live(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self._live(item) for item in data]
        return self._pick(data[1:])[0] if isinstance(data, str) and data[:1] == "$" else data

    def _chance(self, probability: float) -> bool:
        return not self._touring and self._mutator.chance(probability)


def _pairs(data: Any) -> list[tuple[bytes, bytes]]:
    """As a query or a form has them."""
    return [
        (_bytes(key), _bytes(item))
        for key, value in (data.items() if isinstance(data, dict) else ())
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]


def _bytes(value: object) -> bytes:
    return (value if isinstance(value, str) else json.dumps(value)).encode(errors="surrogatepass")
