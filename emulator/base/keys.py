"""The keys that the emulator issues to self-hosted workers. Each names its world."""

_PREFIX = "sk-ant-oat01-emu-"


def worker_key(key_id: str, world_name: str) -> str:
    return f"{_PREFIX}{key_id}-{world_name}"


def is_worker_key(key: str) -> bool:
    return key.startswith(_PREFIX)


def world_name_of(key: str) -> str:
    return key.removeprefix(_PREFIX).partition("-")[2]
