"""Octavia's types. Add it to the lab with `tests/lab/lab up --octavia`."""

import contextlib
import json
import time

import pytest
from keystoneauth1.exceptions import ClientException

from tests.support.hot import attr, group, hot, own_network, param, port, ref, resource, routed_network, server
from tests.support.pauses import Roll, names
from tests.support.project import until

KINDS = ("loadbalancers", "listeners", "pools", "healthmonitors", "l7policies")
COUNTS = dict.fromkeys((*KINDS, "members", "rules"), 1)


class Octavia:
    """The project's load balancers, seen and changed from outside the engine."""

    def __init__(self, project):
        self.project, session = project, project.cloud.session
        self.url = f"{session.get_endpoint(service_type='load-balancer', interface='public')}/v2/lbaas"

    def call(self, method, path, body=None):
        return self.project.cloud.session.request(f"{self.url}/{path}", method, json=body)

    def all(self, kind):
        if parent := {"members": "pools", "rules": "l7policies"}.get(kind):
            paths = [f"{parent}/{each['id']}/{kind}" for each in self.all(parent)]
            return [item for path in paths for item in self.call("GET", path).json()[kind]]
        return self.call("GET", kind).json()[kind]

    def one(self, kind):
        (only,) = self.all(kind)
        return only

    def ids(self):
        return {kind: sorted(each["id"] for each in found) for kind in COUNTS if (found := self.all(kind))}

    def counts(self):
        return {kind: len(ids) for kind, ids in self.ids().items()}

    def change(self, method, path, body=None):
        reply = self.call(method, path, body)
        until(lambda: all(each["provisioning_status"] == "ACTIVE" for each in self.all("loadbalancers")))
        return reply

    def writes(self, since=0):
        calls = self.project.calls(since)
        return [call for call in calls if call["call"].startswith("octavia") and " GET " not in call["call"]]


@pytest.fixture
def octavia(project):
    try:
        observer = Octavia(project)
        observer.all("loadbalancers")
    except ClientException:
        if not project.site.is_lab:
            raise
        pytest.skip("the lab runs no Octavia")
    yield observer
    left = observer.all("loadbalancers")
    for balancer in left:
        observer.call("DELETE", f"loadbalancers/{balancer['id']}?cascade=true")
    assert not left, "left behind after the stack was deleted"


def front(family="Octavia"):
    return {
        "lb": resource(f"{family}::LoadBalancer", vip_subnet="private"),
        "listener": resource(f"{family}::Listener", loadbalancer=ref("lb"), protocol="HTTP", protocol_port=80),
        "pool": resource(f"{family}::Pool", listener=ref("listener"), protocol="HTTP", lb_algorithm="ROUND_ROBIN"),
    }


def policy(family="Octavia", **properties):
    return resource(f"{family}::L7Policy", listener=ref("listener"), **{"action": "REJECT"} | properties)


def member(address, family="Octavia", **properties):
    return resource(f"{family}::PoolMember", address=address, **{"pool": ref("pool"), "protocol_port": 80} | properties)


def balanced(family="Octavia", **changes):
    """One of each type. A keyword changes that resource's properties."""
    resources = front(family) | {
        "member": member("10.0.0.50", family, subnet="private"),
        "monitor": resource(
            f"{family}::HealthMonitor", pool=ref("pool"), type="HTTP", delay=5, timeout=3, max_retries=2
        ),
        "policy": policy(family),
        "rule": resource(
            f"{family}::L7Rule", l7policy=ref("policy"), type="PATH", compare_type="STARTS_WITH", value="/a"
        ),
    }
    for name, properties in changes.items():
        resources[name]["properties"] |= properties
    return hot(**resources)


CHANGES = {
    "lb": {"name": "shop", "description": "the front door"},
    "listener": {"connection_limit": 100, "allowed_cidrs": ["192.0.2.7/24"]},
    "pool": {"lb_algorithm": "SOURCE_IP", "session_persistence": {"type": "APP_COOKIE", "cookie_name": "basket"}},
    "member": {"weight": 7, "monitor_port": 8080, "tags": ["blue"]},
    "monitor": {"delay": 9, "url_path": "/health"},
    "policy": {"action": "REDIRECT_TO_POOL", "redirect_pool": ref("pool")},
    "rule": {"type": "HEADER", "key": "X-Tier", "value": "gold", "invert": True},
}


def settings(octavia):
    """The value of each property in CHANGES."""
    kinds = ("loadbalancers", "listeners", "pools", "members", "healthmonitors", "l7policies", "rules")
    found = {name: octavia.one(kind) for name, kind in zip(CHANGES, kinds, strict=True)}
    found["policy"]["redirect_pool"] = found["policy"]["redirect_pool_id"]
    return {name: {key: found[name][key] for key in keys} for name, keys in CHANGES.items()}


@pytest.mark.parametrize("family", ["Octavia", "Neutron::LBaaS"])
def test_create_rerun_and_delete(stack, project, octavia, family):
    template = balanced(family)
    resources = template["resources"]
    resources |= routed_network()
    resources["lb"]["properties"] |= {"vip_subnet": ref("subnet"), "vip_address": "192.168.24.9"}
    resources["address"] = resource("Neutron::FloatingIP", floating_network="public", port_id=attr("lb", "vip_port_id"))
    template["outputs"] = hot({"vip": attr("lb", "vip_address"), "monitor": attr("pool", "healthmonitor_id")})[
        "outputs"
    ]
    outputs = stack.deploy(template).succeeded().outputs
    assert octavia.counts() == COUNTS
    assert {octavia.one(kind)["provisioning_status"] for kind in COUNTS} == {"ACTIVE"}
    assert outputs == {"vip": "192.168.24.9", "monitor": octavia.one("healthmonitors")["id"]}
    assert project.network("floatingips")[0]["fixed_ip_address"] == "192.168.24.9"
    began = time.time()
    stack.deploy(template).unchanged()
    assert octavia.writes(began) == []
    stack.delete().succeeded()
    assert octavia.counts() == {}
    assert [call["call"] for call in octavia.writes() if call["status"] >= 400] == [], "changes did not take turns"


def test_updates_are_made_in_place_and_can_be_taken_out_again(stack, octavia):
    stack.deploy(balanced()).succeeded()
    ids, before = octavia.ids(), settings(octavia)
    assert stack.deploy(balanced(**CHANGES)).succeeded().actions() == dict.fromkeys(CHANGES, "update")
    after = settings(octavia)
    assert after["lb"].pop("description").startswith("the front door")
    assert after["pool"].pop("session_persistence")["cookie_name"] == "basket"
    assert "blue" in after["member"].pop("tags")
    assert after == {
        "lb": {"name": "shop"},
        "listener": {"connection_limit": 100, "allowed_cidrs": ["192.0.2.0/24"]},
        "pool": {"lb_algorithm": "SOURCE_IP"},
        "member": {"weight": 7, "monitor_port": 8080},
        "monitor": CHANGES["monitor"],
        "policy": {"action": "REDIRECT_TO_POOL", "redirect_pool": ids["pools"][0]},
        "rule": CHANGES["rule"],
    }
    stack.deploy(balanced(**CHANGES)).unchanged()
    stack.deploy(balanced()).succeeded()
    assert (octavia.ids(), settings(octavia)) == (ids, before)


def test_a_failed_update_is_undone(stack, project, octavia):
    stack.deploy(balanced()).succeeded()
    ids, before = octavia.ids(), settings(octavia)
    with project.faults({"call": "octavia PUT .*/rules/", "status": 400}):
        stack.deploy(balanced(**CHANGES)).failed("rule", "400")
    assert (octavia.ids(), settings(octavia)) == (ids, before)


REPLACEMENTS = {
    "the address": ({"lb": {"provider": "amphora"}}, "loadbalancers"),
    "the listener's port": ({"listener": {"tenant_id": "OWN"}}, "listeners"),
    "the listener's default": ({"pool": {"protocol": "PROXY"}}, "pools"),
    "the member's address": ({"member": {"subnet": None}}, "members"),
    "the pool's one monitor": ({"monitor": {"type": "TCP"}}, "healthmonitors"),
}


@pytest.mark.parametrize("claim", REPLACEMENTS)
def test_a_replacement_takes_over_what_only_one_can_hold(stack, project, octavia, claim):
    def template(changes):
        made = balanced(**changes)
        made["resources"] |= own_network()
        made["resources"]["lb"]["properties"] |= {"vip_subnet": ref("subnet"), "vip_address": "192.168.24.9"}
        return made

    def serves():
        return (octavia.counts(), octavia.one("listeners")["default_pool_id"] == octavia.one("pools")["id"])

    changes, kind = REPLACEMENTS[claim]
    changes = json.loads(json.dumps(changes).replace("OWN", project.id))
    stack.deploy(template({})).succeeded()
    whole = serves()
    with project.faults({"call": f"octavia POST .*/{kind}$", "status": 400}):
        stack.deploy(template(changes)).failed("400")
    assert serves() == whole
    old = octavia.one(kind)["id"]
    stack.deploy(template(changes)).succeeded()
    assert serves() == whole
    assert octavia.one(kind)["id"] != old
    stack.deploy(template(changes)).unchanged()


def test_drift_is_repaired(stack, octavia):
    stack.deploy(balanced()).succeeded()
    before, pool, listener = settings(octavia), octavia.one("pools")["id"], octavia.one("listeners")["id"]
    path = f"pools/{pool}/members/{octavia.one('members')['id']}"
    octavia.change("PUT", path, {"member": {"weight": 50}})
    octavia.change("PUT", f"listeners/{listener}", {"listener": {"connection_limit": 1, "default_pool_id": None}})
    octavia.change("DELETE", f"healthmonitors/{octavia.one('healthmonitors')['id']}")
    actions = stack.deploy(balanced()).succeeded().actions()
    assert actions == {"member": "update", "listener": "update", "pool": "update", "monitor": "create"}
    assert settings(octavia) == before
    assert octavia.one("listeners")["default_pool_id"] == pool


def test_a_lost_reply_to_any_write_makes_no_twin(stack, project, octavia):
    def lost(method, tail):
        return [{"call": f"octavia {method} .*/{kind}{tail}$", "status": 504, "after": True} for kind in COUNTS]

    # Slow enough that a call which is sent again meets the change that it began.
    slow = project.sandbox.tuned(transition=0.04) if project.sandbox else contextlib.nullcontext()
    with slow, project.faults(*lost("POST", ""), *lost("PUT", "/[^/]+"), *lost("DELETE", "/[^/]+")):
        stack.deploy(balanced()).succeeded()
        assert octavia.counts() == COUNTS
        stack.deploy(balanced(**CHANGES)).succeeded()
        stack.deploy(balanced(**CHANGES)).unchanged()
        stack.delete().succeeded()
    assert octavia.counts() == {}
    assert sum(call["fault"] for call in octavia.writes()) == 3 * len(COUNTS)


def test_policies_keep_their_declared_order(stack, octavia):
    for positions in ({"c": 30, "a": 10}, {"c": 30, "a": 10, "b": 20}, {"c": 1, "b": 2, "a": 3}):
        template = hot(**front(), **{name: policy(name=name, position=place) for name, place in positions.items()})
        stack.deploy(template).succeeded()
        found = sorted(octavia.all("l7policies"), key=lambda each: each["position"])
        assert [each["name"] for each in found] == sorted(positions, key=positions.get)
        stack.deploy(template).unchanged()


def test_a_strangers_member_is_named_and_spared(stack, octavia):
    stack.deploy(hot(**front())).succeeded()
    path = f"pools/{octavia.one('pools')['id']}/members"
    theirs = octavia.change("POST", path, {"member": {"address": "10.0.0.9", "protocol_port": 80}}).json()["member"]
    stack.delete().failed(theirs["id"])
    assert octavia.one("members")["id"] == theirs["id"]
    octavia.change("DELETE", f"{path}/{theirs['id']}")


def test_lost_state_builds_no_twin_and_has_a_way_out(stack, octavia, tmp_path):
    stack.deploy(balanced(), state_store=str(tmp_path / "lost")).succeeded()
    stack.deploy(balanced()).failed(octavia.one("loadbalancers")["id"])
    stack.delete(lost_state="delete").succeeded()
    assert octavia.counts() == {}


def test_a_stack_that_needs_no_octavia_is_built_while_that_is_down(stack, project, octavia):
    with project.faults({"call": "octavia", "status": 503, "times": 1000}):
        assert "Octavia could not be asked" in stack.deploy(hot(port=port())).succeeded().printed


def web_farm(count, address, **web):
    """The template, and its files."""
    text = {"type": "string"}
    inner = hot(
        parameters={"pool": text, "name": text},
        port=port(),
        web=server(param("name"), networks=[{"port": ref("port")}], **web),
        member=member(address, pool=param("pool")),
    )
    farm = group(count, resource("web.yaml", pool=ref("pool"), name="web-%index%"))
    farm["update_policy"] = {"rolling_update": {"max_batch_size": 1}}
    return hot(**front(), farm=farm), None, {"web.yaml": inner}


ADDRESSES = {"of the port": attr("port", "fixed_ips", 0, "ip_address"), "of the server": attr("web", "first_address")}
ROLLS = {"rebuild": {"image": "cirros-next"}, "replace": {"user_data": "new"}, "resize": {"flavor": "m1.small"}}


def traffic_is_safe(project, octavia):
    """Whether each enabled member has a running server behind it; and how many are enabled."""

    def enabled():
        return {each["address"] for each in octavia.all("members") if each["admin_state_up"]}

    before = enabled()
    running = {
        each["id"] for each in project.all_servers() if each["status"] == "ACTIVE" and not each["OS-EXT-STS:task_state"]
    }
    served = {ip["ip_address"] for each in project.ports() if each["device_id"] in running for ip in each["fixed_ips"]}
    # The run goes on meanwhile: only a member that was enabled throughout can be blamed.
    return before & enabled() <= served, len(before)


@pytest.mark.parametrize("roll", ROLLS)
def test_a_rolling_update_takes_one_member_out_at_a_time(stack, project, octavia, roll):
    address = ADDRESSES["of the port"]
    stack.deploy(*web_farm(2, address)).succeeded()
    ids, began = octavia.ids(), time.time()
    stack.deploy(*web_farm(2, address, **ROLLS[roll])).succeeded()
    steps = []
    for call in sorted(project.calls(began), key=lambda call: call["at"]):
        service, method, _ = call["call"].split()
        if method in ("POST", "PUT") and service == "octavia":
            steps.append("member")
        elif method == "POST" and service == "nova" and steps[-1:] != ["server"]:
            steps.append("server")
    assert steps == ["member", "server", "member"] * 2
    assert octavia.ids() == ids
    assert traffic_is_safe(project, octavia) == (True, 2)
    stack.deploy(*web_farm(2, address, **ROLLS[roll])).unchanged()


@pytest.mark.parametrize("address", ADDRESSES)
def test_no_member_ever_points_at_a_server_that_is_down(stack, project, sandbox, octavia, address):
    seen = []

    def look(call):
        if call.request.method != "GET" and call.request.service in ("nova", "octavia"):
            seen.append((str(call), *traffic_is_safe(project, octavia)))

    with sandbox.hooks(after=look):
        stack.deploy(*web_farm(2, ADDRESSES[address])).succeeded()
        built = len(seen)
        stack.deploy(*web_farm(2, ADDRESSES[address], user_data="new")).succeeded()
        stack.deploy(*web_farm(2, ADDRESSES[address], user_data="newer", image="broken")).failed("farm/0")
        assert traffic_is_safe(project, octavia) == (True, 2)
        # The member's delete is held up, so that a server which does not wait for it goes first.
        with project.faults({"call": "octavia DELETE", "status": 429, "times": 4}):
            stack.deploy(*web_farm(1, ADDRESSES[address], user_data="new")).succeeded()
    assert [call for call, safe, _ in seen if not safe] == []
    assert min(enabled for _, _, enabled in seen[built:]) == 1


def test_a_load_balancer_in_error_is_explained_and_can_be_deleted(stack, sandbox, octavia):
    from tests.sandbox.services.octavia.parts import BALANCERS

    stack.deploy(balanced()).succeeded()
    sandbox.cloud[BALANCERS][octavia.one("loadbalancers")["id"]]["provisioning_status"] = "ERROR"
    stack.deploy(balanced(member={"weight": 2}), rollback=False).failed("ERROR", "failover")
    stack.delete().succeeded()


@pytest.mark.parametrize(
    ("changes", "word"),
    [
        ({"lb": {"vip_subnet": "privat"}}, "Did you mean 'private'"),
        ({"listener": {"protocol": "TERMINATED_HTTPS"}}, "default_tls_container_ref"),
        ({"pool": {"listener": None}}, "listener or loadbalancer"),
        ({"pool": {"session_persistence": {"type": "APP_COOKIE"}}}, "cookie_name"),
        ({"member": {"protocol_port": 0}}, "protocol_port"),
        ({"monitor": {"type": "TCP", "url_path": "/"}}, "url_path"),
        ({"policy": {"action": "REDIRECT_TO_URL"}}, "redirect_url"),
        ({"rule": {"type": "COOKIE"}}, "needs key"),
    ],
)
def test_a_mistake_is_refused_before_any_write(stack, octavia, changes, word):
    stack.deploy(balanced(**changes)).failed(word, "main.yaml")
    assert octavia.writes() == []


def test_members_leave_before_the_drain_and_return_after_the_check(stack, octavia):
    def story(template, **options):
        found = []
        for paused in Roll(stack, serial=1, **stack.inputs(*template), **options):
            enabled = sum(each["admin_state_up"] for each in octavia.all("members"))
            found.append((names(paused["done"]), names(paused["next"]), enabled))
        return found

    address = ADDRESSES["of the port"]
    assert story(web_farm(2, address)) == [([], [], 0), (["web-0"], [], 0), (["web-1"], [], 1)]
    rolled = story(web_farm(2, address, user_data="new"))
    assert rolled == [([], ["web-0"], 1), (["web-0"], [], 1), ([], ["web-1"], 1), (["web-1"], [], 1)]
    assert [each["admin_state_up"] for each in octavia.all("members")] == [True, True]
    Roll(stack, **stack.inputs(*web_farm(1, address, user_data="new"))).until(0)
    assert sorted(each["admin_state_up"] for each in octavia.all("members")) == [False, True]
    stack.call("stack_rollback").succeeded()
    assert [each["admin_state_up"] for each in octavia.all("members")] == [True, True]


def test_listener_with_empty_certificates_reruns_unchanged(stack, octavia):
    parts = front()
    parts["listener"]["properties"] |= {"default_tls_container_ref": "", "sni_container_refs": [], "allowed_cidrs": []}
    stack.deploy(hot(**parts)).succeeded()
    assert octavia.one("listeners")["default_tls_container_ref"] is None
    assert stack.deploy(hot(**parts)).unchanged().returned["drift"] == []
