"""Objects that change hands: by `external_id`, or because the template names them by id."""

import pytest

from tests.support.hot import PUBLIC_KEY, group, hot, keypair, own_network, port, ref, resource, server
from tests.support.trust import external, fail_at_the_end, ids, preview, refused, remove, stranger, volume


def is_marked(body: dict) -> bool:
    return "hearth" in f"{body.get('metadata')} {body.get('description')}"


def test_volume_pointed_at_another_id_is_a_replacement_that_protect_refuses(stack, project):
    stack.deploy(hot(db=volume()), protect=["db"]).succeeded()
    restored = stranger(project).volume()["id"]
    template = hot(db=external("Cinder::Volume", restored))
    refused(stack.deploy(template), "db would be replaced .*external_id.* protect")
    entry = preview(stack, template, protect=[])["db"]
    assert (entry["action"], entry["data_loss"]) == ("replace", True)
    stack.deploy(template, protect=[]).succeeded()
    stack.delete().succeeded()
    assert ids(project, "volumes") == [restored]
    remove(project, "volumes", restored)


def test_external_id_that_changes_deletes_neither_object(stack, project):
    stack.deploy(hot(db=volume())).succeeded()
    [ours], other = ids(project, "volumes"), stranger(project).volume()["id"]
    for each in (ours, other, ours):
        assert not preview(stack, hot(db=external("Cinder::Volume", each)))["db"]["data_loss"]
        stack.deploy(hot(db=external("Cinder::Volume", each))).succeeded()
    stack.delete().succeeded()
    assert [is_marked(each) for each in project.volumes()] == [False, False]
    remove(project, "volumes", ours, other)


@pytest.mark.parametrize("target", ["itself", "another"])
def test_rollback_of_an_external_id_leaves_the_object_the_stacks_own(stack, project, target):
    stack.deploy(hot(web=server("web"))).succeeded()
    other = stranger(project).boot(name="other").rpartition("/")[2]
    stranger(project).settled(f"/servers/{other}", "ACTIVE")
    before, web = project.snapshot(), project.servers()["web"]["id"]
    run = fail_at_the_end(stack, {"web": external("Nova::Server", web if target == "itself" else other)})
    assert run.writes == [] and project.snapshot() == before
    stack.deploy(hot(web=server("web"))).unchanged()
    remove(project, "servers", other)


def test_delete_spares_what_an_unfinished_run_declared_external(stack, project):
    stack.deploy(hot(db=volume())).succeeded()
    [db] = ids(project, "volumes")
    stack.deploy(hot(db=external("Cinder::Volume", db)), finalize=False).succeeded()
    assert "is lost" not in stack.delete().succeeded().returned["plan"]
    remove(project, "volumes", db)


def test_server_that_turns_external_keeps_its_port_and_its_boot_volume(stack, project):
    web = server("web", image=None, block_device_mapping_v2=[{"volume_id": ref("root")}])
    stack.deploy(hot(root=volume(image="cirros"), web=web)).succeeded()
    before, held = project.picture(), project.inventory()
    run = stack.deploy(hot(web=external("Nova::Server", held["servers"][0]))).succeeded()
    assert "its port0 stays in the cloud" in run.returned["plan"] and "web still refers to it" in run.returned["plan"]
    assert stack.call("stack_rollback", revision="previous").succeeded().actions() == {
        "root": "import",
        "web": "import",
    }
    stack.call("stack_rollback", revision="previous").succeeded()
    stack.delete().succeeded()
    assert project.picture() == before
    assert not any(map(is_marked, [*project.all_servers(), *project.ports(), *project.volumes()]))
    for kind in ("servers", "ports", "volumes"):
        remove(project, kind, *held[kind])


def test_port_that_an_external_server_is_on_stays_when_its_resource_goes(stack, project):
    stack.deploy(hot(nic=port(), web=server("web", networks=[{"port": ref("nic")}]))).succeeded()
    before, held = project.picture(), project.inventory()
    web = external("Nova::Server", held["servers"][0])
    for template in (hot(nic=port(), web=web), hot(web=web)):
        stack.deploy(template).succeeded()
    assert project.picture() == before
    for kind in ("servers", "ports"):
        remove(project, kind, *held[kind])


def test_external_server_on_a_named_port_is_taken_over(stack, project):
    own = hot(nic=port(), web=server("web", networks=[{"port": ref("nic")}]))
    stack.deploy(own).succeeded()
    before = project.picture()
    stack.deploy(hot(nic=port(), web=external("Nova::Server", ids(project, "servers")[0]))).succeeded()
    stack.deploy(own).succeeded()
    assert project.picture() == before
    stack.deploy(own).unchanged()


@pytest.mark.parametrize("was", ["its own", "a resource"])
def test_port_that_is_named_by_id_stays_and_outlives_the_stack(stack, project, was):
    first = {"nic": port(), "web": server("web", networks=[{"port": ref("nic")}])}
    stack.deploy(hot(web=server("web")) if was == "its own" else hot(**first)).succeeded()
    before, [nic] = project.picture(), ids(project, "ports")
    pinned = hot(web=server("web", networks=[{"port": nic}]))
    assert not [call for call in stack.deploy(pinned).succeeded().writes if " DELETE " in call]
    stack.deploy(pinned).unchanged()
    assert project.picture() == before
    stack.delete().succeeded()
    assert project.inventory() == {"ports": [nic]}
    remove(project, "ports", nic)


def test_volume_that_moves_to_an_external_resource_loses_only_its_marker(stack, project):
    stack.deploy(hot(db=volume()), protect=["db"]).succeeded()
    [db] = ids(project, "volumes")
    assert not preview(stack, hot(data=external("Cinder::Volume", db)))["db"]["data_loss"]
    stack.deploy(hot(data=external("Cinder::Volume", db))).succeeded()
    assert [is_marked(each) for each in project.volumes()] == [False]
    remove(project, "volumes", db)


def test_source_of_a_copy_is_deleted_although_the_copy_names_its_id(stack, project):
    both = hot(source=volume(), copy=volume(source_volid=ref("source")), outputs={"id": ref("source")})
    source = stack.deploy(both).succeeded().outputs["id"]
    assert stack.deploy(hot(copy=volume(source_volid=source))).succeeded().actions() == {"source": "delete"}
    assert source not in ids(project, "volumes")


# Ids that are names


def test_keypair_is_not_taken_for_the_container_of_its_name(stack, project):
    box = resource("Swift::Container", name="twin")
    both = hot(box=box, login=keypair("twin"))
    stack.deploy(hot(box=box)).succeeded()
    stranger(project).nova.proxy.post("/os-keypairs", json={"keypair": {"name": "twin", "public_key": PUBLIC_KEY}})
    refused(stack.deploy(both, flags=("--check",)), "login.*twin")
    project.cloud.compute.delete("/os-keypairs/twin", raise_exc=True)
    assert stack.deploy(both).succeeded().actions() == {"login": "create"}
    stack.deploy(both).unchanged()


def test_container_named_after_a_subnet_takes_no_address_with_it(stack, project):
    resources = own_network() | {"nic": port(ref("net"))}
    stack.deploy(hot(**resources, box=resource("Swift::Container", name=ref("subnet")))).succeeded()
    run = stack.deploy(hot(**resources)).succeeded()
    assert run.actions() == {"box": "delete"} and run.writes == []


def test_name_of_a_member_wins_over_another_members_key_of_that_name(stack):
    member = hot(parameters={"index": {"type": "string"}, "names": {"type": "json", "default": {"0": "x", "1": "0"}}})
    member["resources"]["key"] = keypair({"get_param": ["names", {"get_param": "index"}]})
    template = hot(pool=group(2, resource("member.yaml", index="%index%")))
    stack.deploy(template, files={"member.yaml": member}).succeeded()
    assert stack.call("stack_scale", group="pool", remove=["0"]).succeeded().actions() == {"pool/0/key": "delete"}


@pytest.mark.parametrize("address", ["disk", "other"])
def test_volume_of_an_unfinished_create_stays_once_the_template_names_it(stack, project, address):
    with project.faults({"call": "cinder POST .*/action", "status": 403}):
        stack.deploy(hot(disk=volume(read_only=False)), rollback=False).failed("disk")
    [made] = ids(project, "volumes")
    stack.deploy(hot(**{address: external("Cinder::Volume", made)})).succeeded()
    stack.delete().succeeded()
    assert [is_marked(each) for each in project.volumes()] == [False]
    remove(project, "volumes", made)
