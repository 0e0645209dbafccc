"""Vaults."""

from dataclasses import dataclass

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.resources.collection import Collection, Record, patched_metadata
from emulator.resources.credentials import Credential, Credentials
from emulator.schema.vaults import CredentialCreate, VaultCreate, VaultUpdate


@dataclass(eq=False, kw_only=True)
class Vault(Record):
    display_name: str
    metadata: dict[str, str]
    credentials: Credentials

    def view(self) -> Json:
        own = {"display_name": self.display_name, "metadata": self.metadata, "type": "vault"}
        return super().view() | own


class Vaults(Collection[Vault]):
    noun, prefix, kind = "vault", "vlt", "vault"

    def create(self, params: VaultCreate) -> Vault:
        return self.add(self.build(params, None))

    def build(self, params: VaultCreate, vault_id: str | None) -> Vault:
        """A new vault, checked but not yet stored."""
        metadata = patched_metadata({}, params.metadata)
        return Vault(
            **self.birth(vault_id, like=[params.display_name, metadata]),
            display_name=params.display_name,
            metadata=metadata,
            credentials=Credentials(self.clock, self.ids, self.listeners),
        )

    def update(self, vault: Vault, params: VaultUpdate) -> Vault:
        self.check_modifiable(vault)
        name = params.display_name or vault.display_name
        metadata = patched_metadata(vault.metadata, params.metadata)
        if (name, metadata) != (vault.display_name, vault.metadata):
            vault.display_name, vault.metadata = name, metadata
            vault.updated_at = self.clock.stamp()
        return vault

    def archive(self, record: Vault) -> Vault:
        for credential in record.credentials:
            record.credentials.archive(credential)
        return super().archive(record)

    def remove(self, record: Vault) -> None:
        for credential in list(record.credentials):
            record.credentials.remove(credential)
        super().remove(record)

    def add_credential(self, vault: Vault, params: CredentialCreate) -> Credential:
        self.check_modifiable(vault)
        return vault.credentials.create(vault.id, params)

    def check_usable(self, vault_id: str) -> None:
        """Whether a new session can name it."""
        if (vault := self.find(vault_id)) is None:
            raise ApiError(f"vault {vault_id} not found", status=404)
        if vault.archived_at is not None:
            raise ApiError(f"vault {vault_id} is archived")
