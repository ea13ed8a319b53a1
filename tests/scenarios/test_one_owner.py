"""No object has two stacks. One stack takes from another by address, and touches only markers."""

import json

import pytest

from tests.scenarios.test_import import failing
from tests.support.by_hand import clear_away, importing, only_markers, taken
from tests.support.hot import attr, group, hot, keypair, own_network, port, ref, resource, server
from tests.support.project import until
from tests.support.stacks import InProcess
from tests.support.trust import external, ids, refused, stranger, volume

DB = {"disk": taken("db")}


@pytest.fixture
def data(project, tmp_path):
    """A second stack."""
    return InProcess(project, tmp_path, "data")


def marker(project) -> str | None:
    return project.volumes()[0]["metadata"].get("hearth_stack")


def test_object_of_another_stack_is_refused_with_its_name(stack, project, data, tmp_path):
    long = InProcess(project, tmp_path, "a name that is too long, and too odd, for a marker")
    template = hot(db=volume(), key=keypair())
    long.deploy(template).succeeded()
    [db] = ids(project, "volumes")
    for wanted in ({"db": db}, {"key": "key"}):
        only = hot(**{name: template["resources"][name] for name in wanted})
        refused(importing(data, only, wanted), f"belongs to the stack '{long.name}'")
    stack.deploy(hot(db=external("Cinder::Volume", db))).succeeded()
    refused(stack.deploy(hot(db=volume())), f"belongs to the stack '{long.name}'")
    long.delete().succeeded()

    elsewhere = {"state_store": str(tmp_path / "elsewhere")}
    data.deploy(hot(db=volume()), **elsewhere).succeeded()
    refused(importing(stack, hot(disk=volume()), {"disk": ids(project, "volumes")[0]}), "marker of the stack 'data'")
    data.delete(**elsewhere).succeeded()


def test_first_stack_neither_deletes_nor_makes_again_what_was_taken(stack, project, data):
    rest = {"pool": group(1, port()), "outputs": {"id": "none"}}
    stack.deploy(hot(db=volume(), **rest)).succeeded()
    stack.deploy(hot(db=volume(name="db"), **rest), protect=["db"]).succeeded()
    held, template = ids(project, "volumes"), hot(disk=volume(name="db"))
    assert importing(data, template, DB, flags=("--check",)).succeeded().writes == [] and marker(project) == "app"
    run = only_markers(importing(data, template, DB))
    assert run.actions() == {"disk": "import"} and marker(project) == "data" and "protects db" in run.printed
    importing(data, template, DB).unchanged()

    refused(
        stack.deploy(hot(db=volume(name="db"), **rest)), "db: the stack 'data' has taken it. Drop it from the template"
    )
    refused(stack.call("stack_rollback", revision=1), "db: the stack 'data' has taken it")
    assert "has taken db" in stack.call("stack_scale", group="pool", count=2).succeeded().returned["plan"]
    [info] = stack.call("stack_info", include=["drift"]).returned["stacks"]
    assert info["drift"] == [] and held[0] not in json.dumps(info["resources"])
    stack.deploy(failing(hot(**rest))).failed("late")
    assert stack.deploy(hot(**rest)).succeeded().writes == []
    for revision in (1, "previous"):
        refused(stack.call("stack_rollback", revision=revision), "db: the stack 'data' has taken it")
    assert stack.deploy(hot(db=volume(), **rest), flags=("--check",)).succeeded().actions() == {"db": "create"}
    stack.delete().succeeded()
    assert project.inventory() == {"volumes": held} and marker(project) == "data"
    importing(data, template, DB).unchanged()
    data.delete().succeeded()


def test_failed_run_gives_back_to_the_first_stack(stack, project, data):
    first = hot(db=volume(), web=server("web"))
    stack.deploy(first).succeeded()
    before = project.snapshot()
    template = hot(disk=volume(name="new"), box=server("new"))
    importing(data, failing(template), DB | {"box": taken("web")}).failed("late")
    assert project.snapshot() == before
    importing(data, template, DB | {"box": taken("web")}, finalize=False).succeeded()
    refused(stack.deploy(first), "the stack 'data' has taken it")
    data.delete().succeeded()
    assert project.snapshot() == before
    stack.deploy(first).unchanged()


@pytest.mark.parametrize("meanwhile", ["drops it", "is deleted"])
def test_nothing_goes_back_to_a_stack_that_has_let_go(stack, project, data, meanwhile):
    stack.deploy(hot(db=volume())).succeeded()
    importing(data, hot(disk=volume()), DB, finalize=False).succeeded()
    (stack.deploy(hot()) if meanwhile == "drops it" else stack.delete()).succeeded()
    data.call("stack_rollback").succeeded()
    stack.delete().succeeded()
    data.delete().succeeded()
    assert marker(project) is None
    clear_away(project)


NODE = hot(
    word=resource("Heat::RandomString"),
    box=server(None, user_data=attr("word", "value")),
    disk=volume(),
    mount=resource("Cinder::VolumeAttachment", instance_uuid=ref("box"), volume_id=ref("disk")),
    outputs={"word": attr("word", "value")},
)


@pytest.mark.parametrize("kind", ["nested stack", "group", "scaling group"])
def test_whole_container_passes_with_its_members_and_secrets(stack, project, data, kind):
    node, files = resource("node.yaml"), {"files": {"node.yaml": NODE}}
    scaling = resource("Heat::AutoScalingGroup", min_size=0, max_size=3, desired_capacity=1, resource=node)
    whole = {"nested stack": node, "group": group(1, node), "scaling group": scaling}[kind]
    stack.deploy(hot(old=whole), **files).succeeded()
    if kind != "nested stack":
        [first] = stack.call("stack_info").returned["stacks"][0]["groups"]["old"]
        stack.call("stack_scale", group="old", count=2, remove=[first]).succeeded()
    before, asked = project.picture(), {"new": taken("old")}
    if kind == "group":
        refused(
            importing(data, hot(new=group(0, node)), asked, **files), "'new/1/\\w+', which the template does not have"
        )
    assert set(only_markers(importing(data, hot(new=whole), asked, **files)).actions().values()) == {"import"}
    assert stack.delete().succeeded().writes == [] and project.picture() == before
    assert {tag for each in project.all_servers() for tag in each["tags"]} == {"hearth-data"}
    importing(data, hot(new=whole), asked, **files).unchanged()
    if kind != "nested stack":
        data.call("stack_scale", group="new", count=1).succeeded()
        assert project.counts() == {"servers": 1, "ports": 1, "volumes": 1}
    data.delete().succeeded()


def test_first_stack_knows_the_user_data_and_cuts_no_link_between_what_was_taken(stack, project, data):
    mount = resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("db"))
    stack.deploy(hot(web=server("web", user_data="a"), db=volume(), mount=mount)).succeeded()
    before, asked = project.picture(), {"web": taken("web"), "db": taken("db")}
    refused(importing(data, hot(web=server("web", user_data="b"), db=volume()), asked), "web: .*user_data")
    refused(importing(data, hot(nic=port()), {"nic": taken("web/@port0")}), "only with web")
    only_markers(importing(data, hot(web=server("web"), db=volume()), asked))
    assert stack.deploy(hot()).succeeded().writes == [] and project.picture() == before
    assert data.deploy(hot(web=server("web"), db=volume(), mount=mount)).succeeded().actions() == {"mount": "import"}
    data.delete().succeeded()


def test_what_was_taken_goes_along_with_nothing_of_the_first_stack(stack, project, data):
    disks = [{"volume_id": ref("db"), "boot_index": -1, "delete_on_termination": True}]
    stack.deploy(hot(**own_network(), db=volume(), web=server("web", block_device_mapping_v2=disks))).succeeded()
    held = project.inventory()
    subnet = resource("Neutron::Subnet", network=held["networks"][0], cidr="192.168.24.0/24")
    importing(data, hot(disk=volume(), subnet=subnet), DB | {"subnet": taken("subnet")}).succeeded()
    refused(stack.delete(), "would delete subnet along with net, and the stack 'data'")
    data.deploy(hot(disk=volume())).succeeded()
    disks[0]["volume_id"] = held["volumes"][0]
    stack.deploy(hot(web=server("web", block_device_mapping_v2=disks))).succeeded()
    stack.delete().succeeded()
    assert project.inventory() == {"volumes": held["volumes"]}
    until(lambda: project.volumes()[0]["status"] == "available")
    data.delete().succeeded()


def test_object_passes_back_and_each_stack_keeps_its_encryption(stack, project, data):
    secret = {"state_passphrase": "only for data"}
    stack.deploy(hot(db=volume())).succeeded()
    importing(data, hot(disk=volume()), DB, **secret).succeeded()
    refused(stack.deploy(hot(db=volume())), "the stack 'data' has taken it")
    back = {"db": taken("disk", "data")}
    refused(importing(stack, hot(db=volume()), back), "passphrase")
    only_markers(importing(stack, hot(db=volume()), back, previous_state_passphrase=secret["state_passphrase"]))
    refused(data.call("stack_info"), "passphrase")
    data.delete(**secret).succeeded()
    assert marker(project) == "app"
    stack.deploy(hot(db=volume())).unchanged()


@pytest.mark.sandbox_only
def test_both_locks_are_held_and_an_unfinished_stack_gives_nothing(stack, project, data, sandbox):
    stack.deploy(hot(db=volume(), nic=port())).succeeded()
    stack.deploy(hot(db=volume()), finalize=False).succeeded()
    refused(importing(data, hot(disk=volume()), DB), "last run of the stack 'app' did not finish")
    stack.call("stack", state="finalized").succeeded()
    rivals = []

    def meanwhile(call):
        if call.project == project.name and str(call).startswith("cinder POST") and not rivals:
            rivals.extend(each.delete(lock_timeout=0) for each in (stack, data))

    with sandbox.hooks(before=meanwhile):
        importing(data, hot(disk=volume()), DB).succeeded()
    assert ["is locked by" in each.message for each in rivals] == [True, True]
    data.delete().succeeded()


@pytest.mark.sandbox_only
def test_two_stacks_that_import_one_object_at_once_do_not_both_get_it(stack, project, data, sandbox):
    template, asked, rivals = hot(db=volume()), {"db": stranger(project).volume()["id"]}, []

    def overtake(call):
        if call.project == project.name and str(call).startswith("swift PUT") and not rivals:
            rivals.append(None)
            rivals.append(importing(data, template, asked))

    with sandbox.hooks(before=overtake):
        importing(stack, template, asked).failed("belongs to the stack 'data'")
    rivals[1].succeeded()
    stack.delete().succeeded()
    assert marker(project) == "data"
    data.delete().succeeded()


def test_link_of_another_stack_is_refused_in_any_spelling(stack, project, data):
    disk = stranger(project).volume()["id"]
    stack.deploy(hot(web=server("web", block_device_mapping_v2=[{"volume_id": disk, "boot_index": -1}]))).succeeded()
    mount = resource("Cinder::VolumeAttachment", instance_uuid=project.servers()["web"]["id"], volume_id=ref("disk"))
    refused(importing(data, hot(disk=volume(), mount=mount), {"disk": disk}), "mount belongs to the stack 'app'")
    stack.delete().succeeded()
    clear_away(project)


def test_suspended_stack_gives_nothing(stack, project, data):
    stack.deploy(hot(web=server("web"))).succeeded()
    stack.call("stack", state="suspended").succeeded()
    refused(importing(data, hot(web=server("web")), {"web": taken("web")}), "'app' is suspended")
    stack.call("stack", state="resumed").succeeded()
