"""Ceph's object store: it checks only the account's keys, keeps no versions, and has one namespace for all projects."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.sandbox.server import Sandbox
from tests.support.hot import hot, port, resource
from tests.support.project import Project
from tests.support.signals import cloudformation, containers, guests, said, says, web
from tests.support.site import Site
from tests.support.stacks import InProcess
from tests.support.trust import refused

pytestmark = pytest.mark.sandbox_only

FIRST_KEY, SECOND_KEY = "X-Account-Meta-Temp-URL-Key", "X-Account-Meta-Temp-URL-Key-2"
SMALL = hot(port=port())
SOON = 20


@pytest.fixture
def site():
    """A cloud of its own, on which the name `hearth` is still free."""
    with Sandbox(traits=["rgw"]) as sandbox:
        yield Site(sandbox)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def neighbour(site):
    return Project(site)


def keys(project) -> list[str | None]:
    headers = project.cloud.object_store.head("").headers
    return [headers.get(FIRST_KEY), headers.get(SECOND_KEY)]


def set_key(project, header: str, value: str) -> None:
    project.cloud.object_store.post("", headers={header: value}, raise_exc=True)


def stores(project) -> list[str]:
    return [each.name for each in project.cloud.object_store.containers() if each.count]


def names(stack) -> list[str]:
    return [each["name"] for each in stack.call("stack_info", name=None).succeeded().returned["stacks"]]


def test_signals_arrive_and_heats_key_stays_free(stack, project):
    template = web(says(id="a", data="up") + says(id="b"), count=2, timeout=SOON)
    with guests(project):
        assert said(stack.deploy(template)) == {"a": "up", "b": None}
    assert "temp_url_sig" in project.user_data(project.servers()["web"]["id"])
    assert keys(project)[0] is None and keys(project)[1]
    stack.deploy(template).unchanged()


def test_key_that_the_account_has_is_used_and_never_shown(stack, project):
    set_key(project, FIRST_KEY, "heats-own-key")
    with guests(project):
        run = stack.deploy(web(says(data="up"), timeout=SOON), flags=("--diff", "-vvv"))
    assert said(run) == {"1": "up"} and keys(project) == ["heats-own-key", None]
    assert "heats-own-key" not in run.printed


def test_stacks_that_race_for_the_key_are_all_heard(project, tmp_path):
    stacks = [InProcess(project, tmp_path, f"app{number}") for number in range(4)]
    handle = hot(handle=resource("Heat::WaitConditionHandle"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: each.deploy(handle).succeeded(), stacks))
    for each in stacks:
        with guests(project):
            assert said(each.deploy(web(says(data=each.name), timeout=SOON))) == {"1": each.name}
        each.delete().succeeded()
    assert containers(project) == []


def test_plain_url_is_heard_and_its_limit_is_told(stack, project):
    one = cloudformation("AWS::CloudFormation::WaitConditionHandle")
    one["resources"]["ready"]["properties"] |= {"Count": 1, "Timeout": str(SOON)}
    with guests(project):
        assert set(said(stack.deploy(one))) <= {"a", "b"}
    one["resources"]["ready"]["properties"] |= {"Count": 3, "Timeout": "1"}
    stack.deploy(one).failed("keeps no versions")


def test_key_that_someone_changed_is_told_before_a_server_is_replaced(stack, project):
    with guests(project):
        stack.deploy(web(says(data="v1"), timeout=SOON)).succeeded()
        set_key(project, SECOND_KEY, "another")
        refused(stack.deploy(web(says(data="v2"), timeout=SOON)), r"no signal can reach.*replace: \[handle\]")
        assert said(stack.deploy(web(says(data="v2"), timeout=SOON), replace=["handle"])) == {"1": "v2"}


def test_user_who_can_set_no_key_signals_by_the_console(stack, project):
    forbidden = {"call": "swift POST /swift/v1/AUTH_[^/]*/?$", "status": 403, "times": 99}
    with project.faults(forbidden), guests(project):
        run = stack.deploy(web(says(data="up"), timeout=SOON))
        assert said(run) == {"1": "up"} and "by the console" in run.printed
        stack.deploy(cloudformation("AWS::CloudFormation::WaitConditionHandle")).failed("accepts no temporary URL")
    stack.delete().succeeded()
    assert containers(project) == []


@pytest.mark.parametrize("under_awx", [False, True])
def test_second_project_gets_a_store_of_its_own(stack, project, neighbour, home, monkeypatch, under_awx):
    if under_awx:
        monkeypatch.setenv("AWX_PRIVATE_DATA_DIR", "/runner")
    first = InProcess(neighbour, home)
    first.deploy(SMALL).succeeded()
    assert "WARNING" not in stack.deploy(SMALL).succeeded().printed
    assert (stores(neighbour), stores(project)) == (["hearth"], [f"hearth-{project.id}"])
    assert not (home / ".local").exists()
    for each in (first, stack):
        each.deploy(SMALL).unchanged()
        assert names(each) == ["app"]


def test_stack_in_the_common_container_is_found_with_no_option(stack, project, tmp_path):
    stack.deploy(SMALL, state_store="swift://hearth").succeeded()
    other = InProcess(project, tmp_path, "other")
    other.deploy(SMALL, state_store=f"swift://hearth-{project.id}").succeeded()
    assert names(stack) == ["app", "other"]
    stack.deploy(SMALL).unchanged()
    other.delete().succeeded()


def test_stack_stays_where_it_is_when_the_name_becomes_free(stack, project, neighbour):
    neighbour.cloud.object_store.create_container("hearth")
    stack.deploy(SMALL).succeeded()
    neighbour.cloud.object_store.delete_container("hearth")
    stack.deploy(SMALL).unchanged()
    assert stores(project) == [f"hearth-{project.id}"]


def test_stack_that_fell_back_to_the_local_disk_is_still_found(stack, project, neighbour, home):
    neighbour.cloud.object_store.create_container("hearth")
    stack.deploy(SMALL, state_store=str(home / ".local/state/hearth")).succeeded()
    assert "other machines cannot see" in stack.deploy(SMALL).unchanged().printed
    assert names(stack) == ["app"] and stores(project) == []


def test_state_does_not_go_into_a_container_that_a_stranger_opened(stack, project, neighbour):
    grants = {"X-Container-Read": ".r:*", "X-Container-Write": project.id}
    neighbour.cloud.object_store.put("/hearth", headers=grants, raise_exc=True)
    stack.deploy(SMALL).succeeded()
    assert (stores(neighbour), stores(project)) == ([], [f"hearth-{project.id}"])


def test_project_that_loses_the_race_for_the_name_takes_its_own(stack, project, neighbour, sandbox):
    def take_the_name(call):
        if str(call).startswith("swift PUT") and call.request.path.endswith("/hearth"):
            neighbour.cloud.object_store.create_container("hearth")

    with sandbox.hooks(before=take_the_name):
        stack.deploy(SMALL).succeeded()
    assert stores(project) == [f"hearth-{project.id}"]


def test_names_that_another_project_has_are_refused_in_words(stack, neighbour):
    neighbour.cloud.object_store.create_container("assets")
    refused(stack.deploy(hot(box=resource("Swift::Container", name="assets"))), "another project has a container")
    refused(stack.deploy(SMALL, state_store="swift://assets"), "another project has a container of that name")


def test_state_does_not_go_into_a_strangers_container_of_the_projects_name(stack, project, neighbour):
    grants = {"X-Container-Read": ".r:*", "X-Container-Write": project.id}
    for name in ("hearth", f"hearth-{project.id}"):
        neighbour.cloud.object_store.put(f"/{name}", headers=grants, raise_exc=True)
    refused(stack.deploy(SMALL), "other projects have")
    neighbour.cloud.object_store.delete_container("hearth")
    stack.deploy(SMALL).succeeded()
    assert (stores(neighbour), stores(project)) == ([], ["hearth"])
