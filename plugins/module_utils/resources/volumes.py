"""Cinder volumes."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from typing import Any

from ..cloud.errors import CloudError, Conflict, OutcomeUnknown
from ..cloud.gate import Location
from ..errors import HearthError
from ..state.model import Record
from ..values import is_known, reveal
from .base import Effect, ResourceType
from .collections import Body, Detailed, Source
from .markers import METADATA_KEY, RESTORED_KEY, STACK_KEY, is_bound, marker_of, unmarked
from .schema import METADATA, NAME, Invalid, Prop, Properties, text_map
from .subject import Subject
from .volume_copies import BACKUPS, every_volume, originals
from .world import ObjectId, World

_SNAPSHOTS = Detailed("volume", "/snapshots", "snapshot", "snapshots")
_RESTING = ("available", "in-use")
_SHOWN_ONLY = ("readonly", "attached_mode")
"""Cinder shows these among the metadata, and keeps them apart."""
_FILLED_IN = "filled_in"
"""In `data`: the keys of the metadata that a backend or a backup brought."""
_ROUNDED = "rounded"
"""In `data`: the size that was asked for, and the larger one that the backend gave."""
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
        world, external = subject.world, subject.record.external
        if external and not world.offline and not world.cloud.has("block-storage"):
            raise Invalid(f"{self.name} needs a block-storage service, and this cloud has none")
        volume = world.get(world.volumes, subject.id)
        # An admin still sees a volume that was transferred to another project.
        owner = (volume or {}).get("os-vol-tenant-attr:tenant_id")
        return volume if external or not owner or owner == world.cloud.project_id else None

    def find(self, subject: Subject) -> list[Body]:
        world = subject.world
        volumes = every_volume(world) if subject.properties["backup_id"] else world.volumes.search(world.cloud)
        return originals(world, [volume for volume in volumes if marker_of(volume) == subject.marker])

    def marked(self, world: World) -> list[Body]:
        """With no filter, since a restore replaces the metadata."""
        return originals(world, every_volume(world))

    def read(self, subject: Subject) -> Properties:
        volume, given = unmarked(subject.body), subject.properties
        metadata = self._metadata(subject)
        if self._has_lost_marker(subject):
            metadata[METADATA_KEY] = subject.body["metadata"].get(METADATA_KEY, "")
        return {
            "size": self._size(subject),
            "name": given["name"] if volume["name"] == subject.name else volume["name"],
            "description": volume["description"] or (None if given["description"] is None else ""),
            "metadata": metadata,
            "read_only": volume["metadata"].get("readonly", "").lower() == "true",
        }

    def _size(self, subject: Subject) -> int:
        size, wanted = subject.body["size"], subject.properties["size"]
        asked, granted = subject.data.get(_ROUNDED, (size, size))
        return wanted if size == granted and isinstance(wanted, int) and asked <= wanted <= size else int(size)

    def _metadata(self, subject: Subject) -> dict[str, str]:
        """Without the marker, and without what the cloud filled in where the template is silent."""
        given = subject.properties["metadata"]
        clouds = {*_SHOWN_ONLY, RESTORED_KEY, *subject.data.get(_FILLED_IN, ())}
        clouds -= text_map(given).keys() if given and is_known(given) else set()
        return {key: value for key, value in unmarked(subject.body)["metadata"].items() if key not in clouds}

    def _has_lost_marker(self, subject: Subject) -> bool:
        """As after a restore over it. One that is being adopted never had a marker."""
        had_one = _FILLED_IN in subject.data or METADATA_KEY in subject.body["metadata"]
        return had_one and marker_of(subject.body, subject.cloud.project_id) != subject.marker

    def _note_filled_in(self, subject: Subject, others: Iterable[str] = ()) -> None:
        """After the cloud's own work on the volume. `others` are the keys that it had before."""
        held, given = unmarked(subject.body)["metadata"], text_map(subject.properties["metadata"])
        keys = {*subject.data.get(_FILLED_IN, ()), *(held.keys() - set(others))}
        subject.data[_FILLED_IN] = sorted(keys - given.keys() - set(_SHOWN_ONLY))

    def _note_rounding(self, subject: Subject) -> None:
        if (asked := subject.properties["size"]) and asked < subject.body["size"]:
            subject.data[_ROUNDED] = [asked, subject.body["size"]]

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
        marker, id = subject.marker, subject.record.id
        return (marker.bound(subject.cloud.project_id, id) if id else marker.metadata()) | {STACK_KEY: marker.label}

    def create(self, subject: Subject) -> Body:
        given = subject.properties
        plain = ("availability_zone", "size", "snapshot_id", "backup_id", "description", "volume_type", "source_volid")
        volume = {name: given[name] for name in plain if given[name]}
        volume |= {"name": subject.name, "metadata": text_map(given["metadata"]) | self._marking(subject)}
        if given["image"]:
            volume["imageRef"] = given["image"]
        if backup := given["backup_id"]:
            volume["size"] = given["size"] or subject.world.lookups.find("backup", backup)["size"]
            # The restore replaces the metadata, and the description too under a name like those that Cinder gives.
            volume["description"] = subject.marker.description(f"From the backup {backup}")
            volume["name"] = subject.name.removeprefix("restore_")
        hints = {"OS-SCH-HNT:scheduler_hints": given["scheduler_hints"]} if given["scheduler_hints"] else {}
        made: Body = subject.cloud.volume.post("/volumes", {"volume": volume} | hints)["volume"]
        return made

    def settle(self, subject: Subject) -> None:
        given = subject.properties
        subject.live = wait_until_resting(subject.world, subject.id)
        self._note_filled_in(subject)
        self._note_rounding(subject)
        self._add_metadata(subject, text_map(given["metadata"]) | self._marking(subject))
        self._end_restore(subject)
        if given["read_only"] is not None:
            self._act(subject, {"os-update_readonly_flag": {"readonly": given["read_only"]}})
            subject.refresh()

    def _end_restore(self, subject: Subject) -> None:
        if unmarked(subject.body)["description"] != subject.body["description"]:
            labels = {"name": subject.name, "description": subject.properties["description"]}
            subject.cloud.volume.put(f"/volumes/{subject.id}", {"volume": labels})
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
        elif not is_bound(subject.body):
            self.mark(subject)
        earlier_keys = list(subject.body["metadata"])
        if "read_only" in targets:
            self._act(subject, {"os-update_readonly_flag": {"readonly": targets["read_only"]}})
        earlier_type = subject.saved.get("volume_type") if subject.restoring else None
        if "volume_type" in subject.changed and (volume_type := targets.get("volume_type", earlier_type)):
            self._retype(subject, volume_type)
        if targets.get("size", 0) > subject.body["size"]:
            self._extend(subject, targets["size"])
        if subject.refresh():
            self._note_filled_in(subject, earlier_keys)

    def _extend(self, subject: Subject, size: int) -> None:
        self._change(subject, {"os-extend": {"new_size": size}}, "size", lambda now: now >= size)
        self._note_rounding(subject)

    def remember(self, subject: Subject) -> dict[str, Any]:
        return {"volume_type": subject.body["volume_type"]}

    def _retype(self, subject: Subject, volume_type: str) -> None:
        name = subject.world.lookups.find("volume_type", volume_type)["name"]
        if subject.body["volume_type"] != name:
            action = {"os-retype": {"new_type": volume_type, "migration_policy": "never"}}
            self._change(subject, action, "volume_type", lambda now: now == name)

    def _change(self, subject: Subject, action: Body, field: str, is_right: Callable[[Any], bool]) -> None:
        """Cinder accepts these at once, and may fail them later by leaving the volume as it was."""
        for _ in subject.world.rounds(f"the volume's {field}", subject.cloud.pace.outage):
            try:
                self._act(subject, action, repeatable=False)
            except OutcomeUnknown:
                if not is_right(wait_until_resting(subject.world, subject.id)[field]):
                    continue
            break
        subject.live = wait_until_resting(subject.world, subject.id)
        if not is_right(subject.body[field]):
            raise HearthError(f"Cinder did not change the volume's {field}{_last_message(subject.world, subject.id)}")

    def _add_metadata(self, subject: Subject, metadata: dict[str, str]) -> None:
        held = subject.body["metadata"]
        if news := {key: value for key, value in metadata.items() if held.get(key) != value}:
            subject.cloud.volume.post(f"/volumes/{subject.id}/metadata", {"metadata": news}, repeatable=True)
            subject.live = subject.world.note(
                subject.world.volumes, subject.id, subject.body | {"metadata": held | news}
            )

    def _set_metadata(self, subject: Subject, metadata: dict[str, str]) -> None:
        """What the cloud filled in stays. Only a call that replaces all keys has to name those."""
        held = subject.body["metadata"]
        leaving = {*self._metadata(subject), METADATA_KEY, STACK_KEY} & held.keys() - metadata.keys()
        if not leaving:
            return self._add_metadata(subject, metadata)
        staying = {key: value for key, value in held.items() if key not in (*leaving, *_SHOWN_ONLY)}
        subject.cloud.volume.put(f"/volumes/{subject.id}/metadata", {"metadata": staying | metadata})
        subject.refresh()
        return None

    def mark(self, subject: Subject) -> None:
        self._add_metadata(subject, self._marking(subject))
        subject.data.setdefault(_FILLED_IN, [])

    def unmark(self, subject: Subject) -> None:
        self._set_metadata(subject, self._metadata(subject))
        if (description := unmarked(subject.body)["description"]) != subject.body["description"]:
            subject.cloud.volume.put(f"/volumes/{subject.id}", {"volume": {"description": description}})

    def snapshot(self, subject: Subject) -> bool:
        """A snapshot would not outlive the volume, so this is a backup, as in Heat."""
        name = f"{reveal(subject.name)}-{subject.record.key}"
        subject.live = wait_until_resting(subject.world, subject.id)

        def namesakes() -> list[Body]:
            return [each for each in BACKUPS.search(subject.cloud, volume_id=subject.id) if each["name"] == name]

        try:
            # The backup holds the marker, which must not fit the volume that is restored from it.
            self.mark(subject)
            stale = subject.stale_copies(namesakes)
            backups = [each for each in namesakes() if each["id"] not in stale]
            request = {"backup": {"volume_id": subject.id, "name": name, "force": True}}
            backup = backups[0] if backups else subject.cloud.volume.post(BACKUPS.path, request)["backup"]
        except CloudError as error:
            subject.world.warn(f"{subject.record.address}: kept, because it could not be backed up: {error}")
            return False
        done = subject.world.until(BACKUPS, backup["id"], _is_settled, f"backup {name}")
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
