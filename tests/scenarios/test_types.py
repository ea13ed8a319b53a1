"""The life of every resource type that makes something in the cloud."""

import json
import re
from collections import Counter, defaultdict

import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.types.registry import TYPES

from tests.sandbox.tap import Drop
from tests.support.cases import BY_FILE, EVERY_CASE
from tests.support.hot import hot, resource
from tests.support.type_cases import CASES
from tests.support.web import web as web


def with_url(template, web):
    return template | {"parameters": {"url": {"type": "string", "default": f"{web}/disk"}}}


class Together:
    """Many cases in one stack, each in its own template: a run on the lab costs much the same for one as for all."""

    def __init__(self, stack, cases, web):
        self.stack, self.web = stack, web
        self.cases = {case.type.replace("::", "-"): case for case in cases}

    def deploy(self, version, **options):
        """Version None is only what surrounds each resource."""
        files = {
            f"{name}.yaml": with_url(hot(**case.around) if version is None else case.template(version), self.web)
            for name, case in self.cases.items()
        }
        return self.stack.deploy(hot(**{name: resource(f"{name}.yaml") for name in self.cases}), files=files, **options)

    def objects(self):
        """For each case, those that are, or point at, one of its resources."""
        resources = self.stack.call("stack_info").returned["stacks"][0]["resources"]
        found = {}
        for name, case in self.cases.items():
            ids = [each["id"] for each in resources if each["address"].startswith(f"{name}/")]
            texts = ((each, json.dumps(each, default=dict)) for each in case.objects(self.stack.project))
            found[name] = [each for each, text in texts if any(id in text for id in ids)]
        return found

    def seen(self):
        return {name: [self.cases[name].shows(each) for each in found] for name, found in self.objects().items()}

    def expected(self, version):
        return {name: [case.values[version]] for name, case in self.cases.items()}


def test_every_type_of_a_service_has_a_case():
    """A load balancer and its parts live together, in test_load_balancers.py."""
    ours = re.compile("OS::(?!Heat::|Octavia::(LoadBalancer|Listener|Pool|PoolMember|HealthMonitor|L7Policy|L7Rule)$)")
    types = {type.name for type in TYPES.all if ours.match(type.name) and not type.internal}
    assert {f"OS::{case.type}" for case in EVERY_CASE} == types


def lives():
    """The cases of one file share a stack if they need the same user and the same service."""
    groups = defaultdict(list)
    for file, cases in {"": CASES, **BY_FILE}.items():
        for case in cases:
            groups["-".join(filter(None, (file, case.needs, "admin" if case.admin else "member")))].append(case)
    return [pytest.param(cases, id=name) for name, cases in sorted(groups.items())]


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("group", lives())
def test_life(stack, project, web, group):
    group[0].prepare(project)
    # The lab's Glance downloads nothing from loopback.
    cases = [case for case in group if not (project.site.is_lab and "Glance" in case.type)]
    together = Together(stack, cases, web)

    together.deploy(None).succeeded()
    # The first POST of a subnet pool is that of the stack's lock. The lab cannot fault Swift and Keystone.
    unseen = ("swift", "keystone") if project.site.is_lab else ()
    creates = Counter(case.create for case in cases if not case.create.startswith(unseen))
    lost = {"status": 504, "after": True}
    with project.faults(*(lost | {"call": c, "times": n, "skip": int("subnetpools" in c)} for c, n in creates.items())):
        together.deploy(0).succeeded()
    faulted = [call["call"] for call in project.calls() if call["fault"]]
    assert {create: sum(bool(re.match(create, call)) for call in faulted) for create in creates} == creates
    assert together.seen() == together.expected(0)
    together.deploy(0).unchanged()

    actions = {f"{name}/it": case.action for name, case in together.cases.items()}
    assert together.deploy(1).succeeded().actions() == actions
    assert together.seen() == together.expected(1)

    for name, (found,) in together.objects().items():
        together.cases[name].spoil(project, found)
    assert together.deploy(1).succeeded().actions().keys() == actions.keys()
    assert together.seen() == together.expected(1)
    together.deploy(1).unchanged()

    stack.delete().succeeded()
    assert [case.type for case in cases if case.objects(project)] == []


@pytest.mark.parametrize("case", EVERY_CASE, ids=lambda case: case.type)
def test_broken_off_create_undone_update_and_new_address(stack, project, sandbox, web, case):
    def template(*args, **more):
        return with_url(case.template(*args, **more), web)

    def stop_the_run(call):
        if runs and re.match(case.create, str(call)) and b"hearth-lock" not in call.request.data:
            runs.pop().cancel()
            raise Drop

    case.prepare(project)
    runs = []
    with sandbox.hooks(after=stop_the_run):
        runs.append(run := stack.start("stack", **stack.inputs(template(0))))
        run.finish().failed("was cancelled")
    made = [each.get("id") for each in case.objects(project)]
    stack.deploy(template(0)).succeeded()
    assert [each.get("id") for each in case.objects(project)] == made and case.seen(project) == [case.values[0]]

    failed = stack.deploy(template(1, bomb=resource("Heat::TestResource", ["it"], fail=True))).failed("bomb")
    assert failed.returned["stack"]["status"] == "ROLLBACK_COMPLETE"
    assert case.seen(project) == [case.values[0]]

    stack.deploy(template(0, "renamed")).succeeded()
    assert case.seen(project) == [case.values[0]]
    stack.delete().succeeded()
    assert case.seen(project) == []
