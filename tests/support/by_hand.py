"""Objects that no stack made, and templates that describe them."""

import base64
import re

from tests.support.hot import hot, own_network, ref, resource, server
from tests.support.project import until
from tests.support.trust import remove, stranger

NO_OBJECTS = ("Association", "RouterInterface", "RouterGateway", "ExtraRoute", "Attachment", "Heat::")
DISTURBS = re.compile(r"DELETE (?!.*(/metadata/|/tags))|POST (?!.*/metadata$)")


def only_markers(result):
    assert [call for call in result.succeeded().writes if DISTURBS.search(call)] == []
    return result


def importing(stack, template, ids, **options):
    return stack.deploy(template, **{"import": ids}, **options)


def taken(address: str, stack: str = "app") -> dict:
    return {"stack": stack, "address": address}


def hand_made_server(project, **more) -> str:
    """Named `web`, with user data and a port that Nova made."""
    hand = stranger(project)
    given = {"name": "web", "networks": [{"uuid": hand.private["id"]}], "user_data": base64.b64encode(b"x").decode()}
    return hand.settled(hand.boot(**given | more), "ACTIVE")["id"]


def hand_made_site(project) -> dict[str, str]:
    """What `described_site` describes, by address."""
    hand = stranger(project)
    net = hand("network", name="lan", description="mine")["id"]
    subnet = hand("subnet", network_id=net, cidr="192.168.24.0/24", ip_version=4)["id"]
    web = hand_made_server(project, networks=[{"uuid": net}], metadata={"owner": "ops"})
    disk = hand.volume()
    hand.nova(f"POST /servers/{web}/os-volume_attachments", {"volumeAttachment": {"volumeId": disk["id"]}})
    hand.volume_is(disk, "in-use")
    until(lambda: project.servers()["web"]["os-extended-volumes:volumes_attached"])
    return {"net": net, "subnet": subnet, "web": web, "disk": disk["id"]}


def described_site(**web) -> dict:
    return hot(
        net=resource("Neutron::Net", name="lan"),
        subnet=own_network()["subnet"],
        web=server("web", **{"networks": [{"network": ref("net")}]} | web),
        disk=resource("Cinder::Volume", size=1),
        mount=resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("disk")),
    )


def clear_away(project) -> None:
    """Deletes by hand what no stack holds."""
    for kind in ("servers", "ports", "volumes", "networks", "security_groups"):
        if kind == "volumes":
            until(lambda: all(each["status"] == "available" for each in project.volumes()))
        remove(project, kind, *project.inventory().get(kind, ()))
