"""Wait conditions, with guests that run real shell commands."""

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.types.heat.signals import mailbox

from tests.sandbox.server import Sandbox
from tests.support.hot import attr, group, hot, param, resource, server
from tests.support.project import Project, until
from tests.support.signals import PATIENT, cloudformation, containers, guest, guests, said, says, waiting, web
from tests.support.site import Site
from tests.support.stacks import InProcess

pytestmark = pytest.mark.each_trait


@pytest.fixture(scope="module")
def site_without_swift():
    with Sandbox(swift=False) as sandbox:
        yield Site(sandbox)


@pytest.fixture
def channel():
    return "swift"


@pytest.fixture
def stack(channel, request, tmp_path, monkeypatch):
    if channel == "swift":
        project = request.getfixturevalue("project")
    else:
        monkeypatch.setenv("HOME", str(tmp_path))
        project = Project(request.getfixturevalue("site_without_swift"))
    yield InProcess(project, tmp_path)
    assert containers(project) == []


either_channel = pytest.mark.parametrize("channel", ["swift", "console"])


@either_channel
def test_signals_are_counted_and_their_data_kept(stack):
    script = (
        "NOTIFY\n"
        + says()
        + says(id="x", data="old")
        + says(id="x", data={"a": "ü *  $HOME"})
        + "NOTIFY -k -d'{\"id\": 9}'"
    )
    template = web(script, count=4)
    with guests(stack.project):
        assert said(stack.deploy(template)) == {"1": None, "2": None, "x": {"a": "ü *  $HOME"}, "9": None}
    assert len(said(stack.deploy(template).unchanged())) == 4


@either_channel
def test_failure_gives_its_reason_as_text_and_rolls_back(stack):
    with guests(stack.project):
        failed = stack.deploy(web(says(status="FAILURE", reason="no ping \x1b[2J" + "x" * 5000))).failed("no ping")
    assert "\x1b" not in failed.message + failed.printed and len(failed.message) < 2000
    assert stack.project.inventory() == {} and containers(stack.project) == []


@either_channel
def test_signals_that_make_no_sense_are_named_and_not_counted(stack):
    script = (
        "NOTIFY --data-binary 'all is well'\n"
        + says(Status="FAILURE")
        + says(status="fine")
        + "head -c 70000 /dev/zero | NOTIFY --data-binary @-\n"
        + says(id="good")
    )
    with guests(stack.project):
        result = stack.deploy(web(script))
    assert said(result) == {"good": None}
    assert all(words in result.printed for words in ("not JSON", "keys", "neither", "larger than"))
    stack.deploy(web(script, count=2, timeout=1)).failed("ready", "timed out", "1 of 2")


def test_guests_that_signal_at_once_are_all_heard(stack):
    script = "".join(f"sh -s <<'END' &\n{says(id=str(number))}END\n" for number in range(8)) + "wait\n"
    with guests(stack.project):
        assert len(said(stack.deploy(web(script, count=8)))) == 8


@either_channel
@pytest.mark.parametrize("change", ["replace", "rebuild"])
def test_server_with_a_new_disk_must_signal_anew(stack, change):
    def release(image):
        return web(says(id="up"), timeout=timeout, image=image, image_update_policy=change.upper())

    timeout = PATIENT
    with guests(stack.project):
        stack.deploy(release("cirros")).succeeded()
        assert stack.deploy(release("cirros-next")).succeeded().actions()["web"] == change
    timeout = 1
    stack.deploy(release("cirros")).failed("ready", "timed out")


@either_channel
def test_rollback_to_the_old_server_waits_for_nothing(stack):
    with guests(stack.project):
        stack.deploy(web(says(data="v1"))).succeeded()
        before = stack.project.picture()
        stack.deploy(web(says(status="FAILURE", reason="v2 is broken"))).failed("v2 is broken")
        assert stack.project.picture() == before
        assert said(stack.deploy(web(says(data="v1"))).unchanged()) == {"1": "v1"}
        assert said(stack.deploy(web(says(data="v3")), finalize=False)) == {"1": "v3"}
    assert said(stack.call("stack_rollback")) == {"1": "v1"}
    assert stack.project.picture() == before


@pytest.mark.parametrize("deployed", [False, True])
def test_failure_stands_until_its_server_is_replaced(stack, deployed):
    broken = web(says(status="FAILURE", reason="broken"))
    with guests(stack.project):
        if deployed:
            stack.deploy(web(says(data="first"))).succeeded()
        for _ in range(2):
            stack.deploy(broken, rollback=False).failed("broken")
        assert said(stack.deploy(web(says(data="mended")))) == {"1": "mended"}


def test_rollback_to_a_revision_whose_handle_is_gone_waits_anew(stack):
    with guests(stack.project):
        first = stack.deploy(web(says(data="v1"))).succeeded().returned["revision"]
        stack.deploy(hot(web=server("web"))).succeeded()
        assert containers(stack.project) == []
        assert said(stack.call("stack_rollback", revision=first)) == {"1": "v1"}


def test_cancelled_wait_goes_on_with_what_came_meanwhile(stack):
    run = stack.start("stack", **stack.inputs(web(says(data="late"))))
    until(lambda: "ready" in run.printed() or not run.running())
    run.cancel()
    run.finish().failed("cancel")
    before = stack.project.inventory()
    with guests(stack.project):
        assert said(stack.deploy(web(says(data="late")))) == {"1": "late"}
    assert stack.project.inventory() == before


def test_lost_reply_leaks_no_container(stack, sandbox):
    fault = {"call": "swift PUT .*hearth-signals", "status": 504, "after": True}
    with stack.project.faults(fault):
        stack.deploy(hot(handle=resource("Heat::WaitConditionHandle"))).succeeded()
    assert stack.project.faulted() and len(containers(stack.project)) == 1


def test_flood_of_signals_fails_the_run_and_is_cleared_away(stack, monkeypatch):
    monkeypatch.setattr(mailbox, "MOST_SIGNALS", 3)
    with guests(stack.project):
        stack.deploy(web(says(id="same") * 4, count=2)).failed("more than 3 signals")


def test_files_with_signals_compare_with_no_cloud(stack):
    base = stack.inputs(web(says()))["template"]

    def actions(template):
        options = {"name": None, "cloud": "none", "base_template": base}
        return stack.call("stack_diff", **options, **stack.inputs(template)).succeeded().actions()

    assert actions(web(says())) == {}
    assert actions(web(says(data="new"))) == {"web": "replace", "ready": "update"}


def test_resize_and_new_timeout_need_no_signal(stack):
    with guests(stack.project):
        stack.deploy(web(says(data="v1"))).succeeded()
    assert said(stack.deploy(web(says(data="v1"), timeout=1, flavor="m1.small"))) == {"1": "v1"}


def test_group_on_one_handle_owes_a_signal_for_each_new_server(stack):
    def deploy(size, timeout=PATIENT, **options):
        workers = group(size, guest("vm%index%", says(id="NAME")))
        return stack.deploy(waiting(size, timeout, workers=workers), **options)

    with guests(stack.project):
        assert set(said(deploy(2))) == {"vm0", "vm1"}
        assert set(said(deploy(3))) == {"vm0", "vm1", "vm2"}
        assert len(said(stack.call("server_replace", server="workers/1"))) == 3
    deploy(3, timeout=1, replace=["workers/0"]).failed("0 of 1 new signals")


def test_members_wait_for_their_own_handles(stack):
    child = waiting(box=guest(param("name"), says(data="NAME"))) | {"parameters": {"name": {"type": "string"}}}
    parent = hot(vms=group(2, resource("child.yaml", name="vm%index%")), outputs={"said": attr("vms", "said")})
    with guests(stack.project):
        assert stack.deploy(parent, files={"child.yaml": child}).succeeded().outputs == {
            "said": ['{"1": "vm0"}', '{"1": "vm1"}']
        }


two_on_one_url = pytest.mark.not_with("rgw", because="with no versions, a signal overwrites the one before")


@two_on_one_url
def test_cloudformation_pair(stack):
    template = cloudformation("AWS::CloudFormation::WaitConditionHandle")
    with guests(stack.project):
        assert said(stack.deploy(template)) == {"a": "done", "b": "done"}
    stack.deploy(template).unchanged()


@two_on_one_url
def test_update_handle_is_new_in_every_update(stack):
    template = cloudformation("OS::Heat::UpdateWaitConditionHandle")
    with guests(stack.project):
        stack.deploy(template).succeeded()
        first = containers(stack.project)
        assert stack.deploy(template).succeeded().actions() == dict.fromkeys(("handle", "web", "ready"), "replace")
    assert len(containers(stack.project)) == 1 and containers(stack.project) != first


@pytest.mark.parametrize("channel", ["console"])
def test_handle_that_must_be_a_url_is_refused_without_swift(stack):
    template = cloudformation("AWS::CloudFormation::WaitConditionHandle")
    assert stack.deploy(template).failed("handle", "temporary URL").writes == []


def test_no_signal_waits_for_nothing(stack):
    template = waiting(2, handle=resource("Heat::WaitConditionHandle", signal_transport="NO_SIGNAL"))
    assert said(stack.deploy(template)) == {"1": None, "2": None}
    assert containers(stack.project) == []


@pytest.mark.parametrize(
    ("resources", "words"),
    [
        ({"handle": resource("Heat::WaitConditionHandle", signal_transport="ZAQAR_SIGNAL")}, "signal_transport"),
        ({"web": guest("web", "NOTIFY", attr("handle", "token"))}, "curl_cli"),
        ({"ready": resource("Heat::WaitCondition", handle="nonsense", timeout=1)}, "not a wait condition handle"),
    ],
)
def test_what_cannot_work_is_refused_before_any_write(stack, resources, words):
    assert stack.deploy(waiting(**resources)).failed(words).writes == []
    assert containers(stack.project) == []


def test_signed_url_is_never_printed(stack):
    flags = ("--diff", "-vvv")
    with guests(stack.project):
        runs = [stack.deploy(web(says(data=data)), flags=flags).succeeded() for data in ("v1", "v2")]
    runs.append(stack.call("stack_info", include=["events", "drift"], flags=flags).succeeded())
    assert "temp_url_sig" in stack.project.user_data(stack.project.servers()["web"]["id"])
    assert not [run for run in runs if "temp_url_sig" in run.printed + str(run.returned)]


def test_container_deleted_by_hand_costs_no_server(stack):
    swift = stack.project.cloud.object_store
    with guests(stack.project):
        stack.deploy(web(says())).succeeded()
        [container] = containers(stack.project)
        for stored in swift.objects(container):
            swift.delete_object(stored, container=container)
        swift.delete_container(container)
        stack.deploy(web(says())).unchanged()
        assert stack.call("server_replace", server="web").succeeded().actions()["web"] == "replace"
