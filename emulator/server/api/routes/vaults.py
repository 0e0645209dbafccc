from emulator.base.wire import Json
from emulator.schema.common import ArchivableQuery
from emulator.schema.vaults import CredentialCreate, CredentialUpdate, VaultCreate, VaultUpdate
from emulator.server.web.routing import Router
from emulator.world.world import World

routes = Router()

VAULT = "/v1/vaults/{vault_id}"
CREDENTIAL = VAULT + "/credentials/{credential_id}"


@routes.add("vaults.create", "POST /v1/vaults")
def create(world: World, body: VaultCreate) -> Json:
    return world.account.vaults.create(body).view()


@routes.add("vaults.list", "GET /v1/vaults")
def list_vaults(world: World, query: ArchivableQuery) -> Json:
    return world.account.vaults.page(query)


@routes.add("vaults.retrieve", f"GET {VAULT}")
def retrieve(world: World, vault_id: str) -> Json:
    return world.account.vaults.get(vault_id).view()


@routes.add("vaults.update", f"POST {VAULT}")
def update(world: World, vault_id: str, body: VaultUpdate) -> Json:
    vaults = world.account.vaults
    return vaults.update(vaults.get(vault_id), body).view()


@routes.add("vaults.archive", f"POST {VAULT}/archive")
def archive(world: World, vault_id: str) -> Json:
    vaults = world.account.vaults
    return vaults.archive(vaults.get(vault_id)).view()


@routes.add("vaults.delete", f"DELETE {VAULT}")
def delete(world: World, vault_id: str) -> Json:
    world.library.delete(world.account.vaults, vault_id)
    return {"id": vault_id, "type": "vault_deleted", "vault_id": vault_id}


@routes.add("vaults.credentials.create", f"POST {VAULT}/credentials")
def create_credential(world: World, vault_id: str, body: CredentialCreate) -> Json:
    vaults = world.account.vaults
    return vaults.add_credential(vaults.get(vault_id), body).view()


@routes.add("vaults.credentials.list", f"GET {VAULT}/credentials")
def list_credentials(world: World, vault_id: str, query: ArchivableQuery) -> Json:
    return world.account.vaults.get(vault_id).credentials.page(query)


@routes.add("vaults.credentials.retrieve", f"GET {CREDENTIAL}")
def retrieve_credential(world: World, vault_id: str, credential_id: str) -> Json:
    return world.account.vaults.get(vault_id).credentials.get(credential_id).view()


@routes.add("vaults.credentials.update", f"POST {CREDENTIAL}")
def update_credential(
    world: World, vault_id: str, credential_id: str, body: CredentialUpdate
) -> Json:
    credentials = world.account.vaults.get(vault_id).credentials
    return credentials.update(credentials.get(credential_id), body).view()


@routes.add("vaults.credentials.archive", f"POST {CREDENTIAL}/archive")
def archive_credential(world: World, vault_id: str, credential_id: str) -> Json:
    credentials = world.account.vaults.get(vault_id).credentials
    return credentials.archive(credentials.get(credential_id)).view()


@routes.add("vaults.credentials.delete", f"DELETE {CREDENTIAL}")
def delete_credential(world: World, vault_id: str, credential_id: str) -> Json:
    credentials = world.account.vaults.get(vault_id).credentials
    credentials.remove(credentials.get(credential_id))
    ids = {"id": credential_id, "vault_credential_id": credential_id}
    return ids | {"type": "vault_credential_deleted"}


@routes.add("vaults.credentials.mcp_oauth_validate", f"POST {CREDENTIAL}/mcp_oauth_validate")
def validate_credential(world: World, vault_id: str, credential_id: str) -> Json:
    credentials = world.account.vaults.get(vault_id).credentials
    return credentials.validate(credentials.get(credential_id))
