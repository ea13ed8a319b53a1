"""A rollback restores all that it can, and says what it could not."""

import re
import threading

import pytest

from tests.ansible.plays import role
from tests.sandbox.web import Reply
from tests.support.hot import group, hot, keypair, port, ref, resource, server, site
from tests.support.trust import SECOND_BOOT_IS_REFUSED, fail_at_the_end, ids, remove, volume


def workers(image, count=2):
    return hot(workers=group(count, server("n%index%", image=image, image_update_policy="REPLACE")))


def facts(stack):
    return stack.call("stack_info").succeeded().returned["stacks"][0]


def deploy_and_retire_image(stack, template):
    image = stack.project.upload_image("monthly")
    stack.deploy(template).succeeded()
    stack.project.cloud.image.delete(f"/images/{image}", raise_exc=True)


def test_new_server_stays_where_the_old_one_cannot_be_made_again(stack, project):
    deploy_and_retire_image(stack, workers("monthly"))
    before = project.picture()["servers"]
    with project.faults(SECOND_BOOT_IS_REFUSED):
        run = stack.deploy(workers("cirros"), max_unavailable=1).failed("403", "Rolled back")
    after = project.picture()["servers"]
    assert after["n1"] == before["n1"] and after["n0"][1:] == before["n0"][1:]
    for text in (run.message, facts(stack)["status_reason"]):
        assert re.search("workers/0 keeps its image, which cannot be undone: .*'monthly' was not found", text)
    assert stack.deploy(workers("cirros")).succeeded().actions() == {"workers/1": "replace"}


def test_server_that_is_lost_is_named_and_the_rest_is_restored(stack, project):
    def resources(image, tier):
        mount = resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("disk"))
        web = server("web", image=image, image_update_policy="REPLACE")
        return {"disk": volume(metadata={"tier": tier}), "web": web, "mount": mount}

    deploy_and_retire_image(stack, hot(**resources("monthly", "old")))
    ports = ids(project, "ports")
    run = stack.deploy(hot(**resources("broken", "new"), extra=port()), replace_strategy="delete_old")
    run.failed("web is gone, and cannot be made again", "mount is gone")
    assert facts(stack)["status"] == "ROLLBACK_FAILED" and "web is gone" in facts(stack)["status_reason"]
    assert project.volumes()[0]["metadata"]["tier"] == "old" and ids(project, "ports") == ports
    assert stack.deploy(hot(**resources("cirros", "old"))).succeeded().actions() == {"web": "create", "mount": "create"}
    assert ids(project, "ports") == ports


def test_old_server_starts_again_although_its_security_group_is_gone(stack, project):
    firewall = project.cloud.network.post("/security-groups", json={"security_group": {"name": "old"}}).json()
    stack.deploy(hot(web=server("web", security_groups=["old"]))).succeeded()
    before = project.picture()["servers"]
    stack.deploy(hot(web=server("web", security_groups=["default"], user_data="two")), finalize=False).succeeded()
    remove(project, "security-groups", firewall["security_group"]["id"])
    run = stack.call("stack_rollback").succeeded()
    assert project.picture()["servers"] == before
    assert "keeps its security_groups" in run.returned["not_undone"][0] and run.returned["not_undone"][0] in run.printed


def test_failed_batch_of_a_rollback_stops_no_intact_server_from_starting_and_costs_no_other(stack, project):
    stack.deploy(workers("cirros", 3)).succeeded()
    before = project.picture()["servers"]
    with project.faults(SECOND_BOOT_IS_REFUSED | {"skip": 2}):
        run = stack.deploy(workers("cirros-next", 3), max_unavailable=1).failed("rollback failed too")
    after = project.picture()["servers"]
    assert after["n2"] == before["n2"] and after["n1"][1:] == before["n1"][1:]
    assert "Not restored: workers/0, workers/1." in run.message and "Made again" not in run.message
    stack.call("stack_rollback").succeeded()
    assert {name: each[1:] for name, each in project.picture()["servers"].items()} == {
        name: each[1:] for name, each in before.items()
    }


@pytest.mark.parametrize("most", [0, 2])
def test_run_and_rollback_end_where_threads_do_not_start(stack, project, monkeypatch, most):
    start, started = threading.Thread.start, []

    def limited(thread):
        if thread.name in ("hearth-step", "hearth-call", "hearth-poller"):
            if sum(each.is_alive() for each in started) >= most:
                raise RuntimeError("can't start new thread")
            started.append(thread)
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", limited)
    stack.deploy(site()).succeeded()
    before = project.picture()
    assert fail_at_the_end(stack, site(key_name=None)["resources"]).failed("Rolled back").returned["changed"]
    assert project.picture() == before


def test_failed_read_for_the_report_fails_no_run(stack, project):
    with project.faults({"call": "neutron GET .*/floatingips", "status": 403, "times": 99}):
        run = stack.deploy(hot(web=server("web"))).succeeded()
    [web] = run.returned["servers"]
    assert run.returned["changed"] and (web["action"], web["addresses"]) == ("create", {})
    assert "addresses could not be read" in run.printed


def test_reply_that_cannot_be_understood_is_rolled_back(stack, project, sandbox):
    def garble(call):
        if call.project == project.name and re.search("GET .*/os-keypairs/key", str(call)) and next(reads) == 2:
            return Reply(200, b'{"keypair": {"name": "key"}}', {"Content-Type": "application/json"})
        return None

    reads = iter(range(99))
    with sandbox.hooks(after=garble):
        run = stack.deploy(hot(key=keypair())).failed("fault of its own: KeyError", "Rolled back")
    assert run.returned["changed"] and project.inventory() == {}


# Words


@pytest.mark.slow
def test_failed_verification_names_what_was_not_undone(playbook, stack):
    stack.deploy(hot(ledger=volume())).succeeded()
    files = {"main.yaml": hot(ledger=volume(2)), "verify.yml": [{"ansible.builtin.fail": {"msg": "unwell"}}]}
    run = role(playbook, "deploy", template="main.yaml", verify="verify.yml", files=files)
    run.failed("unwell", "rolled back, except for this: ledger keeps its size")
    assert "ledger keeps its size" in facts(stack)["status_reason"]


def test_undoing_a_replacement_reports_no_outside_change(stack):
    stack.deploy(site()).succeeded()
    stack.call("server_replace", server="web", finalize=False).succeeded()
    assert stack.call("stack_rollback").succeeded().returned["drift"] == []


def test_resize_stays_if_the_old_flavor_is_retired_and_the_rest_is_restored(stack, project):
    small = {"name": f"old-{project.name}", "ram": 256, "vcpus": 1, "disk": 1}
    flavor = project.admin.compute.post("/flavors", json={"flavor": small}, raise_exc=True).json()["flavor"]["id"]
    stack.deploy(hot(web=server("web", flavor=small["name"], metadata={"tier": "old"}))).succeeded()
    stack.deploy(hot(web=server("web", metadata={"tier": "new"})), finalize=False).succeeded()
    project.admin.compute.delete(f"/flavors/{flavor}", raise_exc=True)
    assert "web keeps its flavor" in stack.call("stack_rollback").succeeded().returned["not_undone"][0]
    assert project.servers()["web"]["metadata"]["tier"] == "old"
