"""Content addresses: the same settings give the same key, however they were spelled."""

import json
from pathlib import Path
from typing import Any

import xxhash


def key_of(settings: Any) -> str:
    """Hash settings, but for ``_file``, which only says where something lies."""
    return xxhash.xxh3_64_hexdigest(json.dumps(_canonical(settings), sort_keys=True).encode())


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _canonical(item) for name, item in value.items() if name != "_file"}
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def checksum(path: Path, skip: int = 0) -> str:
    """Hash a file's bytes, in pieces small enough to stay in the processor's cache."""
    digest, buffer = xxhash.xxh3_128(), memoryview(bytearray(1 << 18))
    with path.open("rb", buffering=0) as stream:
        stream.seek(skip)
        while count := stream.readinto(buffer):
            digest.update(buffer[:count])
    return digest.hexdigest()
