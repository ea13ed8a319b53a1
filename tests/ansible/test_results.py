"""What the modules return, against what their documentation says."""

import yaml

from tests.support.hot import group, hot, param, server
from tools.role_specs import ROOT, strings_of

TEMPLATE = hot(workers=group(1, server("n%index%")))
ANSIBLES_OWN = {"changed", "failed", "warnings", "diff"}
ALIASES = {"stack_name", "template_description"}


def documented(module):
    return yaml.safe_load(strings_of(ROOT / f"plugins/modules/{module}.py")["RETURN"])


def test_every_returned_key_is_documented(stack, tmp_path):
    results = {
        "template_info": stack.call("template_info", name=None, **stack.inputs(TEMPLATE)),
        "stack": stack.deploy(TEMPLATE),
        "stack_diff": stack.call("stack_diff"),
        "stack_scale": stack.call("stack_scale", group="workers", count=2),
        "server_replace": stack.call("server_replace", server="workers/0"),
        "stack_rollback": stack.call("stack_rollback"),
        "stack_snapshot": stack.call("stack_snapshot", snapshot="one"),
        "stack_info": stack.call("stack_info", include=["drift", "events", "bundle"]),
        "stack_export": stack.call("stack_export", name=None),
        "state_move": stack.call("state_move", target_state_store=str(tmp_path / "state"), flags=("--check",)),
    }
    for module, result in results.items():
        assert result.succeeded().returned.keys() - ANSIBLES_OWN == documented(module).keys() - {"msg"}, module
    made, told = results["stack"].returned, documented("stack")
    assert made["stack"].keys() - ALIASES == told["stack"]["contains"].keys()
    for key in ("changes", "servers"):
        assert made[key][0].keys() == told[key]["contains"].keys() - {"rebuilt_at"}
    [found] = results["stack_info"].returned["stacks"]
    assert found.keys() - ALIASES == documented("stack_info")["stacks"]["contains"].keys()


def test_shared_results_are_described_once_and_listed_everywhere():
    """A fragment cannot hold results in the supported releases of ansible-core, so the others link to the one text."""
    for module in ("server_replace", "stack_adopt", "stack_diff", "stack_rollback", "stack_scale", "stack_snapshot"):
        for key, original in documented("stack").items():
            entry = documented(module)[key]
            assert (entry["type"], entry.get("elements")) == (original["type"], original.get("elements"))
            link = f"See RV(hearth.openstack.stack#module:{key})."
            assert entry["description"] == link or (module, key) == ("stack_diff", "not_undone")


def test_stack_info_reads_only_the_given_project(stack, project):
    stack.deploy(hot()).succeeded()
    for given, found in ((project.id, 1), ("another", 0)):
        assert len(stack.call("stack_info", project=given).succeeded().returned["stacks"]) == found


def test_nothing_awaits_a_commit_when_nothing_changed(stack):
    """Or hearth_verify would run, and could roll back, on every rerun."""
    stack.deploy(TEMPLATE).succeeded()
    assert not stack.deploy(TEMPLATE, finalize=False).unchanged().returned["awaits_finalize"]
    assert not stack.call("stack_diff", **stack.inputs(TEMPLATE)).unchanged().returned["has_changes"]


def test_approved_delete(stack, project):
    stack.deploy(TEMPLATE).succeeded()
    preview = stack.call("stack_diff", state="absent").unchanged()
    assert preview.returned["has_changes"] and preview.actions() == {"workers/0": "delete"}
    stack.delete(plan_digest=preview.returned["plan_digest"]).succeeded()
    assert project.inventory() == {}


def test_secret_that_both_sets_of_files_take_is_no_change(stack):
    password = {"password": {"type": "string"}}
    base = stack.inputs(hot(parameters=password, web=server("web", user_data=param("password"))))
    target = hot(parameters=password | {"new": {"type": "string"}}, web=server("web", user_data=param("password")))
    secrets = {"password": "s3cret", "new": "other"}
    run = stack.call("stack_diff", base_template=base["template"], secret_parameters=secrets, **stack.inputs(target))
    assert run.succeeded().actions() == {} and not run.returned["has_changes"]
