"""What a deletion takes along, and what it leaves."""

from tests.support.project import until
from tests.support.raw import Api


def test_network_takes_its_subnets_along(neutron, make):
    first = make.subnet()
    second = make("subnet", network_id=first["network_id"], cidr="192.168.8.0/24", ip_version=4)
    neutron(f"DELETE /networks/{first['network_id']}", None, 204)
    for subnet in (first, second):
        neutron(f"GET /subnets/{subnet['id']}", None, 404, "SubnetNotFound")


def test_interface_removed_by_its_subnet_also_takes_the_given_port_along(neutron, make):
    subnet, router = make.subnet(), make("router")
    port = make("port", network_id=subnet["network_id"])
    neutron(f"PUT /routers/{router['id']}/add_router_interface", {"port_id": port["id"]})
    neutron(f"DELETE /networks/{subnet['network_id']}", None, 409, "NetworkInUse")
    neutron(f"PUT /routers/{router['id']}/remove_router_interface", {"subnet_id": subnet["id"]})
    neutron(f"GET /ports/{port['id']}", None, 404)


def test_server_takes_along_the_volumes_that_are_flagged_when_it_goes(project, nova, cinder, make):
    server = make.boot()
    volumes = {name: make.volume(name=name) for name in ("plain", "flagged", "flagged later", "spared", "snapshotted")}
    make.settled(server, "ACTIVE")
    attachments = f"{server}/os-volume_attachments"
    for name, volume in volumes.items():
        flag = {} if name in ("plain", "flagged later") else {"delete_on_termination": True}
        nova(f"POST {attachments}", {"volumeAttachment": {"volumeId": volume["id"], **flag}})
        make.volume_is(volume, "in-use")
    for name, flag in (("flagged later", True), ("spared", False)):
        key = volumes[name]["id"]
        nova(f"PUT {attachments}/{key}", {"volumeAttachment": {"volumeId": key, "delete_on_termination": flag}}, 202)
    cinder("POST /snapshots", {"snapshot": {"volume_id": volumes["snapshotted"]["id"], "force": True}}, 202)
    nova(f"DELETE {server}", None, 204)
    nova.gone(server)
    left = dict.fromkeys(("plain", "spared", "snapshotted"), "available")
    until(lambda: {each["name"]: each["status"] for each in project.volumes()} == left)


def test_server_outlives_its_group(nova, make):
    group = nova("POST /os-server-groups", {"server_group": {"name": "g", "policy": "affinity"}})
    server = make.boot(hints={"group": group["id"]})
    member = make.settled(server, "ACTIVE")["id"]
    assert nova(f"GET /os-server-groups/{group['id']}")["members"] == [member]
    nova(f"DELETE /os-server-groups/{group['id']}", None, 204)
    assert make.settled(server, "ACTIVE")["server_groups"] == []
    nova(f"DELETE {server}", None, 204)
    nova.gone(server)


def test_clone_outlives_its_original(cinder, make):
    original = make.volume(size=2, imageRef=make.image("cirros"))
    cinder("POST /volumes", {"volume": {"size": 1, "source_volid": original["id"]}}, 400, "than original volume size")
    clone = make.volume(size=None, source_volid=original["id"])
    cinder(f"DELETE /volumes/{original['id']}", None, 202)
    cinder.gone(f"/volumes/{original['id']}")
    found = make.volume_is(clone, "available")
    assert (found["source_volid"], found["size"], found["bootable"]) == (original["id"], 2, "true")
    cinder("POST /volumes", {"volume": {"size": 2, "source_volid": original["id"]}}, 404, "could not be found")


def test_server_outlives_its_image_but_is_not_rebuilt_from_it(project, nova, make):
    key = project.upload_image("mine")
    server = make.boot(imageRef=key)
    make.settled(server, "ACTIVE")
    Api(project.cloud.image)(f"DELETE /images/{key}", None, 204)
    nova(f"POST {server}/action", {"reboot": {"type": "HARD"}}, 202)
    assert make.settled(server, "ACTIVE")["image"]["id"] == key
    nova(f"POST {server}/action", {"rebuild": {"imageRef": key}}, 400, "Cannot find image for rebuild")
    nova(f"POST {server}/action", {"createImage": {"name": "backup"}}, 202)
    make.settled(server, "ACTIVE")
    assert [(each["status"], each["base_image_ref"]) for each in project.images()] == [("active", key)]
