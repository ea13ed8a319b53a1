"""Which servers can signal a handle: those whose settings hold its id, as its URLs and its command do."""

from __future__ import annotations

import re

from ....model.context import Context
from ....model.markers import short_hash
from ....state.records import Record
from ....values import leaves, reveal

CONTAINER_PREFIX = "hearth-signals-"
HANDLE_ID = re.compile(rf"{CONTAINER_PREFIX}[\w.-]{{1,64}}-[0-9a-f]{{6,}}")


def senders(context: Context, handle: str) -> dict[str, str]:
    """The id of each current server that knows the handle, by a name that changes when it gets a new disk."""
    # The handles in each server, by record key. Else each member's condition would search all members' user data.
    known: dict[str, tuple[Record, set[str]]] = context.shared(senders, dict)
    found = {}
    for record in context.index.records():
        if record.type in context.types.machines and record.id and not record.retired and record.phase != "gone":
            if record.key not in known or known[record.key][0] is not record:
                known[record.key] = record, _handles_in(record)
            if handle in known[record.key][1]:
                found[_incarnation(record)] = record.id
    return found


def _handles_in(server: Record) -> set[str]:
    texts = (value for value in leaves(reveal(server.properties)) if isinstance(value, str))
    return {handle for text in texts for handle in HANDLE_ID.findall(text)}


def _incarnation(server: Record) -> str:
    given = reveal(server.properties)
    rebuilding = given.get("user_data") if given.get("user_data_update_policy") == "REBUILD" else None
    return short_hash(server.id, given.get("image"), rebuilding)
