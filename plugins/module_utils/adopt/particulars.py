"""The types of which Heat's physical id does not tell all. Any other type is adopted by that id alone."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict

from ..errors import HearthError
from ..resources.collections import PORTS
from ..resources.routes import ExtraRoute, ExtraRouteSet
from ..resources.subject import Subject
from ..resources.wait_conditions import Moment
from ..values import Secret
from .heat import Tree

LINKS = (
    "OS::Cinder::VolumeAttachment",
    "OS::Neutron::ExtraRouteSet",
    "OS::Neutron::FloatingIPAssociation",
    "OS::Nova::FloatingIPAssociation",
)
"""They are no objects, and Heat gives them another's id or one of its own making."""
_OPEN_EGRESS = [
    dict.fromkeys(
        ("remote_ip_prefix", "description", "protocol", "port_range_min", "port_range_max", "remote_group_id")
    )
    | {"direction": "egress", "ethertype": family, "remote_mode": "remote_ip_prefix"}
    for family in ("IPv4", "IPv6")
]


def _random_string(subject: Subject, heat: Tree) -> None:
    value = heat.attribute(subject.record.address, "value")
    if not value:
        raise HearthError(f"Heat does not tell the value of {subject.record.address}, so the stack cannot be adopted.")
    subject.data["value"] = Secret(value)


def _keypair(subject: Subject, heat: Tree) -> None:
    subject.data["user"] = subject.cloud.user_id
    if subject.live is not None:
        subject.data["public_key"] = subject.body["public_key"]
    if subject.properties["save_private_key"] and (key := heat.attribute(subject.record.address, "private_key")):
        subject.data["private_key"] = Secret(key)


def _security_group(subject: Subject, heat: Tree) -> None:
    subject.data["initial_rules"] = [dict(rule) for rule in _OPEN_EGRESS]


def _server_group(subject: Subject, heat: Tree) -> None:
    subject.data["namesakes"] = []


def _pool_member(subject: Subject, heat: Tree) -> None:
    ports = PORTS.search(subject.cloud, fixed_ips=f"ip_address={subject.properties['address']}")
    ours = {each.id for each in heat.resources.values()}
    subject.data["servers"] = [port["device_id"] for port in ports if port["device_id"] in ours - {""}]


def _routes(subject: Subject, heat: Tree) -> None:
    if isinstance(subject.type, ExtraRoute | ExtraRouteSet):
        subject.data["routes"] = subject.type.routes(subject.properties)


def _nova_association(subject: Subject, heat: Tree) -> None:
    if subject.live is not None:
        subject.data.update(port=subject.body["port_id"], fixed_ip=subject.body["fixed_ip_address"])


def _container(subject: Subject, heat: Tree) -> None:
    if not subject.properties["name"]:
        subject.data["default_name"] = subject.id


def _wait_condition(subject: Subject, heat: Tree) -> None:
    said = heat.attribute(subject.record.address, subject.type.attributes[0])
    subject.data["start"] = asdict(Moment(said=json.loads(said or "{}")))


NOTES: dict[str, Callable[[Subject, Tree], None]] = {
    "OS::Heat::RandomString": _random_string,
    "OS::Nova::KeyPair": _keypair,
    "OS::Neutron::SecurityGroup": _security_group,
    "OS::Nova::ServerGroup": _server_group,
    "OS::Octavia::PoolMember": _pool_member,
    "OS::Neutron::ExtraRoute": _routes,
    "OS::Neutron::ExtraRouteSet": _routes,
    "OS::Nova::FloatingIPAssociation": _nova_association,
    "OS::Swift::Container": _container,
    "OS::Heat::WaitCondition": _wait_condition,
    "AWS::CloudFormation::WaitCondition": _wait_condition,
}
"""For the types that keep `data` which only their create would learn."""
