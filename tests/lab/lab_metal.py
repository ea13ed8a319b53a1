# mypy: disable-error-code="import-not-found,misc,untyped-decorator"
"""Ironic's own fake hardware, with a deploy that writes no disk but switches the power and binds the ports."""

import time
from typing import Any

from ironic.common import exception, images, states
from ironic.conductor import utils
from ironic.drivers import base, fake_hardware
from ironic.drivers.modules import fake


def knob(task: Any, name: str) -> str:
    """The node's `extra` of that name, else the property of the image that it is given."""
    image = task.node.instance_info.get("image_source")
    properties = images.get_image_properties(task.context, image, [name]) if image else {}
    return str(task.node.extra.get(name) or properties.get(name) or "")


class Deploy(fake.FakeDeploy):
    def prepare(self, task: Any) -> None:
        if task.node.provision_state == states.DEPLOYING:
            utils.node_power_action(task, states.POWER_OFF)
            task.driver.network.add_provisioning_network(task)

    @base.deploy_step(priority=100)
    def deploy(self, task: Any) -> None:
        time.sleep(float(knob(task, "lab_boot_seconds") or 0))
        if "boot" in knob(task, "lab_fail").split(","):
            raise exception.InstanceDeployFailure("lab_fail=boot")
        utils.node_power_action(task, states.POWER_ON)

    def tear_down(self, task: Any) -> Any:
        utils.node_power_action(task, states.POWER_OFF)
        return states.DELETED

    @base.clean_step(priority=10)
    def erase_devices(self, task: Any) -> None:
        time.sleep(float(knob(task, "lab_clean_seconds") or 0))


class Hardware(fake_hardware.FakeHardware):
    supported_deploy_interfaces = [Deploy]
