"""The `metadata` section of a server, which its agent finds in the seed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..values import reveal
from .declaration import Declaration
from .evaluation import NotKnown, as_map
from .scope import Reading


def section_for_seed(server: Declaration, now: Reading) -> Callable[[Reading], dict[str, Any]] | None:
    section = server.metadata
    try:
        if section is None or reveal(server.properties(now).get("user_data_format")) != "SOFTWARE_CONFIG":
            return None
        as_map(section(now), "metadata")
    except NotKnown:
        return None
    return lambda reading: {"seed_section": as_map(section(reading), "metadata")}
