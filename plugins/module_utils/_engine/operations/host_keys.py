"""Reads the servers' SSH host keys from their consoles, and stores them, since a console's log does not last."""

from __future__ import annotations

import time
from dataclasses import asdict, replace

from ..cloud.consoles import PrintedKeys, last_stage, printed_keys, read_console
from ..cloud.endpoint import Body
from ..cloud.waiting import Waiter
from ..errors import HearthError
from ..run.request import Access, Console, Request
from ..run.session import Session
from ..state.records import Record
from ..threads import side_by_side
from .opening import open_session

BOOT = 900
"""The most seconds to wait for a new disk. cloud-init prints the keys after it has run the user data."""
LATE_BOOT = 120
"""The same for an older server whose cloud-init is at work. It may hang, and this wait then comes at every pause."""
RECENT = 3600
"""For how long a rebuilt disk counts as new."""


def host_keys(access: Access, request: Request, console: Console) -> tuple[dict[str, list[str]], bool]:
    """The keys by server id, and whether any of them were not stored before. Check mode neither waits nor stores."""
    # No lock is held during the wait.
    with open_session(access, replace(request, check_mode=True), console) as session:
        session.require_stack()
        servers = [
            record
            for record in session.stack.records.values()
            if record.type in session.types.machines and record.id and not record.retired and record.phase != "gone"
        ]
        keys = {str(record.id): _stored(record) for record in servers}
        unknown = [record for record in servers if not keys[str(record.id)]]
        printed = _read(session, unknown, waits=not request.check_mode)
        found = {record.key: _note(record, printed[record.key]) for record in unknown if record.key in printed}
        missing = [record for record in unknown if record.key not in found]
        silent = [] if request.check_mode else [each for each in missing if _is_new(each) and _runs(session, each)]
    if found and not request.check_mode:
        _store(access, request, console, found)
    if silent:
        raise HearthError(
            f"No SSH host keys came on the console of {_names(silent)}. host_keys: console needs an image whose "
            "cloud-init prints them there, and a boot that ends. For other images use host_keys: by_server."
        )
    if missing:
        console.warn(
            f"The console of {_names(missing)} shows no SSH host keys, so with host_keys: console SSH refuses to log "
            "in there. A console loses them when its server is stopped. Replace the server, or use by_server."
        )
    keys |= {str(record.id): found[record.key]["keys"] for record in unknown if record.key in found}
    return keys, bool(found)


def _names(records: list[Record]) -> str:
    addresses = sorted(record.address for record in records)
    return ", ".join(addresses[:5]) + (f" and {len(addresses) - 5} more" if addresses[5:] else "")


def _note(record: Record, printed: PrintedKeys) -> Body:
    return asdict(printed) | {"rebuilt_at": record.data.get("rebuilt_at")}


def _stored(record: Record) -> list[str]:
    """Those of its present disk."""
    note = record.data.get("host_keys")
    return list(note["keys"]) if note and note["rebuilt_at"] == record.data.get("rebuilt_at") else []


def _is_new(record: Record) -> bool:
    return not record.committed or time.time() - record.data.get("rebuilt_at", 0) / 1000 < RECENT


def _runs(session: Session, record: Record) -> bool:
    reply = session.cloud.compute.find(f"/servers/{record.id}")
    return reply is not None and bool(reply["server"]["status"] == "ACTIVE")


def _of_present_disk(record: Record, lines: list[str]) -> PrintedKeys | None:
    printed = printed_keys(lines)
    if "rebuilt_at" not in record.data:
        # The first boot's. Whatever comes later was printed while the server was open to others.
        return printed[0] if printed else None
    # libvirt begins a new log at a rebuild. Other hypervisors go on with the old one.
    marks, earlier = [each.mark for each in printed], record.data.get("host_keys", {}).get("mark")
    later = printed[marks.index(earlier) + 1 :] if earlier in marks else printed
    return later[-1] if later else None


def _read(session: Session, servers: list[Record], waits: bool) -> dict[str, PrintedKeys]:
    """By the key of the record."""
    found: dict[str, PrintedKeys] = {}
    began, announced = time.monotonic(), False

    def is_awaited(record: Record) -> bool:
        lines = read_console(session.cloud, str(record.id))
        if printed := _of_present_disk(record, lines):
            found[record.key] = printed
        if printed or not waits:
            return False
        stage = last_stage(lines)
        if _is_new(record):
            booting = stage != "finished" or "rebuilt_at" in record.data
        else:
            booting = stage == "running" and time.monotonic() - began < LATE_BOOT
        return booting and _runs(session, record)

    session.cloud.deadline = None  # what was found by the end of the wait is still of use
    for _ in Waiter(session.cloud).rounds("host keys", min(BOOT, session.request.timeout)):
        awaited = side_by_side(is_awaited, servers, session.cloud.concurrency)
        servers = [record for record, is_left in zip(servers, awaited, strict=True) if is_left]
        if not servers:
            break
        if not announced:
            session.console.progress(f"Waiting for the SSH host keys on the console of {_names(servers)}")
            announced = True
    return found


def _store(access: Access, request: Request, console: Console, notes: dict[str, Body]) -> None:
    with open_session(access, request, console) as session:
        session.require_stack()
        for key, note in notes.items():
            # Another run may have come in between.
            record = session.stack.records.get(key)
            if record and not _stored(record) and record.data.get("rebuilt_at") == note["rebuilt_at"]:
                session.stack.records[key] = replace(record, data=record.data | {"host_keys": note})
        session.ledger.save(session.stack)
