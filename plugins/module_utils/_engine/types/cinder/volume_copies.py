"""Tells a volume that a stack made from one that only got its marker, by a restore or a transfer.

A marker is bound to its volume as soon as that exists. An unbound one is left by a create whose reply was never heard,
or by release 1.0.0, and only the project's backups can tell about it.
"""

from __future__ import annotations

from ...cloud.call_errors import CloudError
from ...cloud.endpoint import Body
from ...cloud.kinds import KINDS
from ...model.context import Context
from ...model.markers import is_bound, marker_of

BACKUPS = KINDS["backup"]
_NOTES_RESTORES = "3.64"
"""Wallaby. The note, `src_backup_id`, was specified for Ussuri, and has no microversion of its own."""


def every_volume(context: Context) -> list[Body]:
    return context.cloud.volume.list("/volumes/detail", "volumes")


def originals(context: Context, volumes: list[Body]) -> list[Body]:
    """Those with a marker of the stack that nothing shows to be a copy, oldest first."""
    marked = [
        volume
        for volume in sorted(volumes, key=lambda volume: volume["created_at"])
        if (marker := marker_of(volume, context.cloud.project_id)) and marker.label == context.label
    ]
    backups = [] if all(map(is_bound, marked)) else _backups(context)
    markers = {volume["id"]: marker_of(volume) for volume in marked}

    def holds_marker(backup: Body, volume: Body) -> bool:
        """The backup that `deletion_policy: Snapshot` leaves is named for the marker's key."""
        marker = markers[volume["id"]]
        named = marker is not None and (backup["name"] or "").endswith(f"-{marker.key}")
        return named or markers.get(backup["volume_id"]) == marker

    return [each for each in marked if not any(holds_marker(backup, each) for backup in _sources(each, backups))]


def doubtful(context: Context, volumes: list[Body]) -> dict[str, str]:
    """By volume, the backup of a deleted volume that it may come from: an older Cinder does not note a restore."""
    if all(map(is_bound, volumes)) or context.cloud.volume.supports(_NOTES_RESTORES):
        return {}
    backups = _backups(context)
    present = {volume["id"] for volume in every_volume(context)} if backups else set()
    orphans = [backup for backup in backups if backup["volume_id"] not in present]
    return {volume["id"]: backup["id"] for volume in volumes for backup in _sources(volume, orphans)}


def _sources(volume: Body, backups: list[Body]) -> list[Body]:
    """The backups of other volumes that this one could have been made from."""
    return [
        backup
        for backup in ([] if is_bound(volume) else backups)
        if backup["volume_id"] != volume["id"]
        and backup["created_at"] <= volume["created_at"]
        and (backup["size"] or 0) <= volume["size"]
    ]


def _backups(context: Context) -> list[Body]:
    try:
        return BACKUPS.search(context.cloud)
    except CloudError as error:
        if error.status in (403, 404):
            return []
        raise
