"""Cinder volumes."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from ..cloud.errors import CloudError, Conflict, OutcomeUnknown
from ..cloud.gate import Location
from ..errors import HearthError
from ..state.model import Record
from ..values import is_known, reveal
from .base import Effect, ResourceType
from .collections import Body, Detailed, Source
from .markers import STACK_KEY, marker_of, unmarked
from .schema import METADATA, NAME, Invalid, Prop, Properties, text_map
from .subject import Subject
from .world import ObjectId, World

_BACKUPS = Detailed("volume", "/backups", "backup", "backups")
_SNAPSHOTS = Detailed("volume", "/snapshots", "snapshot", "snapshots")
_RESTING = ("available", "in-use")
_CINDERS_OWN_KEYS = ("readonly", "attached_mode", "src_backup_id")
_SOURCES = ("snapshot_id", "backup_id", "image", "source_volid")


def _is_settled(volume: Body | None) -> bool:
    return volume is None or volume["status"] in _RESTING or volume["status"].startswith("error")


def wait_until_resting(world: World, id: str) -> Body:
    volume = world.until(world.volumes, id, _is_settled, f"volume {id}")
    if volume is None:
        raise HearthError(f"volume {id} was deleted by someone else")
    if volume["status"] not in _RESTING:
        raise HearthError(f"volume {id} went to status {volume['status']}{_last_message(world, id)}")
    return volume


def is_taken(world: World, snapshot: str) -> bool:
    """Waits for the snapshot, and tells whether it came about."""
    done = world.until(_SNAPSHOTS, snapshot, _is_settled, f"snapshot {snapshot}")
    return done is not None and done["status"] == "available"


def _last_message(world: World, id: str) -> str:
    try:
        messages = world.cloud.volume.get("/messages", params={"resource_uuid": id})["messages"]
    except CloudError:
        return ""
    return f": {messages[0]['user_message']}" if messages else ""


class Volume(ResourceType):
    name = "OS::Cinder::Volume"
    kind = "volume"
    service = "block-storage"
    holds_data = True
    can_snapshot = True
    properties = {
        "availability_zone": Prop(),
        "size": Prop("integer", "update", minimum=1),
        "snapshot_id": Prop(lookup="snapshot", origin=True),
        "backup_id": Prop(lookup="backup", origin=True),
        "name": NAME,
        "description": Prop(change="update", reset=""),
        "volume_type": Prop(change="update", lookup="volume_type"),
        "metadata": METADATA,
        "image": Prop(lookup="image", old_names=("imageRef",), origin=True),
        "source_volid": Prop(lookup="volume", origin=True),
        "scheduler_hints": Prop("map"),
        "read_only": Prop("boolean", "update", reset=False),
        "multiattach": Prop("boolean", default=False, refused="Cinder takes it from the volume_type"),
    }
    attributes = (
        *("attachments", "attachments_list", "availability_zone", "bootable", "created_at", "display_description"),
        *("display_name", "encrypted", "metadata", "metadata_values", "multiattach", "size", "snapshot_id"),
        *("source_volid", "status", "volume_type"),
    )
    _AFFECTS = {"name": {"display_name"}, "description": {"display_description"}, "metadata": {"metadata_values"}}

    def prepare(self, properties: Properties, world: World) -> Properties:
        sources = [name for name in _SOURCES if properties[name] is not None]
        if len(sources) > 1:
            raise Invalid(f"{' and '.join(sources)} cannot go together", sources[1])
        if properties["size"] is None and sources in ([], ["image"]):
            raise Invalid("size is required, unless the volume is made from a snapshot, a backup or a volume", "size")
        return properties

    def effect(self, subject: Subject) -> Effect:
        effect = super().effect(subject)
        size, now = subject.properties["size"], subject.live["size"] if subject.live else subject.before["size"]
        if effect.action == "update" and "size" in subject.changed and size is not None:
            if isinstance(size, int) and isinstance(now, int) and size < now:
                effect.impossible["size"] = f"a volume cannot shrink from {now} GB to {size} GB"
            elif size != now:
                effect.reversible, effect.reason = False, "a volume cannot shrink again"
        return effect

    def unsettled(self, subject: Subject) -> set[str]:
        altered = subject.changed.union(*(self._AFFECTS.get(name, ()) for name in subject.changed))
        return altered | {"show"} if altered else set()

    def quota(self, subject: Subject) -> dict[str, int]:
        size = subject.properties["size"]
        return {"volumes": 1, "gigabytes": size if isinstance(size, int) else 0}

    def locations(self, subject: Subject) -> Iterable[Location]:
        return [subject.world.volumes.location(subject.id)]

    def watches(self, world: World, record: Record) -> Iterable[tuple[Source, str]]:
        return [(world.volumes, record.id)] if record.id else []

    def look(self, subject: Subject) -> Body | None:
        return subject.world.get(subject.world.volumes, subject.id)

    def find(self, subject: Subject) -> list[Body]:
        return [volume for volume in self.marked(subject.world) if marker_of(volume) == subject.marker]

    def marked(self, world: World) -> list[Body]:
        return world.volumes.search(world.cloud)

    def read(self, subject: Subject) -> Properties:
        volume, given = unmarked(subject.body), subject.properties
        observed = {
            "size": volume["size"],
            "name": given["name"] if volume["name"] == subject.name else volume["name"],
            "description": volume["description"] or (None if given["description"] is None else ""),
            "metadata": {key: value for key, value in volume["metadata"].items() if key not in _CINDERS_OWN_KEYS},
            "read_only": volume["metadata"].get("readonly", "").lower() == "true",
        }
        if is_known(given["metadata"]):
            declared = text_map(given["metadata"]).keys() & volume["metadata"].keys()
            observed["metadata"] |= {key: volume["metadata"][key] for key in declared}
        return observed

    def ailment(self, subject: Subject) -> str | None:
        status = subject.body["status"]
        return f"the volume's status is {status}" if status.startswith("error") else None

    def is_leaving(self, subject: Subject) -> bool:
        return bool(subject.body["status"] == "deleting")

    def attribute(self, subject: Subject, name: str) -> Any:
        volume = unmarked(subject.body)
        as_they_are = {
            "show": volume,
            "metadata": json.dumps(volume["metadata"]),
            "metadata_values": volume["metadata"],
            "display_name": volume["name"],
            "display_description": volume["description"],
            "attachments_list": volume["attachments"],
        }
        # Heat gives all the others as Python prints them.
        return as_they_are[name] if name in as_they_are else str(volume.get(name))

    def _marking(self, subject: Subject) -> dict[str, str]:
        return subject.marker.metadata() | {STACK_KEY: subject.world.label}

    def create(self, subject: Subject) -> Body:
        given = subject.properties
        plain = ("availability_zone", "size", "snapshot_id", "backup_id", "description", "volume_type", "source_volid")
        volume = {name: given[name] for name in plain if given[name]}
        volume |= {"name": subject.name, "metadata": text_map(given["metadata"]) | self._marking(subject)}
        if given["image"]:
            volume["imageRef"] = given["image"]
        if given["backup_id"] and not given["size"]:
            volume["size"] = subject.world.lookups.find("backup", given["backup_id"])["size"]
        hints = {"OS-SCH-HNT:scheduler_hints": given["scheduler_hints"]} if given["scheduler_hints"] else {}
        made: Body = subject.cloud.volume.post("/volumes", {"volume": volume} | hints)["volume"]
        return made

    def settle(self, subject: Subject) -> None:
        subject.live = wait_until_resting(subject.world, subject.id)
        if subject.properties["read_only"] is not None:
            self._act(subject, {"os-update_readonly_flag": {"readonly": subject.properties["read_only"]}})
            subject.refresh()

    def _act(self, subject: Subject, action: Body, repeatable: bool = True) -> None:
        subject.cloud.volume.post(f"/volumes/{subject.id}/action", action, repeatable=repeatable)

    def update(self, subject: Subject) -> None:
        if not _is_settled(subject.body):
            subject.live = wait_until_resting(subject.world, subject.id)
        targets = subject.targets()
        body = {"name": subject.name} if "name" in subject.changed else {}
        if "description" in targets:
            body["description"] = targets["description"]
        if body:
            subject.cloud.volume.put(f"/volumes/{subject.id}", {"volume": body})
        if "metadata" in targets:
            self._set_metadata(subject, text_map(targets["metadata"]) | self._marking(subject))
        if "read_only" in targets:
            self._act(subject, {"os-update_readonly_flag": {"readonly": targets["read_only"]}})
        earlier_type = subject.saved.get("volume_type") if subject.restoring else None
        if "volume_type" in subject.changed and (volume_type := targets.get("volume_type", earlier_type)):
            self._retype(subject, volume_type)
        if targets.get("size", 0) > subject.body["size"]:
            self._change(subject, {"os-extend": {"new_size": targets["size"]}}, "size", targets["size"])
        subject.refresh()

    def remember(self, subject: Subject) -> dict[str, Any]:
        return {"volume_type": subject.body["volume_type"]}

    def _retype(self, subject: Subject, volume_type: str) -> None:
        name = subject.world.lookups.find("volume_type", volume_type)["name"]
        if subject.body["volume_type"] != name:
            self._change(
                subject, {"os-retype": {"new_type": volume_type, "migration_policy": "never"}}, "volume_type", name
            )

    def _change(self, subject: Subject, action: Body, field: str, value: Any) -> None:
        """Cinder accepts these at once, and may fail them later by leaving the volume as it was."""
        for _ in subject.world.rounds(f"the volume's {field}", subject.cloud.pace.outage):
            try:
                self._act(subject, action, repeatable=False)
            except OutcomeUnknown:
                if wait_until_resting(subject.world, subject.id)[field] != value:
                    continue
            break
        subject.live = wait_until_resting(subject.world, subject.id)
        if subject.body[field] != value:
            raise HearthError(f"Cinder did not change the volume's {field}{_last_message(subject.world, subject.id)}")

    def _set_metadata(self, subject: Subject, metadata: dict[str, str]) -> None:
        subject.cloud.volume.put(f"/volumes/{subject.id}/metadata", {"metadata": metadata})

    def _metadata(self, subject: Subject) -> dict[str, str]:
        return dict(self.read(subject)["metadata"])

    def mark(self, subject: Subject) -> None:
        self._set_metadata(subject, self._metadata(subject) | self._marking(subject))

    def unmark(self, subject: Subject) -> None:
        self._set_metadata(subject, self._metadata(subject))

    def snapshot(self, subject: Subject) -> bool:
        """A snapshot would not outlive the volume, so this is a backup, as in Heat."""
        name = f"{reveal(subject.name)}-{subject.record.key}"
        wait_until_resting(subject.world, subject.id)

        def namesakes() -> list[Body]:
            return [each for each in _BACKUPS.search(subject.cloud, volume_id=subject.id) if each["name"] == name]

        try:
            stale = subject.stale_copies(namesakes)
            backups = [each for each in namesakes() if each["id"] not in stale]
            request = {"backup": {"volume_id": subject.id, "name": name, "force": True}}
            backup = backups[0] if backups else subject.cloud.volume.post(_BACKUPS.path, request)["backup"]
        except CloudError as error:
            subject.world.warn(f"{subject.record.address}: kept, because it could not be backed up: {error}")
            return False
        done = subject.world.until(_BACKUPS, backup["id"], _is_settled, f"backup {name}")
        if done is None or done["status"] != "available":
            reason = done.get("fail_reason") if done else "it was deleted"
            subject.world.warn(f"{subject.record.address}: kept, because its backup {backup['id']} failed: {reason}")
            return False
        return True

    def delete(self, subject: Subject) -> None:
        world = subject.world
        volume = world.fetch(world.volumes, subject.id)
        if not _is_settled(volume) and volume is not None and volume["status"] != "reserved":
            volume = world.until(world.volumes, subject.id, _is_settled, f"volume {subject.id}")
        if volume is None:
            return
        try:
            subject.cloud.volume.delete(world.volumes.url(subject.id))
        except CloudError as error:
            # Cinder says 400 for a volume that is held, and for one that a repeated call finds on its way out.
            volume = world.fetch(world.volumes, subject.id) if error.status == 400 else volume
            if error.status != 400:
                raise
            if volume is not None and volume["status"] != "deleting":
                raise Conflict(str(error), error.status) from error
        left = world.until(world.volumes, subject.id, _is_settled, f"volume {subject.id} to go")
        if left is not None:
            raise HearthError(f"Cinder could not delete the volume: its status is {left['status']}")

    def obstacles(self, subject: Subject) -> dict[ObjectId, str]:
        servers = [each["server_id"] for each in (subject.refresh() or {}).get("attachments", [])]
        snapshots = [each["id"] for each in _SNAPSHOTS.search(subject.cloud, volume_id=subject.id)]
        return {
            (kind, id): f"{kind} {id}" for kind, ids in (("server", servers), ("snapshot", snapshots)) for id in ids
        }


TYPES = (Volume(),)
