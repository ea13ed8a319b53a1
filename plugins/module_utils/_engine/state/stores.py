"""From the `state_store` option to a store."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from ..cloud.client import Cloud
from ..errors import HearthError
from .default import DefaultStore
from .directory import DirectoryStore
from .postgres import PostgresStore
from .store import Store
from .swift import SwiftStore

FALLBACK_DIRECTORY = "~/.local/state/hearth"
_FORMS = "swift://CONTAINER, postgresql://USER@HOST/DATABASE or the path of a directory"


def open_store(location: str | None, cloud: Cloud, warn: Callable[[str], None]) -> Store:
    """Writes nothing."""
    location = (location or "").strip()
    if not location:
        return _default_store(cloud, warn)
    # A location that is not understood may hold a password, so no error repeats it.
    url = re.match(r"([A-Za-z][A-Za-z0-9+.-]*):/", location)
    if url and url[1] in ("postgresql", "postgres"):
        return PostgresStore(location, cloud.project_id, cloud.region)
    if container := re.fullmatch(r"swift://([^/@\s]+)/?", location):
        if not cloud.has("object-store"):
            raise HearthError(f"state_store is {location}, but this cloud has no object store. Use one of {_FORMS}.")
        return SwiftStore(container[1], cloud)
    if url or re.search(r"^swift:|://|\bpassword\s*=|\x00", location):
        raise HearthError(f"state_store is not understood. It must be {_FORMS}.")
    return DirectoryStore(location, cloud.project_id, cloud.region)


def _default_store(cloud: Cloud, warn: Callable[[str], None]) -> Store:
    local = DirectoryStore(FALLBACK_DIRECTORY, cloud.project_id, cloud.region)
    reason = "This cloud has no object store"
    if cloud.has("object-store"):
        swift = DefaultStore(cloud, local, warn)
        if swift.admits_user():
            return swift
        reason = "This cloud's object store refuses the user"
    if _under_awx():
        raise HearthError(
            f"{reason}, and the disk of an AWX job vanishes with the job, so there is nowhere to keep the stack's "
            "state. Set state_store (or HEARTH_STATE_STORE, from a credential) to postgresql://USER@HOST/DATABASE, "
            "or to a directory on a volume that every job mounts."
        )
    warn(
        f"{reason}, so state is kept in {local.location}, where other machines cannot see it. "
        "Back it up, or set state_store to choose a place and end this warning."
    )
    return local


def _under_awx() -> bool:
    # JOB_ID alone is not enough: batch schedulers set it too.
    signs = ({"AWX_PRIVATE_DATA_DIR"}, {"AWX_HOST"}, {"JOB_ID", "INVENTORY_ID"})
    return any(sign <= os.environ.keys() for sign in signs)
