from starlette.requests import Request
from starlette.responses import Response

from emulator.base.wire import Json
from emulator.resources.skill_bundles import read_bundle
from emulator.schema.common import Params
from emulator.schema.skills import (
    LegacySkillCreate,
    SkillCreate,
    SkillListQuery,
    SkillVersionListQuery,
)
from emulator.server.api.headers import betas_of
from emulator.server.api.uploads import read_form
from emulator.server.web.replies import MAX_BODY_BYTES, attachment
from emulator.server.web.routing import Router
from emulator.world.world import World

routes = Router()

SKILL = "/v1/skills/{skill_id}"
VERSION = SKILL + "/versions/{version}"


@routes.add("skills.create", "POST /v1/skills", multipart=True)
async def create(world: World, request: Request) -> Json:
    params: LegacySkillCreate | SkillCreate
    if legacy := _legacy(request):
        params, uploads = await read_form(request, LegacySkillCreate, "files", MAX_BODY_BYTES)
    else:
        params, uploads = await read_form(request, SkillCreate, "files", MAX_BODY_BYTES)
    return world.account.skills.create(read_bundle(uploads), params.display_name).view(legacy)


@routes.add("skills.list", "GET /v1/skills")
def list_skills(world: World, request: Request, query: SkillListQuery) -> Json:
    return world.account.skills.shaped_page(
        query, _legacy(request), lambda skill: query.source in (None, skill.source)
    )


@routes.add("skills.retrieve", f"GET {SKILL}")
def retrieve(world: World, request: Request, skill_id: str) -> Json:
    return world.account.skills.get(skill_id).view(_legacy(request))


@routes.add("skills.delete", f"DELETE {SKILL}")
def delete(world: World, request: Request, skill_id: str) -> Json:
    skills, legacy = world.account.skills, _legacy(request)
    skills.check_deletable(skills.get(skill_id), legacy)
    world.library.delete(skills, skill_id)
    return {"id": skill_id, "type": "skill_deleted"} | ({} if legacy else {"skill_id": skill_id})


@routes.add("skills.versions.create", f"POST {SKILL}/versions", multipart=True)
async def create_version(world: World, request: Request, skill_id: str) -> Json:
    _, uploads = await read_form(request, Params, "files", MAX_BODY_BYTES)
    skills = world.account.skills
    return skills.add_version(skills.get(skill_id), read_bundle(uploads)).view(_legacy(request))


@routes.add("skills.versions.list", f"GET {SKILL}/versions")
def list_versions(
    world: World, request: Request, skill_id: str, query: SkillVersionListQuery
) -> Json:
    return world.account.skills.get(skill_id).versions.shaped_page(query, _legacy(request))


@routes.add("skills.versions.retrieve", f"GET {VERSION}")
def retrieve_version(world: World, request: Request, skill_id: str, version: str) -> Json:
    skill, legacy = world.account.skills.get(skill_id), _legacy(request)
    latest = skill.latest if version == "latest" else None
    return (latest or skill.version(version, legacy)).view(legacy)


@routes.add("skills.versions.download", f"GET {VERSION}/content")
def download_version(world: World, request: Request, skill_id: str, version: str) -> Response:
    bundle = world.account.skills.get(skill_id).version(version, _legacy(request)).bundle
    return attachment(bundle.zipped(), f"{bundle.name}.zip", "application/zip")


@routes.add("skills.versions.delete", f"DELETE {VERSION}")
def delete_version(world: World, request: Request, skill_id: str, version: str) -> Json:
    skill, legacy = world.account.skills.get(skill_id), _legacy(request)
    world.account.skills.delete_version(skill, skill.version(version, legacy), legacy)
    named = {} if legacy else {"skill_version_id": version}
    return {"id": version, "type": "skill_version_deleted", **named}


def _legacy(request: Request) -> bool:
    return "skills-2025-10-02" in betas_of(request.headers)
