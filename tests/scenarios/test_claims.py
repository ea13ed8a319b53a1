"""What only one object can hold moves to another, and back when the run is undone."""

import pytest

from tests.support.hot import PUBLIC_KEY, hot, own_network, port, ref, resource, server, site
from tests.support.project import until


def held(project):
    return {name: [addresses for _, _, addresses in project.interfaces(name)] for name in project.servers()}


def test_fixed_ip_moves_to_a_new_port_and_back(stack, project):
    def template(name):
        pinned = port(ref("net"), fixed_ips=[{"ip_address": "192.168.24.10"}])
        return hot(**own_network(), **{name: pinned}, web=server("web", networks=[{"port": ref(name)}]))

    stack.deploy(template("old")).succeeded()
    before = project.picture()
    stack.deploy(template("new"), finalize=False).succeeded()
    assert held(project) == {"web": [["192.168.24.10"]]} and len(project.ports()) == 2
    stack.call("stack_rollback").succeeded()
    assert project.picture() == before


def test_mac_cannot_move_to_a_new_port_and_the_plan_says_so(stack):
    def template(name):
        return hot(**own_network(), **{name: port(ref("net"), mac_address="FA:16:3E:00:00:09")})

    stack.deploy(template("old")).succeeded()
    assert stack.deploy(template("new")).failed("mac_address", "old", "moved").writes == []
    assert stack.call("stack", replace=["old"]).failed("mac_address").writes == []
    assert stack.deploy(template("new"), moved={"old": "new"}).succeeded().writes == []


def test_two_servers_swap_ports(stack, project):
    def template(first, second):
        servers = {name: server(name, networks=[{"port": ref(own)}]) for name, own in (("a", first), ("b", second))}
        return hot(left=port(), right=port(), **servers)

    stack.deploy(template("left", "right")).succeeded()
    before, ids = (project.interfaces("a"), project.interfaces("b")), project.inventory()
    assert stack.deploy(template("right", "left")).succeeded().actions() == {"a": "update", "b": "update"}
    assert (project.interfaces("b"), project.interfaces("a")) == before and project.inventory() == ids


def test_two_servers_cannot_share_a_port(stack):
    both = {name: server(name, networks=[{"port": ref("port")}]) for name in "ab"}
    assert stack.deploy(hot(port=port(), **both)).failed("same port").writes == []


def test_key_name_goes_to_a_new_key_and_the_plan_says_that_it_cannot_come_back(stack, project):
    def template(public_key):
        return hot(
            key=resource("Nova::KeyPair", name="key", public_key=public_key), web=server("web", key_name=ref("key"))
        )

    stack.deploy(template(PUBLIC_KEY)).succeeded()
    [change] = stack.deploy(template(PUBLIC_KEY[:-4] + "AAAA")).succeeded().returned["changes"]
    assert (change["address"], change["deletes_first"], change["reversible"]) == ("key", True, False)
    assert project.cloud.compute.get_keypair("key").public_key.endswith("AAAA")


def test_generated_key_is_made_again_as_it_was(stack, project):
    def template(**more):
        key = resource("Nova::KeyPair", name="key", save_private_key=True, **more)
        return hot(key=key, outputs={"private": {"get_attr": ["key", "private_key"]}})

    private = stack.deploy(template()).succeeded().outputs["private"]
    public = project.cloud.compute.get_keypair("key").public_key
    stack.deploy(template(public_key=PUBLIC_KEY), finalize=False).succeeded()
    assert stack.call("stack_rollback").succeeded().outputs["private"] == private
    assert "PRIVATE KEY" in private and project.cloud.compute.get_keypair("key").public_key == public


def test_subnet_grows_under_a_running_server_that_keeps_its_addresses(stack, project):
    template = site()
    before = stack.deploy(template).succeeded().outputs
    template["resources"]["subnet"]["properties"]["cidr"] = "192.168.24.0/23"
    assert stack.deploy(template).succeeded().outputs == before
    assert [subnet["cidr"] for subnet in project.network("subnets")] == ["192.168.24.0/23"]
    assert [address["fixed_ip_address"] for address in project.network("floatingips")] == [before["fixed"]]


def test_port_that_a_stranger_holds_is_refused(stack, project):
    compute, network = project.cloud.compute, project.cloud.network
    taken = network.create_port(network_id=network.find_network("private").id)
    kind = {"flavor_id": compute.find_flavor("m1.tiny").id, "image_id": project.cloud.image.find_image("cirros").id}
    stranger = compute.create_server(name="other", networks=[{"port": taken.id}], **kind)
    until(lambda: project.servers()["other"]["status"] == "ACTIVE")
    assert stack.deploy(hot(web=server("web", networks=[{"port": taken.id}]))).failed(stranger.id).writes == []
    compute.delete_server(stranger)
    until(lambda: not project.all_servers())
    network.delete_port(taken)


def test_address_on_another_projects_network_is_explained_and_kept(stack, project):
    stack.deploy(hot(web=server("web"))).succeeded()
    before = project.picture()
    stack.deploy(hot(web=server("web", networks=[{"network": "private", "ip_address": "10.0.250.9"}]))).failed(
        "another project"
    )
    assert project.picture() == before


def test_what_others_attached_moves_to_the_new_server(stack, project):
    stack.deploy(hot(web=server("web", user_data="one"))).succeeded()
    cloud, old = project.cloud, project.servers()["web"]["id"]
    volume = cloud.block_storage.create_volume(size=1)
    guest = cloud.network.create_port(network_id=cloud.network.find_network("private").id)
    until(lambda: project.volumes()[0]["status"] == "available")
    cloud.compute.post(f"/servers/{old}/os-volume_attachments", json={"volumeAttachment": {"volumeId": volume.id}})
    cloud.compute.create_server_interface(old, port_id=guest.id)
    until(lambda: project.volumes()[0]["status"] == "in-use")
    before = project.picture()
    stack.deploy(hot(web=server("web", user_data="two", image="broken"))).failed("web")
    assert project.picture() == before
    stack.deploy(hot(web=server("web", user_data="two"))).succeeded()
    assert project.picture()["servers"]["web"][1:] == before["servers"]["web"][1:]
    stack.delete().succeeded()
    until(lambda: project.volumes()[0]["status"] == "available")
    cloud.block_storage.delete_volume(volume)
    cloud.network.delete_port(guest)
    until(lambda: not project.volumes())


def test_failed_boot_spares_the_boot_volume_and_the_old_server_is_made_again(stack, project):
    def template(**more):
        mapping = [{"volume_id": ref("root"), "delete_on_termination": True}]
        db = server("db", image=None, block_device_mapping_v2=mapping, **more)
        return hot(root=resource("Cinder::Volume", size=1, image="cirros"), db=db)

    stack.deploy(template()).succeeded()
    volumes, interfaces = project.inventory()["volumes"], project.interfaces("db")
    broken = template(user_data="two", metadata={"lab_fail": "boot"})
    assert stack.deploy(broken, replace_strategy="keep_old").failed("boot volume").writes == []
    stack.deploy(broken).failed("db", "new id")
    assert (project.inventory()["volumes"], project.interfaces("db")) == (volumes, interfaces)
    assert project.servers()["db"]["status"] == "ACTIVE"


def test_timeout_during_a_boot_gives_the_old_server_everything_back(stack, project):
    stack.deploy(site()).succeeded()
    before, timeout = project.picture(), project.seconds(40, 3)
    slow = site(key_name=None, metadata={"lab_boot_seconds": str(timeout)})
    stack.deploy(slow, timeout=timeout).failed("web", "timed out", "rolled back")
    assert project.picture() == before


def test_rollback_waits_for_a_detach_that_a_cancelled_run_left_under_way(stack, project):
    metadata = {"lab_detach_seconds": str(project.seconds(8, 0.8))}
    stack.deploy(site(metadata=metadata)).succeeded()
    before = project.picture()
    run = stack.start("stack", **stack.inputs(site(metadata=metadata, key_name=None)))
    until(lambda: any("os-interface" in write for write in project.writes(run.began)))
    run.cancel()
    run.finish().failed("cancelled")
    undo = stack.call("stack_rollback").succeeded()
    assert project.picture() == before and any(write.endswith("os-interface") for write in undo.writes)


@pytest.mark.parametrize(
    ("policy", "change", "action"),
    [
        ({"user_data_update_policy": "IGNORE"}, {"user_data": "two"}, None),
        ({"user_data_update_policy": "REBUILD"}, {"user_data": "two"}, "rebuild"),
        ({"image_update_policy": "REPLACE"}, {"image": "cirros-next"}, "replace"),
        ({"flavor_update_policy": "REPLACE"}, {"flavor": "m1.small"}, "replace"),
    ],
)
def test_update_policies(stack, project, policy, change, action):
    stack.deploy(hot(web=server("web", **policy))).succeeded()
    before, interfaces = project.servers()["web"]["id"], project.interfaces("web")
    assert stack.deploy(hot(web=server("web", **policy, **change))).succeeded().actions().get("web") == action
    after = project.servers()["web"]["id"]
    assert (after != before, project.interfaces("web")) == (action == "replace", interfaces)
    assert project.user_data(after) == ("two" if action == "rebuild" else "")


def test_port_that_asks_for_it_is_replaced_by_every_deploy(stack, project):
    template = hot(port=port(replacement_policy="REPLACE_ALWAYS"), web=server("web", networks=[{"port": ref("port")}]))
    stack.deploy(template).succeeded()
    before = project.interfaces("web")
    assert stack.deploy(template).succeeded().actions() == {"port": "replace", "web": "update"}
    assert project.interfaces("web") != before and len(project.ports()) == 1


def test_root_disk_that_would_shrink_is_refused(stack):
    stack.deploy(hot(web=server("web", flavor="m1.medium"))).succeeded()
    assert stack.deploy(hot(web=server("web"))).failed("web", "shrink").writes == []


def test_port_that_names_no_address_leaves_the_named_ones_free(stack, project):
    pinned = {f"p{last}": port(ref("net"), fixed_ips=[{"ip_address": f"192.168.24.{last}"}]) for last in range(2, 6)}
    stack.deploy(
        hot(**own_network("192.168.24.0/29"), anywhere=port(ref("net"), name="anywhere"), **pinned)
    ).succeeded()
    assert project.network("ports", name="anywhere")[0]["fixed_ips"][0]["ip_address"] == "192.168.24.6"
