"""The disk cache of compiled code: one checksummed file an entry, so that processes can share it without locks."""

import functools
import hashlib
import os
from pathlib import Path

import platformdirs

from neuroevo.core.errors import say_once
from neuroevo.core.files import replacing

CHECKSUM_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    return Path(os.environ.get("NEUROEVO_CACHE") or platformdirs.user_cache_dir("neuroevo"))


def key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@functools.cache
def source_key(path: str) -> str:
    return key(Path(path).read_bytes())


def read(name: str) -> bytes | None:
    """The entry, or None if it is missing or damaged."""
    try:
        stored = (folder() / name).read_bytes()
    except OSError:
        return None
    checksum, payload = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
    return payload if hashlib.sha256(payload).digest() == checksum else None


def write(name: str, payload: bytes) -> None:
    try:
        folder().mkdir(parents=True, exist_ok=True)
        with replacing(folder() / name) as file:
            file.write(hashlib.sha256(payload).digest() + payload)
    except OSError as error:
        say_once(
            f"Cannot write to the compile cache {folder()} ({error.strerror}), so every launch will compile again. "
            "Set NEUROEVO_CACHE to a writable folder."
        )


def announce_compiling() -> None:
    say_once("Compiling, which takes a few seconds; later launches load the result from the cache.")
