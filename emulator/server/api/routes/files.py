from starlette.requests import Request
from starlette.responses import Response

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.resources.files import MAX_FILE_BYTES
from emulator.schema.files import FileListQuery, FileUpload
from emulator.server.api.headers import MANAGED_AGENTS, betas_of
from emulator.server.api.uploads import read_form
from emulator.server.web.replies import attachment
from emulator.server.web.routing import Router
from emulator.world.services import outputs
from emulator.world.world import World

routes = Router()

LEGACY = "files-api-2025-04-14"


@routes.add("files.upload", "POST /v1/files", multipart=True)
async def upload(world: World, request: Request) -> Json:
    params, uploads = await read_form(request, FileUpload, "file", MAX_FILE_BYTES)
    if len(uploads) != 1:
        raise ApiError("file: may be given only once" if uploads else "file: Field required")
    return world.account.files.create(uploads[0], params.expires_in_seconds).view()


@routes.add("files.list", "GET /v1/files")
def list_files(world: World, request: Request, query: FileListQuery) -> Json:
    betas = betas_of(request.headers)
    if query.scope_id is not None and MANAGED_AGENTS not in betas:
        hint = f'this filter needs a beta that SDKs do not add here: betas=["{MANAGED_AGENTS}"]'
        raise ApiError("scope_id: unknown field", hint=hint)
    files, record = world.account.files, world.sessions.find(query.scope_id or "")
    hidden = outputs.not_listed_yet(record.session, files) if record else ()
    return files.filtered_page(query, legacy=LEGACY in betas, hidden=hidden)


@routes.add("files.retrieve_metadata", "GET /v1/files/{file_id}")
def retrieve_metadata(world: World, file_id: str) -> Json:
    return world.account.files.get(file_id).view()


@routes.add("files.download", "GET /v1/files/{file_id}/content")
def download(world: World, file_id: str) -> Response:
    file = world.account.files.download(file_id)
    return attachment(file.content, file.filename, file.mime_type)


@routes.add("files.delete", "DELETE /v1/files/{file_id}")
def delete(world: World, file_id: str) -> Json:
    world.library.delete(world.account.files, file_id)
    return {"id": file_id, "type": "file_deleted"}
