# mypy: disable-error-code="import-not-found,misc"
"""Nova's own fake hypervisor, made slow or faulty by a server's image or metadata."""

import io
import time
from typing import Any

from nova import context, exception, objects
from nova.compute import task_states
from nova.image import glance
from nova.virt import fake, node
from settings import DATA


def knob(instance: Any, name: str) -> str:
    """The server's metadata `name`, else its image's property of that name."""
    return str(instance.metadata.get(name) or instance.system_metadata.get(f"image_{name}", ""))


def fails(instance: Any, action: str) -> bool:
    return action in knob(instance, "lab_fail").split(",")


class Hypervisor(fake.FakeDriver):
    vcpus = 100_000
    memory_mb = 80_000_000
    capabilities = fake.FakeDriver.capabilities | {"supports_migrate_to_same_host": True}

    def init_host(self, host: Any) -> None:
        super().init_host(host)
        for known in objects.InstanceList.get_by_host(context.get_admin_context(), host):
            self.instances[known.uuid] = fake.FakeInstance(known.name, known.power_state, known.uuid)

    def get_nodenames_by_uuid(self, refresh: bool = False) -> dict[str, str]:
        return {node.get_local_node_uuid(): self._host}

    def get_available_resource(self, nodename: Any) -> Any:
        return super().get_available_resource(nodename) | {"uuid": node.get_local_node_uuid()}

    def get_console_output(self, context: Any, instance: Any) -> str:
        console = DATA / f"consoles/{instance.uuid}"
        return console.read_text() if console.exists() else ""

    def spawn(self, context: Any, instance: Any, *args: Any, **kwargs: Any) -> None:
        time.sleep(float(knob(instance, "lab_boot_seconds") or 0))
        if fails(instance, "boot"):
            raise exception.BuildAbortException(instance_uuid=instance.uuid, reason="lab_fail=boot")
        super().spawn(context, instance, *args, **kwargs)

    def snapshot(self, context: Any, instance: Any, image_id: str, update_task_state: Any) -> None:
        """Nova's fake uploads nothing, which would leave the image queued."""
        if instance.uuid not in self.instances:
            raise exception.InstanceNotRunning(instance_id=instance.uuid)
        update_task_state(task_state=task_states.IMAGE_PENDING_UPLOAD)
        time.sleep(float(knob(instance, "lab_snapshot_seconds") or 0))
        if fails(instance, "snapshot"):
            raise exception.InternalError("lab_fail=snapshot")
        update_task_state(task_state=task_states.IMAGE_UPLOADING, expected_state=task_states.IMAGE_PENDING_UPLOAD)
        properties = {"image_location": "snapshot", "image_state": "available", "owner_id": instance.project_id}
        image = {"disk_format": "raw", "container_format": "bare", "properties": properties}
        glance.API().update(context, image_id, image, io.BytesIO(bytes(1024)))

    def attach_interface(self, context: Any, instance: Any, image_meta: Any, vif: Any) -> None:
        if fails(instance, "attach"):
            raise exception.InterfaceAttachFailed(instance_uuid=instance.uuid)
        self._interfaces[vif["id"]] = vif

    def detach_interface(self, context: Any, instance: Any, vif: Any) -> None:
        time.sleep(float(knob(instance, "lab_detach_seconds") or 0))
        if fails(instance, "detach"):
            raise exception.InterfaceDetachFailed(instance_uuid=instance.uuid)
        self._interfaces.pop(vif["id"], None)

    def detach_volume(self, context: Any, connection_info: Any, instance: Any, *args: Any, **kwargs: Any) -> None:
        time.sleep(float(knob(instance, "lab_volume_detach_seconds") or 0))
        super().detach_volume(context, connection_info, instance, *args, **kwargs)

    def migrate_disk_and_power_off(
        self, context: Any, instance: Any, dest: Any, flavor: Any, *args: Any, **kwargs: Any
    ) -> None:
        if flavor.root_gb < instance.flavor.root_gb and instance.image_ref:  # as libvirt refuses
            raise exception.InstanceFaultRollback(exception.ResizeError(reason="a root disk cannot shrink"))

    def get_host_ip_addr(self) -> str:
        return "127.0.0.1"

    def get_volume_connector(self, instance: Any) -> dict[str, str]:
        return {"ip": "127.0.0.1", "initiator": "lab", "host": "lab"}
