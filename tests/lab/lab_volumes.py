# mypy: disable-error-code="import-not-found,misc"
"""A Cinder driver that accepts every request and stores nothing."""

from typing import Any

from cinder.volume import driver


def nothing(*args: Any, **kwargs: Any) -> None:
    return None


class Volumes(driver.VolumeDriver):
    check_for_setup_error = create_volume = delete_volume = extend_volume = nothing
    create_snapshot = delete_snapshot = create_volume_from_snapshot = create_cloned_volume = nothing
    create_export = ensure_export = remove_export = terminate_connection = nothing

    def clone_image(self, *args: Any, **kwargs: Any) -> tuple[None, bool]:
        return None, True

    def initialize_connection(self, volume: Any, connector: Any, **kwargs: Any) -> dict[str, Any]:
        return {"driver_volume_type": "local", "data": {"device_path": "/dev/null"}}

    def get_volume_stats(self, refresh: bool = False) -> dict[str, Any]:
        return {
            "volume_backend_name": "lab",
            "vendor_name": "lab",
            "driver_version": "1",
            "storage_protocol": "iSCSI",
            "total_capacity_gb": 1_000_000,
            "free_capacity_gb": 1_000_000,
            "multiattach": True,
        }
