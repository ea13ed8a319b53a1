"""What the tests of loss and of second tries share."""

import contextlib
import re

from tests.support.hot import hot, resource
from tests.support.raw import Api, Builder

SECOND_BOOT_IS_REFUSED = {"call": "nova POST .*/servers$", "status": 403, "skip": 1, "times": 99}


def volume(size=1, **properties) -> dict:
    return resource("Cinder::Volume", size=size, **properties)


def external(kind: str, object_id: str) -> dict:
    return {"type": f"OS::{kind}", "external_id": object_id}


def ids(project, kind: str) -> list[str]:
    return project.inventory().get(kind, [])


def stranger(project) -> Builder:
    """Makes objects by hand."""
    cloud = project.cloud
    return Builder(project, Api(cloud.network), Api(cloud.compute, project.up_to(85)), Api(cloud.block_storage))


def remove(project, kind: str, *object_ids: str) -> None:
    """Deletes objects by hand, and waits until they are gone."""
    by_hand = stranger(project)
    api = {"servers": by_hand.nova, "os-server-groups": by_hand.nova, "volumes": by_hand.cinder}.get(kind)
    api = api or by_hand.neutron
    for object_id in object_ids:
        if kind == "ports":
            api(f"PUT /ports/{object_id}", {"port": {"device_owner": "", "device_id": ""}})
        api.proxy.delete(f"/{kind}/{object_id}", raise_exc=True)
        api.gone(f"/{kind}/{object_id}")


def refused(result, reason: str) -> None:
    """No crash, no write, and a message that matches `reason`."""
    assert "fault of its own" not in result.failed().message, result.message
    assert result.writes == [] and re.search(reason, result.message), result.message


def preview(stack, template, **options) -> dict[str, dict]:
    """The plan's entries, by address."""
    planned = stack.deploy(template, flags=("--check",), **options).succeeded()
    return {change["address"]: change for change in planned.returned["changes"]}


def fail_at_the_end(stack, resources: dict, **options):
    """Deploys the resources in a run that does all its work and then fails."""
    late = resource("Heat::TestResource", list(resources), fail=True)
    return stack.deploy(hot(**resources, late=late), **options).failed("late")


@contextlib.contextmanager
def stuck(project, kind: str):
    """Inside the block no object of the kind can be deleted."""
    with project.faults({"call": f"DELETE .*/{kind}/[^/]*$", "status": 403, "times": 100}):
        yield
