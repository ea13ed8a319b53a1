"""The operations that the sweeps interrupt: where each starts, what it asks for, and how it must end."""

import os
import random
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.support import agents
from tests.support.alarms import NOWHERE, alarms, judge, policy
from tests.support.cfn import cfn, instance, vpc
from tests.support.dns_and_shares import dns_and_shares, record, rule, share, zone
from tests.support.hot import attr, group, hot, own_network, port, ref, resource, routed_network, server, site

FULL = os.environ.get("HEARTH_SWEEP") == "full"
SEED = int(os.environ.get("HEARTH_SEED", "1"))
CLOUD_WRITE = re.compile(r"(aodh|nova|neutron|cinder|designate|manila) (POST|PUT|DELETE) (?!.*subnetpools)")
ANY_WRITE = re.compile(r"(aodh|nova|neutron|cinder|glance|swift|designate|manila) (POST|PUT|DELETE) (?!.*subnetpools)")
AGENTS = agents.InstantAgents()
"""The fixture `set_out` hooks it in."""


def workers(count, release="one", rolling=False):
    template = hot(workers=group(count, server("n%index%", user_data=release)))
    if rolling:
        template["resources"]["workers"]["update_policy"] = {
            "rolling_update": {"max_batch_size": 1, "min_in_service": 1}
        }
    return template


def instance_in_vpc(image, *more):
    parts = vpc()["Resources"]
    web = instance(ImageId=image, SubnetId={"Ref": "Front"}, Volumes=parts["Db"]["Properties"]["Volumes"])
    return cfn(Web=web, **{name: parts[name] for name in ("Vpc", "Front", "Data", *more)})


def updated_site():
    template = site(flavor="m1.small", metadata={"release": "2"})
    resources = template["resources"]
    resources["web"]["properties"]["networks"].append({"network": "private"})
    resources["firewall"]["properties"]["rules"] = [{"protocol": "icmp"}, {"direction": "egress", "protocol": "udp"}]
    resources["port"]["properties"]["fixed_ips"] = [{"subnet": ref("subnet"), "ip_address": "192.168.24.77"}]
    resources["subnet"]["properties"]["dns_nameservers"] = ["192.0.2.53"]
    resources["disk"]["properties"]["metadata"] = {"tier": "gold"}
    resources["spare"] = resource("Cinder::Volume", size=1)
    return template


def software(release):
    """From one release to the next, `old` is replaced and `web` stays."""
    resources = {"web": agents.node("web"), "old": agents.node("old", user_data=release), "config": agents.script()}
    for name in ("web", "old"):
        resources[f"on_{name}"] = agents.deployment(name, values={"word": release})
    return hot(**resources, **{release: agents.deployment(after=["on_web"], actions=agents.ALWAYS)})


def configs_run(project):
    """Of the servers that are left. Each id counts once, as for an agent."""
    names = {each["id"]: name for name, each in project.servers().items()}
    return sorted((names[id], *rest) for id, *rest in AGENTS.runs[project.name].values() if id in names)


def routed_site(router):
    """A new router takes the interface, and with it the route and the floating IP that lean on that."""
    made = routed_network() | {"port": port(ref("net"))}
    made[router] = made.pop("router")
    made["interface"]["properties"]["router"] = ref(router)
    route = {"destination": "10.77.0.0/16", "nexthop": "192.168.24.9"}
    made["routes"] = resource("Neutron::ExtraRouteSet", router=ref(router), routes=[route])
    return hot(**made, address=resource("Neutron::FloatingIP", floating_network="public", port_id=ref("port")))


def named_and_shared(last):
    """With the port's IP address change a record and a rule. `www` changes its type, and a security service goes."""
    address = attr("port", "fixed_ips", 0, "ip_address")
    return hot(
        **own_network(),
        port=port(ref("net"), fixed_ips=[{"ip_address": f"192.168.24.{last}"}]),
        zone=zone(ttl=last),
        box=record("box", address),
        www=record("www", "example.org.", type="CNAME") if last % 2 else record("www", address),
        files=share(rule(address), rule("10.1.0.0/24", "ro" if last % 2 else "rw"), metadata={"last": last}),
        **{f"directory{last}": resource("Manila::SecurityService", type="ldap", user=f"user{last}")},
        place=resource(
            "Manila::ShareNetwork", neutron_subnet=ref("subnet"), security_services=[ref(f"directory{last}")]
        ),
    )


def on_events(*names, **given):
    """Each alarm shrinks the group, once."""
    given["alarm_actions"] = [attr("down", "alarm_url")]
    made = {name: resource("Aodh::EventAlarm", description=name, **given) for name in names}
    return hot(pool=group(2, server("n%index%")), down=policy(-1), **made)


@dataclass
class Journey:
    start: dict | None
    module: str = "stack"
    template: dict | None = None
    options: dict = field(default_factory=dict)
    prepare: Callable = lambda stack: None
    """Runs after `start` is deployed and pictured."""
    recoveries: tuple[str, ...] = ("finish", "roll back", "delete")
    makes_revision: bool = True
    """If not, only the cloud shows whether a killed run had come to its end."""

    def begin(self, stack, **options):
        inputs = stack.inputs(self.template) if self.template else {}
        return stack.start(self.module, **inputs, **self.options, **options)

    def run(self, stack, attend=lambda paused: None):
        """To its end, through any pauses."""
        result = self.begin(stack).finish()
        while result.ok and (paused := result.returned.get("paused")):
            attend(paused)
            if paused["reason"] == "deployments":
                # As the roles do, it first runs what an earlier rollback has left.
                for _ in range(result.returned["owed_deployments"] + 1):
                    AGENTS.answer_over_ssh(stack)
            result = self.begin(stack, resume=paused["token"]).finish()
        return result


def with_disk():
    mount = resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("disk"))
    return hot(web=server("web"), disk=resource("Cinder::Volume", size=1), mount=mount)


def snapshot_of(stack, **options):
    return stack.call("stack_snapshot", snapshot="monday", **options).succeeded()


def snapshot_and_restore(stack):
    snapshot_of(stack)
    snapshot_of(stack, state="restored")


JOURNEYS = {
    "create": Journey(None, template=site()),
    "update": Journey(site(), template=updated_site()),
    "scale": Journey(workers(1), "stack_scale", options={"group": "workers", "count": 3}),
    "alarms": Journey(
        on_events("kept", "old"),
        template=on_events("kept", "new", event_type="compute.*"),
        options={"alarm_receiver": NOWHERE},
    ),
    "autoscale": Journey(
        on_events("low"),
        "stack_scale",
        options={"alarms": True, "pause": ["batches"]},
        prepare=lambda stack: judge(stack.project, low="alarm"),
    ),
    "replacement": Journey(site(), template=site(key_name=None)),
    "rolling-update": Journey(workers(2, rolling=True), template=workers(2, "two", rolling=True)),
    "paused-roll": Journey(workers(2), template=workers(3, "two"), options={"serial": 1, "pause": ["batches"]}),
    "new-router": Journey(routed_site("old"), template=routed_site("new")),
    "rollback": Journey(
        site(), "stack_rollback", prepare=lambda stack: stack.deploy(site(key_name=None), finalize=False).succeeded()
    ),
    "cloudformation": Journey(instance_in_vpc("cirros"), template=instance_in_vpc("cirros-next", "Table", "Routed")),
    "software": Journey(software("one"), template=software("two")),
    "software-over-ssh": Journey(software("one"), template=software("two"), options={"deployments": "ssh"}),
    "dns-and-shares": Journey(named_and_shared(10), template=named_and_shared(11)),
    "new-dns-and-shares": Journey(None, template=named_and_shared(10)),
    "delete": Journey(site(), options={"state": "absent"}, recoveries=("finish",)),
    "suspend": Journey(workers(2), options={"state": "suspended"}, makes_revision=False),
    "resume": Journey(
        workers(2),
        options={"state": "resumed"},
        prepare=lambda stack: stack.call("stack", state="suspended").succeeded(),
        makes_revision=False,
    ),
    "snapshot": Journey(with_disk(), "stack_snapshot", options={"snapshot": "monday"}, makes_revision=False),
    "restore": Journey(
        with_disk(), "stack_snapshot", options={"snapshot": "monday", "state": "restored"}, prepare=snapshot_of
    ),
    "snapshot-delete": Journey(
        with_disk(),
        "stack_snapshot",
        options={"snapshot": "monday", "state": "absent"},
        prepare=snapshot_and_restore,
        makes_revision=False,
    ),
    "delete-with-snapshot": Journey(
        with_disk(), options={"state": "absent"}, prepare=snapshot_and_restore, recoveries=("finish",)
    ),
}


def leave_nothing(stack):
    """A DELETE action over SSH pauses the delete."""
    JOURNEYS["delete"].run(stack).succeeded()
    assert stack.project.inventory() == dns_and_shares(stack.project) == {}, "left behind after the stack was deleted"
    assert alarms(stack.project) == []


def points(name, count, sample):
    """Which of a journey's writes to hit: all of them, or a seeded few."""
    return range(count) if FULL else sorted(random.Random(f"{SEED} {name}").sample(range(count), min(sample, count)))


class Counter:
    """Counts one project's writes as they arrive, in any thread."""

    def __init__(self, project, pattern):
        self.project, self.pattern, self.seen, self._lock = project, pattern, [], threading.Lock()

    def number(self, call):
        if call.project != self.project.name or not self.pattern.match(str(call)):
            return None
        with self._lock:
            self.seen.append(str(call))
            return len(self.seen) - 1

    def __call__(self, call):
        self.number(call)


def addresses(project):
    """Each port's id and MAC, and each floating IP."""
    ports = {(port["id"], port["mac_address"]) for port in project.ports()}
    return ports | {each["floating_ip_address"] for each in project.network("floatingips")}


def shape(project):
    """What two deploys of one template have in common."""
    return project.counts() | {
        **dns_and_shares(project),
        "by name": {
            re.sub(r"-[0-9a-f]{12}$", "", name): (
                found["status"],
                found["key_name"],
                found["flavor"]["original_name"],
                re.sub(r"(?m)^.*(boundary=|metadata_url).*|^--\w{32}.*", "", project.user_data(found["id"])),
                len(project.interfaces(name)),
                len(found["os-extended-volumes:volumes_attached"]),
            )
            for name, found in project.servers().items()
        },
        "alarms": sorted(
            (each["description"].split()[0], each["event_rule"]["event_type"], each["alarm_actions"])
            for each in alarms(project)
        ),
        "copies": (len(project.images()), len(project.block_storage("snapshots"))),
        "restored volumes in use": sum(bool(each["snapshot_id"] and each["attachments"]) for each in project.volumes()),
        "floating": [bool(each["port_id"]) for each in project.network("floatingips")],
        "routes": [each["routes"] for each in project.network("routers")],
        "interfaces": len(project.network("ports", device_owner="network:router_interface")),
        "rules": sum(
            len(each["security_group_rules"])
            for each in project.network("security_groups")
            if each["name"] != "default"
        ),
    }
