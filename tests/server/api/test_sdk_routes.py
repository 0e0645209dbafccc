"""The alarm for a new SDK release: what it can send, compared with what the emulator takes.

Each method of the installed SDK is called with a stand-in for every argument, and the request that
it builds is caught before it is sent.
"""

import inspect
import re
from functools import cache, cached_property
from typing import Annotated, Any, Literal, get_args, get_origin

import anthropic
import pytest
from anthropic._resource import SyncAPIResource
from starlette.datastructures import Headers
from typing_extensions import get_type_hints, is_typeddict

from emulator.schema.common import Params
from emulator.schema.files import FileUpload
from emulator.schema.session_resources import Resources
from emulator.schema.skills import SkillCreate
from emulator.server.api import headers
from emulator.server.api.routes import GROUPS, group_of, router

# Other APIs. A group that is new in the SDK fails until it is served, or named here.
OTHER_APIS = {"compliance", "messages", "organization", "tunnels", "user_profiles"}
# Handlers read these bodies themselves: the model, and the name of the part with the files.
FORMS = {
    "files.upload": (FileUpload, "file"),
    "skills.create": (SkillCreate, "files"),
    "skills.versions.create": (Params, "files"),
}
# Helpers, such as the worker, call none of these themselves.
SENDING = {"_delete", "_get", "_get_api_list", "_patch", "_post", "_put"}
NOT_FOR_THE_WIRE = {"betas", "extra_body", "extra_headers", "extra_query", "timeout"}


class CaughtError(Exception):
    pass


class CatchingClient(anthropic.Anthropic):
    def request(self, cast_to, options, **_):
        raise CaughtError(options)


def methods(resource, prefix=""):
    for name, member in vars(type(resource)).items():
        if name.startswith(("_", "with_")) or prefix + name in OTHER_APIS:
            continue
        if isinstance(member, cached_property):
            if isinstance(child := getattr(resource, name), SyncAPIResource):
                yield from methods(child, f"{prefix}{name}.")
        elif inspect.isfunction(member) and SENDING & {*inspect.unwrap(member).__code__.co_names}:
            yield prefix + name, getattr(resource, name)


def stand_in(parameter):
    annotation = str(parameter.annotation)
    value = b"content" if "FileTypes" in annotation else "ID"
    return [value] if re.match(r"(Optional\[)?(List|Iterable|Sequence)", annotation) else value


@cache
def sdk_methods():
    with CatchingClient(api_key="unused", base_url="http://127.0.0.1") as client:
        return dict(methods(client.beta))


@cache
def sdk_requests():
    requests = {}
    for name, method in sdk_methods().items():
        parameters = inspect.signature(method).parameters.values()
        with pytest.raises(CaughtError) as caught:
            method(**{p.name: stand_in(p) for p in parameters if p.name not in NOT_FOR_THE_WIRE})
        requests[name] = caught.value.args[0]
    return requests


def our_routes():
    groups = (group for group in GROUPS if group not in OTHER_APIS)
    return {route.name: route for group in groups for route in router(group).routes if route.name}


def keys(model):
    return {field.alias or name for name, field in model.model_fields.items()}


def shapes(annotation):
    """The types that a value can have, or that the items of a list can."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (None, Literal) or (origin is dict and arguments[1] is Any):
        return [annotation]
    return [
        s for each in (arguments[:1] if origin is Annotated else arguments) for s in shapes(each)
    ]


def not_taken(theirs, ours, path):
    """The nested keys and the constants of the SDK's type that none of our types has."""
    ours = [shape for each in ours for shape in shapes(each)]
    constants = {value for each in ours if get_origin(each) is Literal for value in get_args(each)}
    models = [each for each in ours if inspect.isclass(each) and issubclass(each, Params)]
    for shape in [] if dict[str, Any] in ours else shapes(theirs):
        if get_origin(shape) is Literal and constants and str not in ours:
            yield from (f"{path}={value}" for value in set(get_args(shape)) - constants)
        elif is_typeddict(shape):
            for key, annotation in get_type_hints(shape).items():
                if fields := [
                    m.model_fields[key].annotation for m in models if key in m.model_fields
                ]:
                    yield from not_taken(annotation, fields, f"{path}.{key}")
                else:
                    yield f"{path}.{key}"


def test_the_routes_are_the_sdks_and_have_its_names():
    theirs = {
        name: (r.method.upper(), r.url.partition("?")[0]) for name, r in sdk_requests().items()
    }
    ours = {name: (r.method, re.sub("{.*?}", "ID", r.path)) for name, r in our_routes().items()}
    assert ours == theirs
    assert len(theirs) >= 95


def test_each_request_reaches_its_own_route_with_the_betas_that_the_sdk_sends():
    for name, request in sdk_requests().items():
        method, path = request.method.upper(), request.url.partition("?")[0]
        routes = router(group_of(path)).routes
        assert next(r for r in routes if r.method == method and r.pattern.match(path)).name == name
        betas = request.headers.get("anthropic-beta", "") if request.headers else ""
        sent = {"anthropic-beta": betas, "anthropic-version": headers.VERSIONS[-1]}
        headers.check(Headers(sent), group_of(path))


def test_every_query_and_body_parameter_is_taken():
    lacking, seen = {}, 0
    for name, request in sdk_requests().items():
        parameters = our_routes()[name].parameters
        query = {f"{k}[]" if isinstance(v, list) else k for k, v in (request.params or {}).items()}
        body = {*(request.json_data or ()), *(k.removesuffix("[]") for k, _ in request.files or ())}
        model, *files = FORMS.get(name, [parameters.get("body", Params)])
        unknown = (query - keys(parameters.get("query", Params))) | (body - keys(model) - {*files})
        seen += len(query) + len(body)
        if unknown:
            lacking[name] = unknown
    assert lacking == {}
    assert seen > 2 * len(sdk_requests()), "the requests were caught without their parameters"


def test_every_nested_key_and_constant_is_taken():
    lacking = set()
    for name, method in sdk_methods().items():
        parameters, hints = our_routes()[name].parameters, get_type_hints(method)
        models = [parameters.get("query", Params), parameters.get("body", Params)]
        models += [Resources] * (name == "sessions.create")
        for key, field in (each for model in models for each in model.model_fields.items()):
            lacking |= {*not_taken(hints.get(key), [field.annotation], f"{name}: {key}")}
    # The service itself refuses these blocks from a client.
    assert {each for each in lacking if not each.endswith("content.type=redacted")} == set()
