"""What a backup brings back besides data, after `cinder/backup/driver.py` and `manager.py`."""

from ...cloud import Kind, Row
from ...web import Refusal, Request
from .api import owned

BACKUPS = Kind("_project_id")
UNNAMED = "restore_backup_"


def restorable(request: Request, key: str, size: int | None) -> Row:
    backup = owned(request, BACKUPS, "Backup", key)
    if backup["status"] != "available":
        raise Refusal(400, "Invalid backup: Backup status must be available")
    if size and int(size) < backup["size"]:
        raise Refusal(
            400, f"Invalid volume: volume size {size} is too small to restore backup of size {backup['size']}."
        )
    return backup


def restore_metadata(backup: Row, volume: Row) -> None:
    saved = backup["_volume"]
    if saved["name"] and (not volume["name"] or volume["name"].startswith(UNNAMED)):
        volume.update(name=saved["name"], description=saved["description"])
    if metadata := {key: value for key, value in saved["metadata"].items() if key != "readonly"}:
        volume["metadata"] = metadata | {key: value for key, value in volume["metadata"].items() if key == "readonly"}
    if "volume_image_metadata" in saved:
        volume.update(bootable="true", volume_image_metadata=saved["volume_image_metadata"])
    if backup["volume_id"] != volume["id"] or "src_backup_id" in volume["metadata"]:
        volume["metadata"]["src_backup_id"] = backup["id"]
